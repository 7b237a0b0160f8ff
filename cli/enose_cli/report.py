"""Writing the report beside a model, for `train` and `select`."""

from pathlib import Path

from enose_export.memory import board_memory
from enose_trainer.common.own_files import report_path, write_page
from enose_trainer.report import training_report
from enose_trainer.screening import Screening
from enose_trainer.training.results import Training


def write_report(training: Training, model: Path, screening: Screening | None = None) -> Path:
    """Write M.html for the model M.enose, with its flash and RAM needs, and return its path."""
    path = report_path(model)
    memory = board_memory(training.nose)
    write_page(path, training_report(training, screening=screening, memory=memory))
    return path
