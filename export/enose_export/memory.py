"""How much flash and RAM a trained nose needs on a board."""

import logging

from enose_export.quantiser import quantise
from enose_export.table import ram_bytes, table_bytes
from enose_trainer.errors import EnoseError
from enose_trainer.nose.model import Nose
from enose_trainer.report import Memory

log = logging.getLogger("enose")


def board_memory(nose: Nose) -> Memory | None:
    """Convert `nose` to fixed point and measure it, for the report.

    If the nose cannot be exported, this logs the reason and returns None.
    """
    try:
        fixed = quantise(nose)
    except EnoseError as error:
        log.warning("this model cannot be exported: %s", error)
        return None
    return Memory(table_bytes(fixed), ram_bytes(fixed))
