"""`enose predict`."""

import csv
import sys
from typing import Annotated

import typer

from enose_cli import options
from enose_cli.output import print_json


def command(
    model: options.Model,
    data: options.Data,
    windows: Annotated[
        bool, typer.Option("--windows", help="Give each window of a long file its own verdict.")
    ] = False,
    groups: options.Groups = None,
    json: options.Json = False,
) -> None:
    """Print a verdict for each sample, as CSV in input order."""
    from enose_trainer.data import read_data
    from enose_trainer.evaluation import predict, prediction_rows
    from enose_trainer.model_file import load_nose

    nose = load_nose(model)
    dataset = read_data(data, options.names(groups), model=nose)
    rows = prediction_rows(nose, predict(nose, dataset, each_window=windows))
    if json:
        print_json({"samples": len(rows), "amount_unit": nose.amount_unit, "predictions": rows})
        return
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(rows[0])
    writer.writerows(map(_cell, row.values()) for row in rows)


def _cell(value: object) -> object:
    from enose_trainer.common.safe_text import spreadsheet_cell

    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return f"{value:.6g}"
    return spreadsheet_cell(value) if isinstance(value, str) else value
