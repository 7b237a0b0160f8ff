"""A folder of recorded sniffs: one CSV file each, a sub-folder for each group, and their card."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from enose_deploy.instrument import Reading
from enose_deploy.rig import Rig, card_keys, check_same
from enose_trainer.common.atomic import write_atomically
from enose_trainer.common.safe_text import file_stem, spreadsheet_cell
from enose_trainer.common.toml_file import load_toml
from enose_trainer.data import Card
from enose_trainer.errors import EnoseError

CARD = "dataset.toml"
SIMULATED = b"# Simulated data from the virtual board: no real sensor or odour was involved.\n"


@dataclass(frozen=True)
class Recordings:
    """`amount_unit` is None where sniffs have no amount."""

    folder: Path
    rig: Rig
    amount_unit: str | None
    simulated: bool

    @classmethod
    def open(cls, folder: Path, rig: Rig, amount_unit: str | None, simulated: bool) -> "Recordings":
        """Refuse a folder whose sniffs could not be trained on together with the new ones."""
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / CARD
        if path.exists():
            card = load_toml(path, Card)
            if not card.rig:
                raise EnoseError(f"{path} was not written by `enose record`: choose a new folder")
            check_same(card.rig, rig, str(folder))
            if path.read_bytes().startswith(SIMULATED.rstrip()) != simulated:
                kind = "real" if simulated else "simulated"
                raise EnoseError(f"{folder} holds {kind} sniffs: choose a new folder")
            earlier = card.amount_unit if card.amount_column else None
            if earlier != amount_unit:
                had = "no --amounts" if earlier is None else f"--amounts in the unit {earlier!r}"
                raise EnoseError(
                    f"{folder} was recorded with {had}: do the same, or use a new folder"
                )
        return cls(folder, rig, amount_unit, simulated)

    def new_group(self) -> str:
        names = (f"session{number}" for number in count(1))
        return next(name for name in names if not (self.folder / name).exists())

    def count(self, group: str) -> int:
        """The highest number of a sniff in the group's sub-folder."""
        files = (self.folder / file_stem(group)).glob("*")
        numbers = (re.match(r"sniff-(\d+)", file.name, re.IGNORECASE) for file in files)
        return max((int(number[1]) for number in numbers if number), default=0)

    def save(
        self, readings: Sequence[Reading], label: str, group: str, amount: float | None
    ) -> Path:
        """Write a sniff under a new name, and the card if there is none yet."""
        if not (self.folder / CARD).exists():
            write_atomically(self.folder / CARD, self._card())
        notes = {"label": spreadsheet_cell(label), "group": spreadsheet_cell(group)}
        if amount is not None:
            notes["amount"] = repr(amount)
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["time_s", *notes, *(spreadsheet_cell(c.name) for c in self.rig.channels)])
        for number, reading in enumerate(readings):
            time_s = round(number / self.rig.rate_hz, 6)
            writer.writerow([time_s, *notes.values(), *(f"{value:f}" for value in reading)])
        name = f"sniff-{self.count(group) + 1:04}-{file_stem(label)}.csv"
        path = self.folder / file_stem(group) / name
        write_atomically(path, text.getvalue().encode())
        return path

    def _card(self) -> bytes:
        keys = card_keys(self.rig) | {"files": ["*/sniff-*.csv"]}
        if self.amount_unit is not None:
            keys |= {"amount_column": "amount", "amount_unit": self.amount_unit}
        return (SIMULATED if self.simulated else b"") + Card.model_validate(keys).toml().encode()
