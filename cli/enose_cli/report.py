"""Writing the report beside a model, for `train` and `select`."""

from pathlib import Path

from enose_cli.output import warn
from enose_export.quantiser import quantise
from enose_export.table import ram_bytes, table_bytes
from enose_trainer.common.atomic import write_atomically
from enose_trainer.errors import EnoseError
from enose_trainer.report import Memory, training_report
from enose_trainer.screening import Screening
from enose_trainer.training.results import Training


def write_report(training: Training, model: Path, screening: Screening | None = None) -> Path:
    """Write M.html for the model M.enose, with its flash and RAM needs, and return its path."""
    try:
        fixed = quantise(training.nose)
        memory = Memory(table_bytes(fixed), ram_bytes(fixed))
    except EnoseError as error:
        warn(f"this model cannot be exported: {error}")
        memory = None
    path = model.with_suffix(".html")
    write_atomically(path, training_report(training, screening=screening, memory=memory).encode())
    return path
