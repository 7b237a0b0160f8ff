"""Finding the few sensors that do the work of the whole array."""

from enose_trainer.screening.results import Screening, SensorSet
from enose_trainer.screening.selection import select_sensors

__all__ = ["Screening", "SensorSet", "select_sensors"]
