"""The levels that count as normal, so that a model can notice that its sensors have drifted."""

import re
from collections.abc import Sequence

import numpy as np

from enose_trainer.common.arrays import Floats
from enose_trainer.features.frontend import FrontEnd

MARGIN = 0.25  # This share of the span of the training levels is added on each side.
LEAST_MARGIN = 0.1  # On the log scale, this is about 10% of the reading.

# A label stands for clean air if it consists of these words only.
_CLEAN_WORDS = frozenset(
    {"air", "ambient", "background", "baseline", "blank", "clean", "empty", "none", "nothing"}
    | {"aire", "ar", "aria", "luft", "udara", "空气", "空氣", "空気", "воздух"}
)
_CLEAN_PHRASES = frozenset({"cleanair", "freshair", "nogas", "noodor", "noodour", "nosmell"})
_QUALIFIERS = frozenset({"fresh", "normal", "plain", "pure", "room", "zero", "indoor", "lab"})


def is_clean_air(label: str) -> bool:
    """Whether `label` is one of the usual names of clean air.

    >>> [is_clean_air(label) for label in ("Fresh_Air", "air freshener", "fresh")]
    [True, False, False]
    """
    words = re.findall(r"[^\W_]+", label.casefold())
    telling = set(words) - _QUALIFIERS
    return "".join(words) in _CLEAN_PHRASES or (bool(telling) and telling <= _CLEAN_WORDS)


def clean_label(labels: Sequence[str]) -> str | None:
    """The first of `labels` that names clean air, or None."""
    return next(filter(is_clean_air, labels), None)


def baseline_range(frontend: FrontEnd, levels: Floats) -> Floats | None:
    """The span [channels, 2] of the first step of `levels`, with a margin. A table has none."""
    return None if frontend.timing.shape == "table" else _span(levels[:, 0])


def clean_air_levels(frontend: FrontEnd, levels: Floats) -> Floats | None:
    """The lowest, usual and highest level [channels, 3], from the `levels` of clean-air clips."""
    if frontend.timing.shape != "clips" or not len(levels):
        return None
    means = levels[:, : frontend.timing.segments].mean(axis=1)
    low, high = _span(means).T
    return np.column_stack([low, np.median(means, axis=0), high])


def _span(levels: Floats) -> Floats:
    low, high = levels.min(axis=0), levels.max(axis=0)
    margin = np.maximum(MARGIN * (high - low), LEAST_MARGIN)
    return np.column_stack([low - margin, high + margin])
