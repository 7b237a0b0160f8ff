"""Text tables: commas, semicolons, tabs, bars or spaces between cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from enose_trainer.data.body import is_summary, make_grid, read_body, verbatim_columns
from enose_trainer.data.card import Card
from enose_trainer.data.grid import Column, Grid, Notes
from enose_trainer.data.head import TORN, Head, Row, find_head, probes
from enose_trainer.data.numbers import is_number, to_numbers
from enose_trainer.errors import EnoseError

DELIMITERS = ("\t", ";", ",", "|", " ")
LONGEST_QUOTE = 10
"""A quoted cell may span this many lines."""

_UNFINISHED_NUMBER = re.compile(r"[+-]?([\d.,]+[eE][+-]?)?")


def read_delimited(file: str, lines: list[str], card: Card, notes: Notes) -> Grid:
    """Read the `lines` of a text. The last is empty if the text ends with a line break."""
    probed = probes([line for line in lines if line and not line.isspace()])
    delimiter = card.delimiter or _delimiter(file, probed)
    lines = _join_quoted(lines, delimiter)
    if delimiter == ";" and not card.decimal:
        card = card.with_hints({"decimal": _semicolons_decimal(probed)})
    probed_cells = [_cells(file, line, delimiter) for line in probed]
    head = find_head(file, _rows(file, lines, 1, delimiter), probed_cells, card, notes)

    if delimiter == "," and not card.delimiter and not card.columns:
        _refuse_lone_decimals(file, lines, probed, head)

    end = len(lines) - (lines[-1] == "")
    blank = {i for i, line in enumerate(lines[:end], 1) if not line.strip(f' \t"{delimiter}')}
    notes.skip("blank", len(blank))
    filled = [i for i in range(head.start, end + 1) if i not in blank]
    if filled[-1:] == [len(lines)] and _is_cut(_cells(file, lines[-1], delimiter), head):
        notes.skip(TORN)
        lines = lines[: filled.pop() - 1]
    columns = _read_tidy([lines[i - 1] for i in filled], delimiter, head, card)
    if columns and not is_summary(_cells(file, lines[filled[-1] - 1], delimiter)):
        return make_grid(file, head, columns, filled)
    rows = (row for row in _rows(file, lines, head.start, delimiter) if any(row.cells))
    return read_body(file, head, rows, card, notes)


def _delimiter(file: str, lines: Sequence[str]) -> str:
    """The delimiter that leaves the most text in numbers: in `0,97;0,96` that is not the comma."""

    def score(delimiter: str) -> tuple[int, int]:
        cells = [cell for line in lines for cell in _cells(file, line, delimiter) if cell]
        return sum(len(cell) for cell in cells if is_number(cell)), -len(cells)

    present = [d for d in DELIMITERS if 2 * sum(d in line for line in lines) >= len(lines)]
    if len(present) <= 1:
        return present[0] if present else next((d for d in DELIMITERS if d in "".join(lines)), ",")
    return max(present, key=score)


def _refuse_lone_decimals(file: str, lines: list[str], probed: Sequence[str], head: Head) -> None:
    """Lines like `3,75` below a single name may be one column or two."""
    name = lines[head.start - 2].split() if head.start > 1 and not head.header else []
    if (
        head.width == 2
        and len(name) == 1
        and all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in probed[1:])
    ):
        raise EnoseError(
            f"{file}, line {head.start}: {lines[head.start - 1]!r} may be one number or two; "
            'in a card, set delimiter = ";" for one or delimiter = "," for two'
        )


def _semicolons_decimal(lines: Sequence[str]) -> str:
    """Spreadsheets write semicolons where the comma is the decimal mark."""
    return "," if any(re.search(r"\d,\d", line) for line in lines) else "."


def _join_quoted(lines: list[str], delimiter: str) -> list[str]:
    """Put each quoted cell on one line. The lines that it frees are blank, so none moves."""
    opens = re.compile(rf'(^|{re.escape(delimiter)})"[^"]*$')
    odd = [i for i, line in enumerate(lines) if '"' in line and line.count('"') % 2]
    joined = list(lines)
    for start, stop in pairwise(odd):
        if stop - start < LONGEST_QUOTE and opens.search(joined[start]):
            joined[start : stop + 1] = [" ".join(lines[start : stop + 1])] + [""] * (stop - start)
    return joined


def _rows(file: str, lines: Sequence[str], start: int, delimiter: str) -> Iterator[Row]:
    for number in range(start, len(lines) + 1):
        yield Row(number, _cells(f"{file}, line {number}", lines[number - 1], delimiter))


def _cells(place: str, line: str, delimiter: str) -> list[str]:
    """One line is one row, so that a stray quote in a banner cannot swallow the lines below."""
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise EnoseError(f"{place}: not a table: {error}") from error
    return [cell.strip() for cell in cells]


def _is_cut(cells: list[str], head: Head) -> bool:
    """Whether a last line with no line break stops within its last number."""
    ends_in_number = len(cells) == head.width == head.numeric[-1] + 1
    return ends_in_number and _UNFINISHED_NUMBER.fullmatch(cells[-1]) is not None


def _read_tidy(lines: list[str], delimiter: str, head: Head, card: Card) -> list[Column] | None:
    """The columns of lines that need no care, at NumPy's speed, or None if any line does."""
    verbatim = verbatim_columns(head, card)
    kinds = [(f"c{i}", object if i in verbatim else float) for i in range(head.width)]
    if not lines or (card.decimal == "," and any("," in line for line in lines)):
        return None
    try:
        table = np.loadtxt(
            lines,
            dtype=kinds,
            delimiter=None if delimiter == " " else delimiter,
            comments=None,
            quotechar='"',
            ndmin=1,
        )
    except ValueError:
        return None
    columns = []
    for i, (field, _) in enumerate(kinds):
        texts = [cell.strip() for cell in table[field]] if i in verbatim else None
        columns.append(Column("", to_numbers(texts, ".") if texts else table[field].copy(), texts))
    return columns if len(table) == len(lines) else None
