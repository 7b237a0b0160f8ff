"""Tables without one column for each quantity: long format, sensors in rows, times in parts."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from enose_trainer.common.arrays import Ints
from enose_trainer.common.limits import MAX_CHANNELS
from enose_trainer.common.safe_text import checked_name
from enose_trainer.data.card import ROLE_KEYS, Card
from enose_trainer.data.cells.header import TORN
from enose_trainer.data.cells.numbers import is_number
from enose_trainer.data.columns.roles import guess_roles
from enose_trainer.data.columns.values import level_numbers
from enose_trainer.data.names import kind_of, words
from enose_trainer.data.notes import Notes, card_line, listed, question
from enose_trainer.data.raw_table import Column, RawTable
from enose_trainer.errors import EnoseError

FEWEST_READINGS_IN_A_ROW = 12
MOST_DEVICES = 32
_COMPACT_DATE = re.compile(r"(20\d\d)([01]\d)([0-3]\d)")


def ask_about_rows(table: RawTable) -> None:
    """Ask if the numbers change much less along each line than from one line to the next."""
    numeric = [column for column in table.columns if column.texts is None]
    rows, width = len(table.lines), len(numeric)
    is_named = any(column.name and not is_number(column.name) for column in numeric)
    if is_named or rows < 2 or width < max(FEWEST_READINGS_IN_A_ROW, 2 * rows):
        return
    if any(c.texts is not None and 0 < len({*c.texts} - {""}) < rows for c in table.columns):
        return  # A text that repeats is a label, so each line is a sample.
    values = np.clip(np.nan_to_num([column.numbers for column in numeric]), -1e30, 1e30)
    along, across = (np.median(np.abs(np.diff(values, axis=axis))) for axis in (0, 1))
    if along < 0.3 * across:
        raise question(
            table.file,
            f"The file has {rows} lines of {width} numbers, and each line looks like the readings "
            "of one sensor.",
            {
                "each line is a sensor": card_line("transpose", True),
                "each column is a sensor": card_line("transpose", False),
            },
        )


def with_whole_dates(table: RawTable, card: Card) -> RawTable:
    """Turn numbers such as 20240305 into dates, and join columns for hour, minute and second."""
    columns = list(table.columns)
    for place, column in enumerate(columns):
        if kind_of(column.name) == "time" and column.texts is None and len(column.numbers):
            cells = column.take(slice(None, None, max(1, len(column.numbers) - 1))).cells()
            if "date" in words(column.name) and all(map(_COMPACT_DATE.fullmatch, cells)):
                texts = [_COMPACT_DATE.sub(r"\1-\2-\3", cell) for cell in column.cells()]
                columns[place] = Column.of_text(column.name, texts)
    parts = [table.column(name) for name in ("year", "month", "day", "hour", "minute", "second")]
    named = {name for key in ("sensors", "ignore", *ROLE_KEYS) for name in card.listed(key)}
    is_free = not table.column("time") and not any(part and part.name in named for part in parts)
    if all(parts[3:]) and is_free:
        used = [part for part in parts[0 if all(parts) else 3 :] if part]
        form = "{}-{:0>2}-{:0>2} {}:{}:{}" if all(parts) else "{}:{}:{}"
        texts = list(map(form.format, *(part.cells() for part in used)))
        columns = [Column.of_text("time", texts), *(c for c in columns if c not in used)]
    return replace(table, columns=tuple(columns))


def widen(table: RawTable, card: Card, notes: Notes) -> list[RawTable]:
    """Turn a table in long format into one with a column for each channel, for each device."""
    key = table.column(card.channel_column)
    if key is None:
        if card.states("channel_column"):
            raise EnoseError(
                f"{table.file}: key 'channel_column' names column {card.channel_column!r}, and the "
                f"file has only {listed((column.name for column in table.columns), 20)}"
            )
        return [table]
    others = replace(table, columns=tuple(column for column in table.columns if column is not key))
    # The card's channels are those of the wide table, so they cannot be checked here.
    roles = guess_roles([others], card, (), table.file, Notes(), needs_only_some=True)
    values = [others.column(name) for name in roles.having("sensor")]
    names = [column.name for column in values if column and np.ptp(column.numbers) != 0]
    ids = [name for name in roles.having("index") if words(name)[-1:] in (["id"], ["index"])]
    tags = roles.having("label_column", "group_column", "amount_column")
    devices = list(_devices(table, ids))
    wide = [_widened(part, key.name, names, tags, notes) for part in devices]
    return [replace(part, whole=False) for part in wide] if len(wide) > 1 else wide


def _devices(table: RawTable, ids: list[str]) -> Iterator[RawTable]:
    """Split `table` if a column such as `sensor_id` shows that several devices take turns."""
    for column in filter(None, map(table.column, ids)):
        levels = level_numbers([column], MOST_DEVICES)
        if levels is not None and np.count_nonzero(np.diff(levels)) > 2 * levels.max() > 0:
            yield from (table.take(np.flatnonzero(levels == n)) for n in range(levels.max() + 1))
            return
    yield table


def _widened(
    table: RawTable, key_name: str, values: list[str], tags: list[str], notes: Notes
) -> RawTable:
    (key,) = (column for column in table.columns if column.name == key_name)
    cells = key.cells()
    channels = list(dict.fromkeys(cells))
    are_numbers = all(map(is_number, channels))
    if are_numbers:
        channels.sort(key=lambda cell: key.numbers[cells.index(cell)])
    if len(channels) * len(values) > MAX_CHANNELS:
        raise EnoseError(
            f"{table.file}: column {key.name!r} has {len(channels)} different values, and the "
            f"limit is {MAX_CHANNELS} channels"
        )
    places = {cell: place for place, cell in enumerate(channels)}
    channel = np.array([places[cell] for cell in cells])
    reading = _reading_numbers(table, channel, are_numbers, tags)
    first_rows = np.unique(reading, return_index=True)[1]
    columns = []
    for column in table.columns:
        if column.name not in values:
            columns += [] if column is key else [column.take(first_rows)]
            continue
        for cell, place in places.items():
            rows = np.flatnonzero(channel == place)
            numbers = np.full(len(first_rows), np.nan)
            numbers[reading[rows]] = column.numbers[rows]
            texts = None if column.texts is None else np.full(len(numbers), "", dtype=object)
            if texts is not None and column.texts is not None:
                texts[reading[rows]] = column.texts[rows]
            name = f"{column.name}_{cell}" if are_numbers or len(values) > 1 or not cell else cell
            columns.append(Column(checked_name(name, table.file), numbers, texts, column.unit))
    wide = replace(
        table, columns=tuple(columns), lines=table.lines[first_rows], lines_per_row=len(channels)
    )
    sizes = np.bincount(reading)
    start, stop = int(sizes[0] < sizes.max()), len(sizes) - int(sizes[-1] < sizes.max())
    notes.skip(TORN, int(sizes.sum() - sizes[start:stop].sum()))
    return wide.take(slice(start, stop))


def _reading_numbers(table: RawTable, channel: Ints, in_order: bool, tags: list[str]) -> Ints:
    """The number of the reading to which each row belongs."""
    new_tag = np.zeros(len(channel), dtype=bool)
    for column in filter(None, map(table.column, tags)):
        new_tag[1:] |= column.values()[1:] != column.values()[:-1]
    # The rows go through the channels again and again, or they give each channel in one block.
    in_blocks = 2 * np.count_nonzero(np.diff(channel)) < len(channel)
    counts: Counter[int] = Counter()
    numbers: list[int] = []
    first, previous = 0, -1
    for own, is_new_tag in zip(channel.tolist(), new_tag.tolist(), strict=True):
        continues_block = in_blocks and own == previous
        starts_again = not continues_block and (own in counts or (in_order and own < previous))
        if starts_again or (is_new_tag and not in_blocks):
            first += max(counts.values())
            counts.clear()
        numbers.append(first + counts[own])
        counts[own] += 1
        previous = own
    return np.array(numbers)
