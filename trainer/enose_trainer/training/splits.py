"""Dividing windows into folds, so that nothing related sits on both sides."""

import warnings
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from enose_trainer.common.arrays import Ints
from enose_trainer.data.dataset import Sample
from enose_trainer.errors import EnoseError
from enose_trainer.features.table import FeatureTable

FOLDS = 5
STRETCHES = 4

Unit: TypeAlias = Literal["groups", "files", "recordings", "rows", "stretches of recordings"]


@dataclass(frozen=True, eq=False)
class Split:
    """The `fold` of each of `rows`, and the `unit` that was kept whole."""

    rows: Ints
    fold: Ints
    unit: Unit

    @property
    def grouped(self) -> bool:
        return self.unit == "groups"

    @property
    def pairs(self) -> list[tuple[Ints, Ints]]:
        """The rows to train on and to test on, for each fold."""
        return [(self.rows[self.fold != k], self.rows[self.fold == k]) for k in set(self.fold)]

    def __str__(self) -> str:
        return f"{len(set(self.fold))} folds of whole {self.unit}"


def split_rows(table: FeatureTable, rows: Ints, seed: int) -> Split:
    """Split `rows` by group if they hold two or more, and otherwise by the largest unit there is.

    That is the file if logs of several runs give every class in two or more, and else the
    recording or table row.
    """
    samples = [table.dataset.samples[index] for index in table.sample[rows]]
    classes = table.classes[rows]
    if len({sample.group for sample in samples} - {None}) > 1:
        groups = np.unique([sample.group or "" for sample in samples], return_inverse=True)[1]
        return Split(rows, _group_folds(groups, classes, seed), "groups")
    blocks = _recordings(table, rows)
    unit: Unit = "rows" if table.dataset.shape == "table" else "recordings"
    members_of = [np.flatnonzero(classes == number) for number in np.unique(classes)]
    files = _files(samples, blocks)
    are_logs = unit == "recordings" and len(set(files)) < len(set(blocks))
    if are_logs and all(len(set(files[members])) > 1 for members in members_of):
        return Split(rows, _group_folds(files, classes, seed), "files")
    recordings = table.dataset.recordings[table.sample[rows]]
    for members in members_of:
        stretch = _stretches(table.sample[rows[members]])
        if len(set(recordings[members])) == 1 and stretch.any():
            blocks[members] = blocks.max() + 1 + stretch
            unit = "stretches of recordings"
    amounts = np.zeros(len(rows)) if table.amounts is None else table.amounts[rows]
    _, first, block = np.unique(blocks, return_index=True, return_inverse=True)
    chance = np.random.default_rng(seed).random(len(first))
    # Dealing the blocks out in order of class and amount spreads both evenly.
    place = np.lexsort((chance, amounts[first], classes[first])).argsort()
    return Split(rows, (place % FOLDS)[block], unit)


def inner_split(table: FeatureTable, outer: Split, rows: Ints, seed: int) -> Split:
    """Split one fold's training `rows` again, along the outer folds where enough are left.

    Leaving out folds j and k is then the same fit for either of them, and need be done only once.
    """
    fold = outer.fold[np.isin(outer.rows, rows)]
    return Split(rows, fold, outer.unit) if len(set(fold)) > 1 else split_rows(table, rows, seed)


def outer_split(table: FeatureTable, seed: int) -> Split:
    """The split that the reported figures come from; refuses data too small to hold any out."""
    if len(table.dataset.groups) > 1:
        for sample in table.dataset.samples:
            if sample.group is None:
                raise EnoseError(
                    f"{sample.source}: has no group, so it may belong to one that is held out; "
                    "give every sample a group, or name those to keep with --groups"
                )
    split = split_rows(table, table.rows, seed)
    needed = 2 * max(2, len(table.labels))
    if len(table.rows) < needed or len(set(split.fold)) < 2:
        found = len(set(_recordings(table, table.rows)))
        raise EnoseError(
            f"{table.dataset.source}: too few different samples to hold any out; training needs "
            f"at least {needed}, two of each label, and found {found}"
        )
    return split


def _recordings(table: FeatureTable, rows: Ints) -> Ints:
    """A number for each window's recording, shared by exact copies of it."""
    recordings = table.dataset.recordings[table.sample[rows]]
    _, first, recording = np.unique(recordings, return_index=True, return_inverse=True)
    openings = table.levels[rows[first]].reshape(len(first), -1)
    copies: Ints = np.unique(openings, axis=0, return_inverse=True)[1][recording]
    # Number them by position, not by value, so that the folds do not depend on the readings.
    numbered: Ints = np.unique(copies, return_index=True)[1][copies]
    return numbered


def _files(samples: list[Sample], recordings: Ints) -> Ints:
    """A number from 0 for each window's file, shared by files that open with the same recording."""
    opening: dict[str, int] = {}
    openings = [opening.setdefault(s.file, r) for s, r in zip(samples, recordings, strict=True)]
    return np.unique(openings, return_inverse=True)[1]


def _stretches(sample: Ints) -> Ints:
    """Which stretch of its own sample each window lies in."""
    _, first, own, count = np.unique(
        sample, return_index=True, return_inverse=True, return_counts=True
    )
    return (np.arange(len(sample)) - first[own]) * STRETCHES // count[own]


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
