"""Sorting samples into named classes, so that a chart can give each class a colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.data.dataset import Amount

MOST_AMOUNT_CLASSES = 8
MOST_DRAWN = 20

Basis: TypeAlias = Literal["label", "amount", "cluster", "group"]


@dataclass(frozen=True, eq=False)
class Sorting:
    """Samples or windows, sorted by `basis`. Each of `numbers` is an index into `names`.

    `amount_name` says which amount of a mixture they are sorted by.
    """

    basis: Basis
    names: tuple[str, ...]
    numbers: Ints
    amount_name: str = ""

    @property
    def title(self) -> str:
        """What the samples are sorted by, for a caption."""
        return self.amount_name or self.basis

    @property
    def drawn(self) -> list[int]:
        """The classes that get a colour: all of them, or the `MOST_DRAWN` most common."""
        return sorted(np.argsort(-np.bincount(self.numbers), kind="stable")[:MOST_DRAWN].tolist())


def sort_by(basis: Basis, values: Sequence[str | None], order: Sequence[str]) -> Sorting:
    """One class for each of `values`, in the given `order`, and a last class for None."""
    present = set(values)
    kept = [value for value in (*order, None) if value in present]
    number = {value: index for index, value in enumerate(kept)}
    names = tuple(f"(no {basis})" if value is None else value for value in kept)
    return Sorting(basis, names, np.array([number[value] for value in values]))


def sort_by_amount(values: Floats, amount: Amount, *, in_mixture: bool) -> Sorting:
    """One class for each value or, if there are many values, for each range of them."""
    distinct = np.unique(values[~np.isnan(values)])
    name = amount.name if in_mixture else ""
    names: dict[float, str] = {}
    for run in filter(len, np.array_split(distinct, MOST_AMOUNT_CLASSES)):
        span = f"{run[0]:g}" if len(run) == 1 else f"{run[0]:g} to {run[-1]:g}"
        names |= dict.fromkeys(run, f"{name} {span} {amount.unit}".strip())
    order = list(dict.fromkeys(names.values()))
    sorting = sort_by("amount", [names.get(value) for value in values], order)
    return Sorting("amount", sorting.names, sorting.numbers, name)
