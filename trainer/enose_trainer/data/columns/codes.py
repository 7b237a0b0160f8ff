"""Finding the columns that hold codes: labels under another name, their copies, flags and counters.

Such a column often gives the answer away. If it became a sensor, noise would score 100%.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from enose_trainer.common.arrays import Ints
from enose_trainer.data.card import Card
from enose_trainer.data.columns.roles import Roles
from enose_trainer.data.columns.values import (
    ADC_LIMITS,
    FEWEST_ROWS,
    are_settings,
    are_small_codes,
    comes_in_cycles,
    distinct_numbers,
    explains,
    is_constant_within,
    is_counter,
    is_orderly,
    level_numbers,
)
from enose_trainer.data.names import is_part_number, words
from enose_trainer.data.notes import Notes, card_line, listed, question, sensor_line
from enose_trainer.data.paths.search import SPLIT_FOLDERS
from enose_trainer.data.raw_table import RawTable

ROWS_PER_PART = {"label": 2, "amount": 3, "group": 3, "file": 4}
"""A sensor can be constant within parts that have fewer rows than this on average."""

_GENERIC = re.compile(
    r"var|attr|feat|label|class|conc|pp[mb]|[vxyf]_?\d|(?!ch\d)([chnos]\d*){2,}(?![a-z])|[hno][23]",
    re.IGNORECASE,
)
"""Any column may be called `V3`, and `NH3` may be an amount, so such names do not show a sensor."""

MOST_LONG_VALUES = 2
"""A table in long format has one or two columns of readings."""


@dataclass(frozen=True)
class Evidence:
    """What the judgement of all columns shares.

    Attributes:
        levels: For each column with few different values, the number of each row's value.
        files: The number of each row's table.
        path_labels: The number of the label that each row's path would give.
        named: The columns that a header or the card names like a sensor, such as `mq3`. Few
            values do not make a code of them, unless they are a flag or copy the label.
    """

    where: str
    roles: Roles
    levels: dict[str, Ints]
    files: Ints
    path_labels: Ints
    named: Collection[str]

    def readings_besides(self, name: str) -> list[str]:
        return [n for n in self.roles.having("sensor") if n != name and self.is_everywhere(n)]

    def is_everywhere(self, name: str) -> bool:
        return len(self.roles.columns[name]) == int(self.files[-1]) + 1

    def explains(self, name: str) -> bool:
        others = [self.roles.columns[other] for other in self.readings_besides(name)]
        return explains(self.levels[name], others)

    def repeats(self, name: str) -> bool:
        """Whether the column has several values, and each occurs a few times on average."""
        return 2 <= int(self.levels[name].max()) + 1 <= len(self.files) / 2

    def is_small_code(self, name: str) -> bool:
        return self.repeats(name) and are_small_codes(distinct_numbers(self.roles.columns[name]))


def judge_codes(
    tables: Sequence[RawTable],
    roles: Roles,
    path_labels: Sequence[str],
    may_have_label: bool,
    card: Card,
    where: str,
    notes: Notes,
) -> None:
    """Change the roles of columns that hold codes, or ask about them.

    Parameters:
        path_labels: The label that each table gets if no column is its label.
        may_have_label: False if the card has settled where the labels come from.
    """
    lengths = [len(table.lines) for table in tables]
    doubtful = [n for n in roles.having("sensor", "text", "index") if n not in roles.certain]
    if not doubtful or sum(lengths) < (FEWEST_ROWS if roles.having("label_column") else 4):
        return
    doubtful = [name for name in doubtful if len(roles.columns[name]) == len(tables)]
    found = {name: level_numbers(roles.columns[name]) for name in doubtful}
    names = ["" if label.lower() in SPLIT_FOLDERS else label for label in path_labels]
    named = roles.having("sensor") if tables[0].has_header or card.columns else []
    evidence = Evidence(
        where,
        roles,
        {name: levels for name, levels in found.items() if levels is not None},
        np.repeat(np.arange(len(tables), dtype=np.int32), lengths),
        np.repeat(np.unique(names, return_inverse=True)[1].astype(np.int32), lengths),
        {name for name in named if is_part_number(name) and not _GENERIC.match(name)},
    )
    if not card.channel_column:
        _ask_about_long_format(evidence)
    if may_have_label and not roles.having("label_column"):
        _find_one_hot_label(evidence, notes)
    if may_have_label and not roles.having("label_column"):
        _find_label(evidence, notes)
    if sum(lengths) >= FEWEST_ROWS:
        _leave_out_codes(evidence, notes)


def find_models_label(roles: Roles, labels: Collection[str], notes: Notes) -> None:
    """A column of text that holds only labels of the model is the label, whatever its name."""
    known = {label.casefold() for label in labels} | {""}
    for name in roles.having("text", "index"):
        texts = [column.texts for column in roles.columns[name]]
        cells = {str(cell).casefold() for own in texts for cell in ([None] if own is None else own)}
        if cells <= known and not roles.having("label_column"):
            roles.role[name] = "label_column"
            notes.guess(f"Column {name!r} is the label (card key: label_column).")


def _parts(evidence: Evidence, role: str) -> Ints | None:
    """The number of each row's label, amount or group, or None if no column has that role."""
    names = evidence.roles.having(f"{role}_column")
    if not names or not all(map(evidence.is_everywhere, names)):
        return None
    levels = [level_numbers(evidence.roles.columns[name], len(evidence.files)) for name in names]
    if len(levels) == 1:
        return levels[0]
    parts: Ints = np.unique(np.array(levels), axis=1, return_inverse=True)[1].ravel()
    return parts


