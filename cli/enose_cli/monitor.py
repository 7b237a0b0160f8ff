"""`enose monitor`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from enose_cli.keyboard import enter_key
from enose_cli.options import Json, Port, Seed, names
from enose_cli.output import print_json

if TYPE_CHECKING:
    from enose_deploy.instrument import Event, Instrument


def command(
    port: Port = None,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many verdicts.")] = None,
    log: Annotated[Path | None, typer.Option(help="A new CSV file for all that is shown.")] = None,
    odours: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="What the virtual board smells. Its labels by default."),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Show a flashed board's channels, state and verdicts. Enter starts a sniff; Ctrl-C ends."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from enose_deploy.monitor import describe_verdict, monitor
    from enose_trainer.common.safe_text import printable

    live = Live(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty())

    def show(instrument: "Instrument", event: "Event") -> None:
        status = instrument.status
        if event["event"] == "verdict":
            words = describe_verdict(event, status.amount_unit)
            print(f"{event['reading'] / status.rate_hz:8.1f} s  {printable(words)}", flush=True)
        elif event["event"] == "reading":
            lines = [
                f"{name:<12} {'fault' if value is None else f'{value:,f} {unit}':>18}"
                for (name, unit, _), value in zip(status.channels, instrument.reading, strict=False)
            ]
            live.update(Text("\n".join(map(printable, [instrument.state, *lines]))))

    with live:
        verdicts = monitor(
            port,
            count=count,
            odours=names(odours),
            log_file=log,
            on_event=None if as_json else show,
            seed=seed,
            enter=None if port == "virtual" else enter_key(),
        )
    if as_json:
        print_json({"verdicts": verdicts})
