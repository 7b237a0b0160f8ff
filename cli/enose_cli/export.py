"""`enose export`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from enose_cli import options
from enose_cli.output import print_json


def command(
    model: options.Model,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write into.")
    ],
    json: options.Json = False,
) -> None:
    """Write a model as ONNX and as a fixed-point table, with the files that a board needs."""
    from enose_export.bundle import export_bundle
    from enose_trainer.model_file import load_nose

    summary = export_bundle(load_nose(model), output)
    if json:
        print_json(asdict(summary))
        return
    runtime_bytes = summary.flash_bytes - summary.table_bytes
    typer.echo(
        f"Agreement: {summary.agreement:.1%} in fixed point and {summary.onnx_agreement:.1%} in "
        "ONNX, with the float model on its training samples\n"
        f"Flash:     {summary.table_bytes:,} bytes for model.bin, and at most {runtime_bytes:,} "
        "for the runtime\n"
        f"RAM:       {summary.ram_bytes:,} bytes for the table and its work space, besides the "
        "runtime's code\n"
        f"Wrote model.onnx, model.bin and the board's files in {output}"
    )