def _ask_about_long_format(evidence: Evidence) -> None:
    """In long format, a column runs through the channels, and the readings jump with it."""
    roles, labels = evidence.roles, _parts(evidence, "label")
    stems = [re.sub(r"\d+", "", name) for name in roles.role]
    for name, levels in evidence.levels.items():
        if stems.count(re.sub(r"\d+", "", name)) > 1 and roles.role[name] == "index":
            continue  # Each sensor has such a column of its own, so the table is wide.
        runs, count = np.count_nonzero(np.diff(levels)) + 1, levels.max() + 1
        is_index = roles.role[name] == "index"
        if count < 2 or runs < max(FEWEST_ROWS, 2 * count * (evidence.files[-1] + 1)):
            continue
        if (runs < 0.9 * len(levels) and not is_index) or not comes_in_cycles(levels):
            continue
        if roles.role[name] == "sensor" and not evidence.is_small_code(name):
            continue
        if labels is None:
            fits = is_index or roles.one("time_column") is not None
        else:
            fits = np.count_nonzero(np.diff(labels)) <= runs / count
        is_narrow = len(evidence.readings_besides(name)) <= MOST_LONG_VALUES
        if fits and (is_narrow or runs >= 0.9 * len(levels)) and evidence.explains(name):
            answers = {"it says which channel a row belongs to": card_line("channel_column", name)}
            if labels is None:
                answers["it is the label"] = card_line("label_column", name)
            raise question(
                evidence.where,
                f"Column {name!r} runs through {count} values again and again, and the readings "
                "change with it.",
                answers | {"it is not needed": card_line("ignore", [name])},
            )


