"""Dividing windows into folds, so that related windows are never on both sides of a split."""

import logging
import re
import warnings
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from enose_trainer.common.arrays import Ints
from enose_trainer.data.dataset import Dataset, Sample
from enose_trainer.errors import EnoseError
from enose_trainer.features.table import FeatureTable
from enose_trainer.stats.near_copies import Runs, measure_runs
from enose_trainer.stats.order import numbered

log = logging.getLogger("enose")

FOLDS = 5
STRETCHES = 4
STRETCHES_OF_AMOUNTS = 10  # With only four, a model would have to guess far outside its range.
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

Unit: TypeAlias = Literal[
    "groups", "files", "recordings", "runs", "rows", "stretches of recordings"
]


@dataclass(frozen=True, eq=False)
class Split:
    """A division of some rows of a feature table into folds.

    Attributes:
        rows: The rows that are divided.
        fold: The fold of each of them.
        unit: What was kept whole.
        forward: If True, each fold is tested after training on the folds with lower numbers
            only. The first fold is then never tested.
    """

    rows: Ints
    fold: Ints
    unit: Unit
    forward: bool = False

    @property
    def grouped(self) -> bool:
        return self.unit == "groups"

    @property
    def pairs(self) -> list[tuple[Ints, Ints]]:
        """The rows to train on and the rows to test on, for each fold that is tested."""
        rows, fold, numbers = self.rows, self.fold, np.unique(self.fold)
        if self.forward:
            return [(rows[fold < number], rows[fold == number]) for number in numbers[1:]]
        return [(rows[fold != number], rows[fold == number]) for number in numbers]

    def only(self, rows: Ints) -> "Split":
        """The same folds, with no other rows than `rows`."""
        kept = np.isin(self.rows, rows)
        return replace(self, rows=self.rows[kept], fold=self.fold[kept])

    def __str__(self) -> str:
        count = len(set(self.fold))
        if self.forward:
            return f"{count - 1} of {count} groups, each after training on the earlier ones"
        whole = "" if self.unit == "stretches of recordings" else "whole "
        return f"{count} folds of {whole}{self.unit}"


def outer_split(table: FeatureTable, seed: int, how: str = "auto") -> Split:
    """The split that the reported figures come from.

    Args:
        table: The windows to divide.
        seed: The seed for dealing them out.
        how: `groups` puts whole groups into up to five folds. `auto` does the same if there are
            two or more groups, and otherwise follows `split_rows`. `each-group` gives every group
            its own fold. `forward` does too, and trains only on earlier groups.

    Raises:
        EnoseError: If the data is too small, or lacks the groups that `how` needs.
    """
    dataset = table.dataset
    groups = [dataset.samples[index].group for index in table.sample]
    _check_groups(dataset, len(set(groups) - {None}), how)
    if how in ("each-group", "forward"):
        names = groups_in_order(dataset) if how == "forward" else dataset.groups
        place = {name: number for number, name in enumerate(names)}
        fold = np.array([place[name or ""] for name in groups])
        split = Split(table.rows, fold, "groups", forward=how == "forward")
    else:
        split = split_rows(table, table.rows, seed)
    needed = 2 * max(2, len(table.labels))
    if len(table.rows) < needed or len(set(split.fold)) < 2:
        found = len(set(_recordings(table, table.rows)))
        raise EnoseError(
            f"{dataset.source}: has too few different samples to hold any out. Training needs "
            f"at least {needed}, with two of each label, and found {found}"
        )
    return split


def inner_split(table: FeatureTable, outer: Split, rows: Ints, seed: int) -> Split:
    """Split the training `rows` of one outer fold again, to choose and tune the model.

    The outer folds are used again where possible. Leaving out folds j and k is then the same fit
    for both of them, and it is done only once. A forward split stays a forward split.
    """
    inner = outer.only(rows)
    folds = len(set(inner.fold))
    if folds > 1 and (folds <= FOLDS or outer.forward):
        return inner
    return split_rows(table, rows, seed)


