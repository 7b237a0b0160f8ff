"""What the Arduino IDE's serial monitor and plotter add to a line of readings."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from enose_trainer.data.card import Card
from enose_trainer.data.formats.delimited import read_delimited
from enose_trainer.data.grid import Column, Grid, NoReadingsError, Notes
from enose_trainer.data.head import probes

_STAMP = re.compile(r"(\d\d:\d\d:\d\d\.\d{3}) -> ?(.*)")
_PAIR = re.compile(r"(?:^|(?<=[\s,;|]))([^\W\d][\w.-]{0,40}) ?[:=] *([^\s,;|]+)")


def without_stamps(lines: list[str], notes: Notes) -> tuple[list[str], list[str] | None]:
    """`lines` without the monitor's `12:00:01.250 -> `, and those times if they are there."""
    probed = probes(lines)
    if 2 * sum(bool(_STAMP.fullmatch(line)) for line in probed) <= len(probed):
        return lines, None
    notes.assume("Lines start with the serial monitor's time stamp.")
    matches = [_STAMP.fullmatch(line) for line in lines]
    bare = [match[2] if match else line for match, line in zip(matches, lines, strict=True)]
    return bare, [match[1] if match else "" for match in matches]


def with_stamps(grid: Grid, stamps: list[str]) -> Grid:
    """`grid` with the monitor's times as its last column."""
    times = [stamps[line - 1] for line in grid.lines]
    column = Column("clock", np.full(len(times), np.nan), times)
    return replace(grid, columns=(*grid.columns, column))


def plotter_names(lines: list[str]) -> tuple[str, ...]:
    """The names in lines such as `mq3:512,mq4:377`, if most lines are like that."""
    filled = probes([line for line in probes(lines, 500) if line.strip()])
    pairs = (_PAIR.findall(line) for line in filled if not re.search(r"\d", _PAIR.sub("", line)))
    found = Counter(tuple(name for name, _ in line) for line in pairs)
    return next((names for names, count in found.items() if 2 * count > len(filled)), ())


def read_plotter(
    file: str, lines: list[str], names: tuple[str, ...], card: Card, notes: Notes
) -> Grid:
    """Read lines of `name:value` pairs. Any other line counts as a marker."""

    def cells(line: str) -> str:
        pairs = _PAIR.findall(line)
        is_whole = tuple(name for name, _ in pairs) == names
        return "\t".join(value for _, value in pairs) if is_whole else "#" * bool(line.strip())

    grid = read_delimited(
        file, list(map(cells, lines)), card.model_copy(update={"delimiter": "\t"}), notes
    )
    if len(grid.columns) != len(names):
        raise NoReadingsError(f"{file}: found no line of readings")
    columns = (replace(c, name=name) for c, name in zip(grid.columns, names, strict=True))
    return replace(grid, columns=tuple(columns), headed=True)