def _find_one_hot_label(evidence: Evidence, notes: Notes) -> None:
    """Adjacent columns of 0 and 1 are a label if at most one of them is 1 in each row."""
    roles = evidence.roles
    flags = [
        name
        for name in evidence.levels
        if all(np.isin(c.numbers, (0, 1)).all() for c in roles.columns[name])
    ]
    values = {name: np.concatenate([c.numbers for c in roles.columns[name]]) for name in flags}
    spans = (flags[a:b] for a, b in combinations(range(min(len(flags), 64) + 1), 2) if b - a > 1)
    for names in sorted(spans, key=len, reverse=True):
        total = np.sum([values[name] for name in names], axis=0)
        if total.max() > 1 or sum(values[name].any() for name in names) < 2:
            continue
        if total.min() == 1 and not evidence.path_labels.any():
            roles.role |= dict.fromkeys(names, "label_column")
            notes.guess(f"The columns {listed(names)} mark the label (card key: label_column).")
            return
        if len(names) > 2 or not evidence.path_labels.any():
            raise question(
                evidence.where,
                f"At most one of the columns {listed(names)} is 1 in each row.",
                {
                    "they mark the label": card_line("label_column", names),
                    "they are not needed": card_line("ignore", names),
                },
            )


def _find_label(evidence: Evidence, notes: Notes) -> None:
    """Take a lone column of text as the label. Ask about any other column that could be it."""
    roles = evidence.roles
    candidates = [name for name in evidence.levels if _could_be_label(evidence, name)]
    if not candidates:
        return
    candidates.sort(key=lambda name: ("text", "index", "sensor").index(roles.role[name]))
    name, *others = candidates
    is_narrow = len(evidence.readings_besides(name)) <= 1
    is_alone = not any(roles.role[other] == "text" for other in others)
    is_plain = not roles.having("time_column") and not evidence.path_labels.any()
    if roles.role[name] == "text" and is_alone and is_plain and not is_narrow:
        roles.role[name] = "label_column"
        notes.guess(f"Column {name!r} is the label (card key: label_column).")
        return
    answers = {f"{n!r} is the label": card_line("label_column", n) for n in candidates[:3]}
    if is_narrow:
        answers["it says which channel a row belongs to"] = card_line("channel_column", name)
    if roles.role[name] == "sensor":
        answers[f"{name!r} is a gas sensor"] = sensor_line(name)
    answers["the label comes from the path"] = card_line("ignore", candidates)
    values = listed(dict.fromkeys(roles.columns[name][0].take(slice(1000)).cells()), 4)
    doubt = f"No column is called `label`, and column {name!r} may be the label: it holds {values}."
    raise question(evidence.where, doubt, answers)


def _could_be_label(evidence: Evidence, name: str) -> bool:
    roles, levels = evidence.roles, evidence.levels[name]
    role, is_timed = roles.role[name], bool(roles.having("time_column"))
    is_code = role != "sensor" or (len(levels) >= FEWEST_ROWS and evidence.is_small_code(name))
    if not is_code or not evidence.repeats(name) or name in evidence.named:
        return False
    if evidence.path_labels.any():
        # The paths give labels already. Only text, or the code of a table, can overrule them.
        is_per_file = is_constant_within(levels, evidence.files)
        paths = evidence.path_labels.max() + 1
        is_repeat = paths == evidence.files[-1] + 1 and paths > levels.max() + 1
        if role == "index" or (is_per_file and not is_repeat):
            return False
        if role == "sensor" and (is_timed or is_counter(roles.columns[name])):
            return False
    is_text = roles.columns[name][0].texts is not None
    if role == "index" and is_text and len(evidence.readings_besides(name)) == 1:
        return evidence.explains(name)  # It may name the channel of each block of rows.
    if role == "index":
        is_id = (
            is_timed or roles.having("amount_column") or is_constant_within(levels, evidence.files)
        )
        return not is_id and evidence.explains(name)
    if role == "sensor" and is_timed:
        return evidence.explains(name)
    return is_orderly(levels) or evidence.explains(name)


