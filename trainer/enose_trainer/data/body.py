"""The lines below a header: which are readings, and the numbers in them."""

from collections.abc import Iterable, Sequence

import numpy as np

from enose_trainer.data.card import Card
from enose_trainer.data.grid import Column, Grid, NoReadingsError, Notes
from enose_trainer.data.head import TORN, Head, Row, fitted
from enose_trainer.data.names import fold, kind_of
from enose_trainer.data.numbers import decimal_marks, first_ambiguous, is_number, to_numbers
from enose_trainer.errors import EnoseError

SUMMARIES = {"total", "totals", "sum", "mean", "average"}


def verbatim_columns(head: Head, card: Card) -> set[int]:
    """The columns to keep as written: those of text, and those where `007` is not 7."""
    names = head.header or (card.columns if len(card.columns) == head.width else [])
    roles = {fold(n) for n in (card.label_column, card.group_column, card.amount_column) if n}
    named = {i for i, n in enumerate(names) if fold(n) in roles or kind_of(n) in ("label", "group")}
    return named | set(range(head.width)) - set(head.numeric)


def make_grid(file: str, head: Head, columns: Iterable[Column], lines: Sequence[int]) -> Grid:
    """Give `columns` the names and units of `head`."""
    names = head.header or [""] * head.width
    units = (head.units or []) + [""] * head.width
    named = zip(columns, names, units, strict=False)
    return Grid(
        file,
        tuple(Column(name, column.numbers, column.texts, unit) for column, name, unit in named),
        np.array(lines, dtype=np.int64),
        headed=head.header is not None,
    )


def read_body(file: str, head: Head, rows: Iterable[Row], card: Card, notes: Notes) -> Grid:
    """The grid of `rows`, none of which is blank. Each is read, refused, or counted in `notes`."""
    kept = _readings(file, head, rows, card, notes)
    if not kept:
        raise NoReadingsError(f"{file}: found no line of readings")
    cells = list(zip(*(row.cells for row in kept), strict=True))
    lines = [row.line for row in kept]
    del kept
    verbatim = verbatim_columns(head, card)
    marks = [
        decimal_marks(column) if i in head.numeric else set() for i, column in enumerate(cells)
    ]
    in_file = set().union(*marks)
    columns = []
    for i, texts in enumerate(cells):
        proved = next((mark for mark in (marks[i], in_file) if len(mark) == 1), {card.decimal})
        decimal = card.decimal if card.states("decimal") else min(proved, key=str)
        if decimal is None and i not in verbatim and (row := first_ambiguous(texts)) is not None:
            raise EnoseError(
                f"{file}, line {lines[row]}, column {i + 1}: {texts[row]!r} may be a fraction or "
                'a thousand; set decimal = "," or decimal = "." in a card'
            )
        if decimal == "," and any("," in text for text in texts):
            notes.assume("Numbers have decimal commas (card key: decimal).")
        numbers = to_numbers(texts, decimal or ".")
        columns.append(
            Column("", numbers, texts if i in verbatim or np.isnan(numbers).any() else None)
        )
    return make_grid(file, head, columns, lines)


def _readings(file: str, head: Head, rows: Iterable[Row], card: Card, notes: Notes) -> list[Row]:
    header = [fold(name) for name in head.header or ()]
    kept: list[Row] = []
    for row in rows:
        cells = fitted(row.cells, head.width)
        if cells and is_number(cells[head.numeric[0]]) and is_number(cells[head.numeric[-1]]):
            kept.append(Row(row.line, cells))
        elif header and [fold(cell) for cell in row.cells[1 : head.width]] == header[1:] != []:
            notes.skip("repeated header")
        elif _is_marker(row.cells, head):
            notes.skip("marker or comment")
        else:
            kept.append(Row(row.line, cells or row.cells))
    if (
        len(kept) > 1
        and is_summary(kept[-1].cells)
        and not any(is_summary(row.cells) for row in kept[:-1])
    ):
        notes.skip("summary row")
        kept.pop()
    ragged = [i for i, row in enumerate(kept) if len(row.cells) != head.width]
    for i in ragged:
        line, cells = kept[i]
        if i in (0, len(kept) - 1) and len(cells) < head.width:
            notes.skip(TORN)
        elif card.skip_bad_lines:
            notes.skip("wrong number of cells")
        else:
            raise EnoseError(
                f"{file}, line {line}: has {len(cells)} cells where other lines have {head.width}; "
                "mend it, or set skip_bad_lines = true in a card"
            )
    return [row for row in kept if len(row.cells) == head.width]


def _is_marker(cells: list[str], head: Head) -> bool:
    """Whether a line is a remark, and not readings with a bad cell."""
    if cells[0].startswith(("#", "//")) and cells[0].lstrip("#/ ")[:1].isdigit():
        return True
    values = [cells[i] for i in head.numeric if i < len(cells) and cells[i]]
    numbers = sum(map(is_number, values))
    if fitted(cells, head.width) and len(values) == len(head.numeric):
        # A label before failed readings is a line of data, as is any word in a single column.
        is_remark = not cells[0][:1].isalnum() or (head.numeric[0] == 0 and head.width > 1)
        return is_remark and 2 * numbers < len(values) and not is_number(cells[0])
    has_words = numbers < len(values) or (not values and 0 not in head.numeric and cells[0] != "")
    return has_words and 2 * numbers < max(len(head.numeric), len(values))


def is_summary(cells: list[str]) -> bool:
    """Whether a row reads like the total at the foot of a spreadsheet."""
    return any(cell.lower().rstrip(":") in SUMMARIES for cell in cells)
