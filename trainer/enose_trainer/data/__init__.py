"""Reading recordings and feature tables as people save them."""

from enose_trainer.data.card import Card
from enose_trainer.data.reading import read_data

__all__ = ["Card", "read_data"]