def _leave_out_codes(evidence: Evidence, notes: Notes) -> None:
    roles = evidence.roles
    parts = {role: _parts(evidence, role) for role in ("label", "amount", "group")}
    if parts["label"] is None:
        parts["label"] = evidence.path_labels
    parts["file"] = evidence.files
    names = [name for name in roles.having("sensor") if name in evidence.levels]
    found = {name: role for name in names if (role := _kind_of_code(evidence, name, parts))}
    if not set(roles.having("sensor")) - found.keys():
        return  # Nothing else could be a sensor.
    roles.role |= found
    if not roles.having("amount_column"):
        _ask_about_amounts(evidence, [name for name in names if name not in found])
    for name in (name for name in names if name not in found and evidence.repeats(name)):
        if name not in evidence.named:
            _ask_if_it_gives_the_label(evidence, name, parts["label"])
        if evidence.is_small_code(name):
            notes.warn(
                f"Column {name!r} is read as a gas sensor, although it holds only a few whole "
                f"numbers. If it is not one, add {card_line('ignore', [name])} to a card."
            )


def _ask_about_amounts(evidence: Evidence, names: list[str]) -> None:
    """Concentrations that someone has set are round numbers, and a sensor's readings are not."""
    in_ppm = (n for n in names if {"ppm", "ppb"} & set(words(n)) and n not in evidence.named)
    values = {name: distinct_numbers(evidence.roles.columns[name]) for name in in_ppm}
    amounts = [name for name, own in values.items() if len(own) > 2 and not (own % 5).any()]
    if 0 < len(amounts) < len(evidence.roles.having("sensor")):
        raise question(
            evidence.where,
            f"The concentrations in {listed(map(repr, amounts))} are all round numbers.",
            {
                "they are amounts": card_line("amount_column", amounts),
                "they are readings": card_line("sensors", {name: [name] for name in amounts}),
                "they are not needed": card_line("ignore", amounts),
            },
        )


def _ask_if_it_gives_the_label(evidence: Evidence, name: str, labels: Ints | None) -> None:
    """A bottle's number, or a reference value from a laboratory, is finer than the label."""
    levels, values = evidence.levels[name], distinct_numbers(evidence.roles.columns[name])
    if labels is None or not labels.any() or len(values) < 2 or 3 * len(values) > len(levels):
        return
    is_held = np.count_nonzero(np.diff(levels)) < min(2 * len(values), len(levels) / FEWEST_ROWS)
    is_code = is_held or are_small_codes(values) or are_settings(values)
    if is_code and is_constant_within(labels, levels):
        raise question(
            evidence.where,
            f"Column {name!r} holds only {len(values)} values, and each belongs to one label.",
            {
                "it numbers bottles, days or the like": card_line("group_column", name),
                "it is an amount": card_line("amount_column", name),
                "it is a gas sensor": sensor_line(name),
                "it is not needed": card_line("ignore", [name]),
            },
        )


def _kind_of_code(evidence: Evidence, name: str, parts: dict[str, Ints | None]) -> str | None:
    """The key in `LEFT_OUT` that describes a column, or None if it may be a sensor."""
    levels, values = evidence.levels[name], distinct_numbers(evidence.roles.columns[name])
    is_named = name in evidence.named
    if len(values) < 2:
        # A sensor that is dead or saturated stays, so that the health check reports it.
        is_whole = len(values) == 1 and values[0] % 1 == 0 and values[0] not in ADC_LIMITS
        return "constant" if is_whole and not is_part_number(name) else None
    for role, numbers in parts.items():
        rows = FEWEST_ROWS if is_named and not are_small_codes(values) else ROWS_PER_PART[role]
        is_enough = numbers is not None and len(levels) >= rows * (numbers.max() + 1)
        if numbers is not None and is_enough and is_constant_within(levels, numbers):
            return f"per {role}"
    is_on_or_off = len(values) == 2 and values[0] == 0 and len(levels) >= 2 * FEWEST_ROWS
    if not evidence.repeats(name) or (is_named and not is_on_or_off):
        return None
    is_code = are_small_codes(values) or are_settings(values)
    is_switched = is_code and (len(values) == 2 or is_orderly(levels))
    return "code" if is_switched or is_counter(evidence.roles.columns[name]) else None
