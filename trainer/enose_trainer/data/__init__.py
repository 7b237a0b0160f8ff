"""Reading recordings and feature tables as people save them."""

from enose_trainer.data.card import Card
from enose_trainer.data.draft import write_card
from enose_trainer.data.reading import read_data
from enose_trainer.data.summary import summarise

__all__ = ["Card", "read_data", "summarise", "write_card"]
