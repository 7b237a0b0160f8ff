"""`enose inspect`: show what is in the data, and what was assumed to read it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from enose_cli.options import Data, Groups, Json, names
from enose_cli.output import print_json, print_table, warn
from enose_trainer.common.atomic import write_atomically
from enose_trainer.common.safe_text import file_stem, printable
from enose_trainer.errors import EnoseError

SHAPES = {"sniffs": "Sniffs", "clips": "Clips, or runs of a log", "table": "Rows of a table"}
MOST_SHOWN = 40


def command(
    data: Data,
    groups: Groups = None,
    card: Annotated[
        bool, typer.Option("--write-card", help="Save what was worked out as a card to edit.")
    ] = False,
    report: Annotated[bool, typer.Option("--report", help="Write an HTML page of plots.")] = False,
    json: Json = False,
) -> None:
    """Show what is in the data, and what was assumed to read it."""
    file = data.pop() if len(data) > 1 else None
    if file and card == report:
        raise EnoseError(f"{file}: a second path needs one of --write-card and --report")
    if file and report and file.suffix.lower() != ".html":
        raise EnoseError(f"{file}: a report's name must end in .html")

    from enose_trainer.data import read_data, summarise, write_card
    from enose_trainer.health import health_warnings

    dataset = read_data(data, names(groups))
    result = summarise(dataset) | {"warnings": health_warnings(dataset)}
    if card:
        result["card"] = str(write_card(dataset, file))
    if report:
        from enose_trainer.report import data_report

        page = file or Path(f"{file_stem(data[0].absolute().stem)}.data.html")
        write_atomically(page, data_report(dataset).encode("utf-8"))
        result["report"] = str(page)
    for warning in result["warnings"]:
        warn(printable(warning))
    if json:
        print_json(result)
    else:
        _print(result)


def _print(result: dict[str, Any]) -> None:
    lines = [f"{SHAPES[result['shape']]}: {result['samples']:,}, from {result['rows']:,} lines"]
    if length := result["length_s"]:
        lines[0] += f"; {length['min']:.4g} to {length['max']:.4g} s at {result['rate_hz']:g} Hz"
    unlabelled = {"no label": result["unlabelled"]} if result["unlabelled"] else {}
    lines.append(f"Labels: {_counts(result['labels'] | unlabelled)}")
    lines.append(f"Groups: {_counts(result['samples_by_group'])}")
    if amounts := result["amounts"]:
        lines.append(f"Amounts: {amounts['min']:g} to {amounts['max']:g} {amounts['unit']}")
    lines.append(f"Skipped lines: {_counts(result['skipped'])}")
    typer.echo("\n".join(map(printable, lines)) + "\n")

    keys = ("name", "sensor", "role", "unit", "min", "mean", "max", "missing")
    shown = result["channels"][:MOST_SHOWN]
    print_table(keys, ([_cell(channel[key]) for key in keys] for channel in shown))
    if hidden := len(result["channels"]) - len(shown):
        typer.echo(f"... and {hidden} more channels, which --json lists")
    if result["assumptions"]:
        typer.echo("\nAssumed:")
    for assumption in result["assumptions"]:
        typer.echo(f"- {printable(assumption)}")
    for key in ("card", "report"):
        if key in result:
            typer.echo(f"\nWrote {printable(result[key])}")


def _counts(counts: dict[str, int]) -> str:
    shown = [f"{name} ({count:,})" for name, count in counts.items()][:MOST_SHOWN]
    more = f" and {len(counts) - len(shown)} more" if len(counts) > len(shown) else ""
    return ", ".join(shown) + more or "none"


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
    return "" if value is None else value
