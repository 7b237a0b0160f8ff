"""What the reader tells the user: the lines that it skipped, its guesses and its questions."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from enose_trainer.errors import EnoseError

log = logging.getLogger("enose")


@dataclass
class Notes:
    """`skipped` counts lines by reason. `assumptions` gives the logging level of each sentence."""

    skipped: Counter[str] = field(default_factory=Counter)
    assumptions: dict[str, int] = field(default_factory=dict)

    def skip(self, reason: str, count: int = 1) -> None:
        if count:
            self.skipped[reason] += count

    def note(self, text: str) -> None:
        """Keep a detail that only `inspect` shows."""
        self.assumptions[text] = logging.DEBUG

    def guess(self, text: str) -> None:
        """Keep a guess that is nearly always right. Every command shows it."""
        self.assumptions[text] = logging.INFO

    def warn(self, text: str) -> None:
        """Keep a guess that the user should check. Every command shows it as a warning."""
        self.assumptions[text] = logging.WARNING

    def add(self, other: "Notes") -> None:
        self.skipped += other.skipped
        self.assumptions |= other.assumptions

    def show(self) -> None:
        """Log the notes. Each record has the attribute `reading_note`, so that it can be hidden."""
        sentences = dict(self.assumptions)
        if lost := [f"{why} ({count:,})" for why, count in self.skipped.items() if why != "blank"]:
            sentences[f"Skipped lines: {', '.join(lost)}."] = logging.WARNING
        for text, level in sentences.items():
            log.log(level, "%s", text, extra={"reading_note": True})


def card_line(key: str, value: object) -> str:
    """A line of TOML that the user can paste into a card, between backquotes.

    >>> card_line("labels", {"gin 1": "gin"})
    '`labels = {"gin 1" = "gin"}`'
    """
    separators = (", ", " = ")
    text = json.dumps(value, ensure_ascii=False, separators=separators)
    return f"`{key} = '{value}'`" if key == "name_pattern" else f"`{key} = {text}`"


def sensor_line(name: str) -> str:
    """The card line that makes a column a gas sensor."""
    return card_line(f"sensors.{json.dumps(name, ensure_ascii=False)}", [name])


def question(place: str, doubt: str, answers: Mapping[str, str]) -> EnoseError:
    """An error that asks the user. `answers` gives the card line for each possible case."""
    choices = " ".join(f"If {case}, add {line}." for case, line in answers.items())
    return EnoseError(
        f"{place}: {doubt} Please answer in a data card (a file called dataset.toml beside the "
        f"data). {choices}"
    )


def listed(names: Iterable[str], most: int = 8) -> str:
    """The first few of `names`, and how many more there are."""
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if every[most:] else "")
