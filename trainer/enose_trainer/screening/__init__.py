"""Finding the few sensors that do the work of the whole array."""

from enose_trainer.screening.results import Screening, SensorSet

__all__ = ["Screening", "SensorSet"]
