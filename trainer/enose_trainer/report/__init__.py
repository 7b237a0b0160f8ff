"""One self-contained HTML page about a data set, or about a nose trained on it."""

from enose_trainer.report.page import Memory, data_report, training_report

__all__ = ["Memory", "data_report", "training_report"]
