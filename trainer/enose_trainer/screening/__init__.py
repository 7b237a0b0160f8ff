"""Finding a few sensors that do the work of the whole array."""

from enose_trainer.screening.request import parse_costs, with_settings
from enose_trainer.screening.results import Screening, SensorSet
from enose_trainer.screening.selection import select_sensors

__all__ = ["Screening", "SensorSet", "parse_costs", "select_sensors", "with_settings"]
