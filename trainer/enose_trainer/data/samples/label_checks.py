"""Signs that the labels were not read as the user meant them."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from enose_trainer.common.limits import MAX_CLASSES
from enose_trainer.data.columns.roles import Roles
from enose_trainer.data.notes import Notes, card_line, listed, question
from enose_trainer.data.samples.tags import Run
from enose_trainer.errors import EnoseError

FEWEST_MEASURED_VALUES = 8


def check_label_column(roles: Roles, runs: Sequence[Run], where: str, notes: Notes) -> None:
    """Ask about a label column that holds amounts. Warn if it is filled only once in each block."""
    name = roles.one("label_column")
    if name is None:
        return
    count = len({run.tag.label for run in runs} - {None})
    as_amounts = card_line("amount_column", name)
    if count > MAX_CLASSES:
        raise EnoseError(
            f"{where}: has {count} labels, and the limit is {MAX_CLASSES}. If they are amounts, "
            f"add {as_amounts} to a card."
        )
    numbers = np.concatenate([column.numbers for column in roles.columns[name]])
    are_measured = np.isfinite(numbers).all() and (numbers % 1 != 0).any()
    are_many = count > max(FEWEST_MEASURED_VALUES, len(numbers) / 3)
    if are_measured and are_many and name not in roles.certain:
        answers = {"they are amounts": as_amounts}
        answers["they are labels"] = card_line("label_column", name)
        raise question(where, f"Column {name!r} holds {count} different numbers.", answers)
    are_headings = [
        run.stop - run.start == 1 and below.tag.label is None and below.start == run.stop
        for run, below in pairwise(runs)
        if run.tag.label
    ]
    if len(are_headings) > 1 and all(are_headings):
        notes.warn(
            f"Column {name!r} is filled only in the first row of each block, so the other rows "
            "have no label. If a label holds for the rows below it, copy it into those rows."
        )


def warn_of_code_page(code_page: str, texts: Iterable[str], notes: Notes) -> None:
    """Show the labels and names that depend on the encoding, which was guessed."""
    if shown := [text for text in dict.fromkeys(texts) if not text.isascii()]:
        notes.warn(
            f"The text is not Unicode, so it is read as {code_page}. That gives "
            f"{listed(map(repr, shown))}. If this is garbled, name the right encoding, as in "
            f"{card_line('encoding', 'gbk')} (card key: encoding)."
        )
