"""Giving every column a name, so that the same quantity has the same name in every table."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from enose_trainer.common.safe_text import checked_name
from enose_trainer.data.card import Card
from enose_trainer.data.channels import find_names
from enose_trainer.data.columns.values import kind_by_values
from enose_trainer.data.names import fold, unit_of, without_unit
from enose_trainer.data.notes import Notes, listed
from enose_trainer.data.raw_table import Column, RawTable
from enose_trainer.errors import EnoseError


def name_columns(
    tables: list[RawTable], card: Card, neighbours: Callable[[], list[RawTable]], notes: Notes
) -> list[RawTable]:
    """`tables` with a distinct name for each column: the header's, the card's or a made-up one.

    `neighbours` reads some other files of the same card. It is called only in case of doubt.
    """
    bare = [table for table in tables if not table.has_header]
    headed = [table for table in tables if table.has_header]
    renames = card.states("columns") and _renames(card.columns, headed, neighbours)
    if bare and headed and not card.columns:
        notes.guess(f"Files without a header have the columns of {headed[0].file}.")
        card = card.with_hints({"columns": _names(headed[0])})
    made_up = _made_up_names(bare, card, len(tables) == 1, notes) if bare else []
    spellings = card.columns if card.states("columns") else []
    named = []
    for table in tables:
        names = _names(table)
        if not table.has_header:
            given = iter(_card_names(table, card) if card.columns else made_up)
            names = [name or next(given) for name in names]
        elif renames and len(names) == len(card.columns):
            notes.guess(f"The card's `columns` rename the header {', '.join(names)}.")
            names = card.columns
        table = _renamed(table, names, notes)
        if (names := _names(table)) != spellings:
            # `MQ-2 (Ω)` takes the name `mq_2 (kΩ)` of an earlier file, and keeps its own unit.
            places = zip(names, find_names(names, spellings), strict=True)
            names = [name if place is None else spellings[place] for name, place in places]
            spellings = list(dict.fromkeys([*spellings, *names]))
            table = _renamed(table, names, notes)
        named.append(table)
    return named


def _names(table: RawTable) -> list[str]:
    return [column.name for column in table.columns]


def _renames(
    columns: list[str], tables: list[RawTable], neighbours: Callable[[], list[RawTable]]
) -> bool:
    """Whether the card's `columns` are new names for the header's, position by position.

    They are not if some file has those very names, because then the card only repeats that
    file's header. Nor are they if one name stands in different positions.
    """
    wanted = [without_unit(name) for name in columns]

    def allow_it(some: list[RawTable]) -> bool:
        headers = {tuple(map(without_unit, _names(table))) for table in some if table.has_header}
        positions = {
            (name, i) for names in (*headers, wanted) for i, name in enumerate(names) if name
        }
        is_moved = len(positions) > len({name for name, _ in positions})
        return not is_moved and not any(set(wanted) <= set(names) for names in headers)

    return bool(tables) and allow_it(tables) and allow_it(tables + neighbours())


def _renamed(table: RawTable, names: Sequence[str], notes: Notes) -> RawTable:
    columns: dict[str, Column] = {}
    for position, (column, given) in enumerate(zip(table.columns, names, strict=True), 1):
        if not given and kind_by_values([column], False) == "empty":
            continue
        place = f"{table.file}, column {position}"
        name = checked_name(given, place) or f"column {position}"
        while fold(name) in columns:
            name = f"{name} ({position})"
            notes.warn(f"Two columns are called {given!r}. The later one is now {name!r}.")
        unit = checked_name(column.unit, place) or unit_of(name)
        columns[fold(name)] = Column(name, column.numbers, column.texts, unit)
    return replace(table, columns=tuple(columns.values()))


def _unnamed(table: RawTable) -> list[Column]:
    """The columns that need a name. A delimiter at the end of each line adds no column."""
    columns = [column for column in table.columns if not column.name]
    last = columns[-1].texts if columns else None
    return columns[:-1] if last is not None and not any(last) else columns


def _card_names(table: RawTable, card: Card) -> list[str]:
    """The card's `columns`, or those of them that a file of new, unlabelled readings would have."""
    label, group, amount, time = (
        card.listed(f"{role}_column") for role in ("label", "group", "amount", "time")
    )
    channels = card.listed("sensors")
    unneeded = [name for name in card.columns if channels and name not in channels]
    choices = [[], label, label + amount, label + group + amount, label + group + amount + time]
    choices += [[name for name in unneeded if name not in time], unneeded]
    width = len(_unnamed(table))
    for absent in choices:
        names = [name for name in card.columns if name not in absent and not table.column(name)]
        if width <= len(names) <= sum(not column.name for column in table.columns):
            return [*names, ""]
    owner = "the card's `columns`" if card.states("columns") else "the data that it must match"
    raise EnoseError(
        f"{table.file}: has {width} columns and no header, and {owner} has {len(card.columns)}. "
        "Add a header, or name this file's columns with `columns` in a card."
    )


def _made_up_names(tables: list[RawTable], card: Card, alone: bool, notes: Notes) -> list[str]:
    """`s1`, `s2` and so on for sensors, and names that give the other columns their roles."""
    if card.columns:
        return []
    widths = {len(_unnamed(table)): table for table in tables}
    if len(widths) > 1:
        found = listed(f"{width} in {table.file}" for width, table in widths.items())
        raise EnoseError(f"the files have no header and differ in their number of columns: {found}")
    across = zip(*map(_unnamed, tables), strict=True)
    is_sparse = "features_per_sensor" in tables[0].keys
    kinds = [None if is_sparse else kind_by_values(c, i == 0) for i, c in enumerate(across)]
    per_sensor = card.features_per_sensor or 1
    names: list[str] = []
    for position, kind in enumerate(kinds):
        sensor, feature = divmod(kinds[:position].count(None), per_sensor)
        if kind is None:
            names.append(f"s{sensor + 1}" + (f"_{feature + 1}" if per_sensor > 1 else ""))
        elif kind == "text" and alone and kinds.count("text") == 1 and not card.channel_column:
            names.append("label")
        else:
            names.append(f"column {position + 1}" if kind in names else kind)
    shown = ", ".join(names if len(names) < 17 else [*names[:3], "...", names[-1]])
    say = notes.note if is_sparse else notes.guess
    say(f"With no header, the columns are called {shown} (card key: columns).")
    return [*names, ""]
