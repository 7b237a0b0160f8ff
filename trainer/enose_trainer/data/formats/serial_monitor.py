"""Text from the Arduino IDE's serial monitor: time stamps, and `name:value` pairs."""

import re
from collections import Counter
from dataclasses import replace

from enose_trainer.data.card import Card
from enose_trainer.data.cells.header import TORN, Row, header_of_records, sample_of
from enose_trainer.data.cells.rows import read_rows
from enose_trainer.data.names import fold, is_unit
from enose_trainer.data.notes import Notes
from enose_trainer.data.raw_table import Column, RawTable

_STAMP = re.compile(r"\s*\[?(\d\d:\d\d:\d\d\.\d{3})(?:\s->|\])\s?(.*)")
_STAMP_AND_JSON = re.compile(r'"?(\d[\d/:. T+-]{6,30}[\dZ])"?[,;\t ] ?"?(\{.*?)"?\s*')
_PAIR = re.compile(
    r"(?:^|(?<=[\s,;|]))([^\W\d][\w.-]{0,40}(?: \d\d?| [Ii]ndex)?(?: ?\([^()]{1,9}\))?)"
    r" ?[:=][ \t]*([^\s,;|]+)"
    r"( \*?[^\s\d,;|:=]{1,5}(?=$|[,;|]|\s(?![:=]|\d|[Ii]ndex)))?"
)
LINES_TO_SAMPLE = 400


def without_stamps(lines: list[str], notes: Notes) -> tuple[list[str], list[str] | None]:
    """`lines` without the times that a terminal put before them, and those times if there are any.

    A logger may also save each JSON record as the second cell of a CSV line, after its time.
    """
    sampled = sample_of(lines)
    for form in (_STAMP, _STAMP_AND_JSON):
        if 2 * sum(bool(form.fullmatch(line)) for line in sampled) > len(sampled):
            break
    else:
        return lines, None
    notes.note("Lines start with a time stamp.")
    matches = [form.fullmatch(line) for line in lines]
    rest = [m[2] if m else line for m, line in zip(matches, lines, strict=True)]
    rest = [line.replace('""', '"') if line.startswith('{""') else line for line in rest]
    return rest, [match[1] if match else "" for match in matches]


def with_stamps(table: RawTable, stamps: list[str]) -> RawTable:
    """`table` with the monitor's times as its last column."""
    column = Column.of_text("clock", [stamps[line - 1] for line in table.lines])
    return replace(table, columns=(*table.columns, column))


def plotter_names(lines: list[str]) -> list[str]:
    """The names in lines such as `mq3:512,mq4:377`, if most lines with a digit are like that.

    The pairs of one reading may also be spread over several lines.
    """
    start = max(0, (len(lines) - LINES_TO_SAMPLE) // 2)
    middle = lines[start : start + LINES_TO_SAMPLE]
    if not any(sign in line for line in middle for sign in ":="):
        return []
    pairs = [_pairs(line) for line in middle if re.search(r"\d", line)]
    if 2 * sum(map(bool, pairs)) <= len(pairs):
        return []
    counts = Counter(name for line in pairs for name, _ in line)
    common = {name for name, count in counts.items() if 2 * count > max(counts.values())}
    first_lines = sorted(map(_pairs, lines[:LINES_TO_SAMPLE]), key=len, reverse=True)
    in_order = (name for line in (*first_lines, *pairs) for name, _ in line)
    return [name for name in dict.fromkeys(in_order) if name in common]


def read_plotter(
    file: str, lines: list[str], names: list[str], card: Card, notes: Notes
) -> list[RawTable]:
    """Read the readings that the pairs form. Any line without such a pair is a remark."""
    readings = _readings(lines, names)
    filled = [row for row in readings if len(row.cells) == len(names)]
    torn = {row.line for row in (filled[0], filled[-1]) if not all(row.cells)}
    notes.skip(TORN, len(torn))
    header = header_of_records(names, filled)
    return read_rows(file, header, (row for row in readings if row.line not in torn), card, notes)


def _pairs(line: str) -> list[tuple[str, str]]:
    """The names and values in a line, or nothing if the line has other numbers too."""
    if len(line) > 20_000 or re.search(r"\d", _PAIR.sub("", line)):
        return []
    pairs = [(name, value, unit.strip(" *")) for name, value, unit in _PAIR.findall(line)]
    return [(name, f"{value} {unit}" if is_unit(unit) else value) for name, value, unit in pairs]


def _readings(lines: list[str], names: list[str]) -> list[Row]:
    """A reading ends when the names start again. A remark becomes a row that starts with `#`."""
    rows: list[Row] = []
    current: list[str] = []
    places = {name: place for place, name in enumerate(names)}
    folded = {fold(name): place for name, place in places.items()}
    for number, line in enumerate(lines[: len(lines) - (lines[-1] == "")], 1):
        pairs = [
            (places.get(name, folded[fold(name)]), value)
            for name, value in _pairs(line)
            if fold(name) in folded
        ]
        if not pairs:
            rows.append(Row(number, ["#", line, *"#" * len(names)] if line.strip() else []))
        elif not current or any(current[min(pairs)[0] :]):
            current = [""] * len(names)
            rows.append(Row(number, current))
        for place, value in pairs:
            current[place] = value
    return rows
