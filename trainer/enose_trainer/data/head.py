"""Finding where a table starts, below any titles and banners, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from enose_trainer.data.card import Card
from enose_trainer.data.grid import NoReadingsError, Notes
from enose_trainer.data.names import is_unit, kind_of
from enose_trainer.data.numbers import is_missing, is_number
from enose_trainer.errors import EnoseError
from enose_trainer.limits import MAX_CHANNELS
from enose_trainer.safe_text import from_spreadsheet_cell

PROBES = 24
MOST_COLUMNS = 2 * MAX_CHANNELS
TORN = "torn first or last line"
Item = TypeVar("Item")


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Head:
    """`numeric` lists the columns that mostly hold numbers, and `start` is the first data line."""

    width: int
    numeric: tuple[int, ...]
    start: int
    header: list[str] | None
    units: list[str] | None


def probes(items: Sequence[Item], count: int = PROBES) -> Sequence[Item]:
    """A few of `items`, from all along them; at an odd stride, as lines may come in pairs."""
    return items[:: max(1, len(items) // count) | 1]


def find_head(
    file: str, rows: Iterable[Row], probed: Iterable[list[str]], card: Card, notes: Notes
) -> Head:
    """Read `rows` up to the first line of readings. `probed` are rows from all along the file."""
    width, numeric, typical = _shape(file, probed)
    above: list[Row] = []
    for first in rows:
        if not any(first.cells):
            continue
        cells = fitted(first.cells, width)
        values = [cells[i] for i in numeric] if cells else []
        filled = [cell for cell in values if not is_missing(cell)]
        if filled and all(map(is_number, filled)) and not _is_title(first.cells, typical):
            break
        above.append(first)
    else:
        raise NoReadingsError(f"{file}: found no line of readings")

    headers = [row for row in above if _is_header(row.cells, width, numeric)]
    headers = headers or [r for r in (*above, first) if _is_numbered_header(r.cells, typical)][:1]
    if not headers:
        _check_no_header(file, above, width, card)
        damaged = [row for row in above if _is_damaged(row.cells, width, numeric)]
        start = (damaged or [first])[0].line
        if not damaged and _lost_its_start(first, typical, after_banner=bool(above)):
            notes.skip(TORN)
            start += 1
        for row in above:
            if row.line < start:
                notes.skip(TORN if all(map(is_number, row.cells[1:] or "?")) else "title or banner")
        return Head(width, numeric, start, None, None)

    # The last row of text is the header, unless it holds units or is a line of failed readings.
    worded = [row for row in headers if not _is_units(row.cells)] or headers[:1]
    close = [row for row in reversed(worded) if row.line >= worded[-1].line - 1]
    header = max(close, key=lambda row: any(map(kind_of, row.cells)))
    below = [row for row in above if row.line > header.line]
    units = below[0] if below and _is_units(below[0].cells) else None
    notes.skip("title or banner", sum(row.line < header.line for row in above))
    names = [from_spreadsheet_cell(cell) for cell in header.cells[:width]]
    names[0] = _first_name(names[0], notes)
    unit_names = [cell.strip("()[] ") for cell in units.cells] if units else None
    return Head(width, numeric, (units or header).line + 1, names, unit_names)


def fitted(cells: list[str], width: int) -> list[str] | None:
    """`cells` without empty ones past `width`, or None if it has another number of cells."""
    return cells[:width] if len(cells) >= width and not any(cells[width:]) else None


def _shape(file: str, probed: Iterable[list[str]]) -> tuple[int, tuple[int, ...], list[list[str]]]:
    """The width of a line of readings, its numeric columns, and some such lines."""
    marked = [(cells, [i for i, c in enumerate(cells) if is_number(c)]) for cells in probed]
    weights: Counter[int] = Counter()
    for cells, numbers in marked:
        weights[len(cells)] += len(numbers)
    if not weights.total():
        raise NoReadingsError(f"{file}: found no line of readings")
    width = weights.most_common(1)[0][0]
    if width > MOST_COLUMNS:
        raise EnoseError(f"{file}: has {width} columns, and the limit is {MAX_CHANNELS} channels")
    most = max(len(numbers) for cells, numbers in marked if len(cells) == width)
    typical = [(c, numbers) for c, numbers in marked if len(c) == width and 2 * len(numbers) > most]
    counts = Counter(i for _, numbers in typical for i in numbers)
    numeric = tuple(sorted(i for i, count in counts.items() if 2 * count >= len(typical)))
    return width, numeric or tuple(sorted(counts)), [cells for cells, _ in typical]


def _is_title(cells: list[str], typical: list[list[str]]) -> bool:
    """Whether this is like `Points,1327,,,,`, padded by a spreadsheet."""
    filled = [cell for cell in cells if cell]
    fullest = max(sum(map(bool, row)) for row in typical)
    return len(filled) <= 2 < fullest and not is_number(filled[0])


def _is_header(cells: list[str], width: int, numeric: tuple[int, ...]) -> bool:
    if not fitted(cells, width):
        return False
    named = [cells[i] for i in numeric if not is_missing(cells[i])]
    is_text = not any(map(is_number, named)) and any(c.isalpha() for c in "".join(named))
    return is_text and 2 * len(named) >= len(numeric) and (len(named) > 1 or len(numeric) <= 2)


def _is_numbered_header(cells: list[str], typical: list[list[str]]) -> bool:
    """Whether a row of numbers names the columns, as in `0,1,2,3` or `label,200,300`."""
    others = [row for row in typical if row != cells]
    if len(cells) < 3 or not others or len(cells) != len(others[0]):
        return False
    numbers = [cell for cell in cells if is_number(cell)]
    counting = len(numbers) > 3 and numbers == [str(i) for i in range(len(numbers))]
    roles = {cell for cell in cells if kind_of(cell) in ("label", "group", "time")}
    return counting or bool(roles.difference(*others))


def _is_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    known = [is_unit(cell) or (cell[0] in "([" and cell[-1] in ")]") for cell in filled]
    return 2 * sum(known) > len(known)


def _is_damaged(cells: list[str], width: int, numeric: tuple[int, ...]) -> bool:
    """Whether this is a line of readings with a bad cell, and no title."""
    return len(cells) == width and 2 * sum(is_number(cells[i]) for i in numeric) >= len(numeric)


def _check_no_header(file: str, above: list[Row], width: int, card: Card) -> None:
    """Refuse to pass over what is plainly a header of the wrong length."""
    if not above or card.columns:
        return
    line, cells = above[-1]
    is_names = all(cells) and any(map(kind_of, cells)) and not any(map(is_number, cells))
    if is_names and 0 < abs(len(cells) - width) <= 2 <= len(cells):
        raise EnoseError(
            f"{file}, line {line}: the header has {len(cells)} names, and the lines below have "
            f"{width} cells; mend it, or name every column with `columns` in a card"
        )


def _lost_its_start(first: Row, typical: list[list[str]], after_banner: bool) -> bool:
    """Whether a terminal began to listen within the first number: `9 0.05` for `0.29 0.05`."""
    cell = first.cells[0]
    others = [cells[0] for cells in typical if cells != first.cells]
    fixed_point = len(others) > 3 and all(re.fullmatch(r"-?\d+\.\d+", other) for other in others)
    return fixed_point and (cell.startswith(".") or (after_banner and cell.isdigit()))


def _first_name(name: str, notes: Notes) -> str:
    """The first name of a header, without a comment sign or the end of a torn line before it."""
    if torn := re.fullmatch(r"\d*\.\d+([^\W\d_].*)", name):
        notes.assume(f"The header starts with the end of a torn line: {name!r} is {torn[1]!r}.")
        return torn[1]
    return name.lstrip("#% ") or name
