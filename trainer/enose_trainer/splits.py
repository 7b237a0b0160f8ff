"""Dividing windows into folds, so that nothing related sits on both sides."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from enose_trainer.arrays import Ints
from enose_trainer.errors import EnoseError
from enose_trainer.study import Study

FOLDS = 5
STRETCHES = 4


@dataclass(frozen=True, eq=False)
class Split:
    """The `fold` of each of `rows`, and the `unit` that was kept whole."""

    rows: Ints
    fold: Ints
    unit: Literal["groups", "recordings", "rows", "stretches of recordings"]

    @property
    def grouped(self) -> bool:
        return self.unit == "groups"

    @property
    def pairs(self) -> list[tuple[Ints, Ints]]:
        """The rows to train on and to test on, for each fold."""
        return [(self.rows[self.fold != k], self.rows[self.fold == k]) for k in set(self.fold)]

    def __str__(self) -> str:
        return f"{len(set(self.fold))} folds of whole {self.unit}"


def split_rows(study: Study, rows: Ints, seed: int) -> Split:
    """Split `rows` by group if they hold two or more, and otherwise by recording or table row."""
    samples = [study.dataset.samples[index] for index in study.sample[rows]]
    classes = study.classes[rows]
    names, groups = np.unique([sample.group or "" for sample in samples], return_inverse=True)
    if len(names) > 1:
        return Split(rows, _group_folds(groups, classes, seed), "groups")
    blocks = _recordings(study, rows)
    unit: Literal["recordings", "rows", "stretches of recordings"]
    unit = "rows" if study.dataset.shape == "table" else "recordings"
    for number in np.unique(classes):
        members = np.flatnonzero(classes == number)
        windows_of_one = len(set(study.sample[rows[members]])) == 1 and len(members) > 1
        if windows_of_one:
            stretch = np.arange(len(members)) * STRETCHES // len(members)
            blocks[members] = blocks.max() + 1 + stretch
            unit = "stretches of recordings"
    amounts = np.zeros(len(rows)) if study.amounts is None else study.amounts[rows]
    _, first, block = np.unique(blocks, return_index=True, return_inverse=True)
    chance = np.random.default_rng(seed).random(len(first))
    # Dealing the blocks out in order of class and amount spreads both evenly.
    place = np.lexsort((chance, amounts[first], classes[first])).argsort()
    return Split(rows, (place % FOLDS)[block], unit)


def inner_split(study: Study, outer: Split, rows: Ints, seed: int) -> Split:
    """Split one fold's training `rows` again, along the outer folds where enough are left.

    Leaving out folds j and k is then the same fit for either of them, and need be done only once.
    """
    fold = outer.fold[np.isin(outer.rows, rows)]
    return Split(rows, fold, outer.unit) if len(set(fold)) > 1 else split_rows(study, rows, seed)


def outer_split(study: Study, seed: int) -> Split:
    """The split that the reported figures come from; refuses data too small to hold any out."""
    split = split_rows(study, study.rows, seed)
    needed = 2 * max(2, len(study.labels))
    if len(study.rows) < needed or len(set(split.fold)) < 2:
        raise EnoseError(
            f"{study.dataset.source}: too few different samples to hold any out; "
            f"training needs at least {needed}, two of each label"
        )
    return split


def _recordings(study: Study, rows: Ints) -> Ints:
    """A number for each window's recording, shared by exact copies of it."""
    _, first, recording = np.unique(study.sample[rows], return_index=True, return_inverse=True)
    openings = study.levels[rows[first]].reshape(len(first), -1)
    copies: Ints = np.unique(openings, axis=0, return_inverse=True)[1][recording]
    # Number them by position, not by value, so that the folds do not depend on the readings.
    numbered: Ints = np.unique(copies, return_index=True)[1][copies]
    return numbered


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
