"""Reading recordings and feature tables as people save them.

`pipeline.read_data` finds the sources, and `source_reader` takes each through these steps:

1. `paths` finds the files and their card.
2. `formats` parses each file into raw tables. Formats that hold rows of text use `cells`.
3. `columns` gives each column a name and a role, such as label, time or sensor.
4. `samples` cuts the tables into the samples of a `dataset.Dataset`.

`combining` then joins the sources, and `matching` fits the result to a trained model.
"""

from enose_trainer.data.card import Card
from enose_trainer.data.card_writer import write_card
from enose_trainer.data.pipeline import read_data
from enose_trainer.data.summary import summarise

__all__ = ["Card", "read_data", "summarise", "write_card"]