def split_rows(table: FeatureTable, rows: Ints, seed: int) -> Split:
    """Split `rows` by the largest unit that leaves every label on both sides.

    The units are, from the largest: groups, logs that hold several runs, runs of near copies,
    and single recordings or table rows. A label with only one run is cut into stretches.
    """
    samples = [table.dataset.samples[index] for index in table.sample[rows]]
    classes = table.classes[rows]
    if len({sample.group for sample in samples} - {None}) > 1:
        groups = np.unique([sample.group or "" for sample in samples], return_inverse=True)[1]
        return Split(rows, _group_folds(groups, classes, seed), "groups")
    runs = runs_of(table, rows)
    unit: Unit = "rows" if table.dataset.shape == "table" else "recordings"
    blocks = _recordings(table, rows)
    files = _files(samples, blocks)
    if runs.near_copies:
        blocks, unit = runs.run.copy(), "runs"
    members_of = [np.flatnonzero(classes == number) for number in np.unique(classes)]
    are_logs = unit != "rows" and len(set(files)) < len(set(blocks))
    if are_logs and all(len(set(files[members])) > 1 for members in members_of):
        return Split(rows, _group_folds(files, classes, seed), "files")
    recordings = table.dataset.recordings[table.sample[rows]]
    for members in members_of:
        time = np.unique(runs.order.time[members], return_inverse=True)[1]
        is_alone = len(set(runs.independent[members])) == 1 or len(set(recordings[members])) == 1
        if is_alone and time.any():
            count = STRETCHES if table.labels else STRETCHES_OF_AMOUNTS
            blocks[members] = blocks.max() + 1 + time * count // (time.max() + 1)
            unit = "stretches of recordings"
    amounts = np.zeros(len(rows)) if table.amount_values is None else table.amount_values[rows, 0]
    _, first, block = np.unique(blocks, return_index=True, return_inverse=True)
    chance = np.random.default_rng(seed).random(len(first))
    # The blocks are dealt out in the order of class and amount, which spreads both evenly.
    place = np.lexsort((chance, amounts[first], classes[first])).argsort()
    return Split(rows, (place % FOLDS)[block], unit)


def runs_of(table: FeatureTable, rows: Ints) -> Runs:
    """The order and the runs of some `rows` of a feature table."""
    features = table.frontend.responses(table.levels[rows])
    return measure_runs(table.dataset, table.sample[rows], features)


def groups_in_order(dataset: Dataset) -> list[str]:
    """The groups from the earliest to the latest.

    A clock or a date decides. Without one the order is a guess, which is logged: it comes from
    names that are weekdays or hold numbers, and otherwise from the order of the input.
    """
    names = list(dataset.groups)
    times = defaultdict(list)
    for sample in dataset.samples:
        times[sample.group].append(sample.clock_s)
    if dataset.clock in ("column", "path date"):
        return sorted(names, key=lambda name: np.median(np.array(times[name], dtype=float)))
    if all(name.casefold() in WEEKDAYS for name in names):
        names.sort(key=lambda name: WEEKDAYS.index(name.casefold()))
    elif all(re.search(r"\d", name) for name in names):
        numbers = {name: [int(part) for part in re.findall(r"\d+", name)] for name in names}
        if all(re.fullmatch(r"\d\d?\D\d\d?\D\d{4}", name) for name in names):  # The year is last.
            month_first = any(parts[1] > 12 for parts in numbers.values())
            numbers = {
                k: [c, a, b] if month_first else [c, b, a] for k, (a, b, c) in numbers.items()
            }
        names.sort(key=numbers.__getitem__)
    log.warning(
        "%s: no clock or date gives the order of the groups, so --split forward takes it to be "
        "%s. If that is wrong, number the groups from the earliest to the latest.",
        dataset.source,
        ", ".join(names),
    )
    return names


def _check_groups(dataset: Dataset, count: int, how: str) -> None:
    if count < 2 and how != "auto":
        raise EnoseError(
            f"{dataset.source}: --split {how} needs two or more groups, and the data has {count}. "
            "Give each day or batch its own group, with a group column or name_pattern in a card"
        )
    for sample in dataset.samples if len(dataset.groups) > 1 else ():
        if sample.group is None:
            raise EnoseError(
                f"{sample.source}: has no group, so it may belong to one that is held out; "
                "give every sample a group, or name those to keep with --groups"
            )


def _recordings(table: FeatureTable, rows: Ints) -> Ints:
    """A number for each window's recording. Exact copies of a recording share it."""
    recordings = table.dataset.recordings[table.sample[rows]]
    _, first, recording = np.unique(recordings, return_index=True, return_inverse=True)
    return numbered(table.levels[rows[first]].reshape(len(first), -1))[recording]


def _files(samples: list[Sample], recordings: Ints) -> Ints:
    """A number from 0 for each window's file. Files that start with the same recording share it."""
    opening: dict[str, int] = {}
    openings = [opening.setdefault(s.file, r) for s, r in zip(samples, recordings, strict=True)]
    return np.unique(openings, return_inverse=True)[1]


def _group_folds(groups: Ints, classes: Ints, seed: int) -> Ints:
    count = min(FOLDS, int(np.bincount(classes).max()))
    if groups.max() < FOLDS or count < 2:
        return groups % FOLDS
    fold = np.zeros_like(groups)
    with warnings.catch_warnings(action="ignore"):  # A rare class is reported elsewhere.
        folds = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        for number, (_, test) in enumerate(folds.split(groups, classes, groups)):
            fold[test] = number
    return fold
