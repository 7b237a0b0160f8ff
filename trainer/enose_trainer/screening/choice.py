"""Choosing one set from a front: small, accurate, and still able to reject unknown odours.

The search's own score cannot make this choice, because it goes on rising when sensors that fit
only noise are added. The choice uses searches on parts of the data, tested on the other parts.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median_low

import numpy as np

from enose_trainer.screening.folds import Sensors
from enose_trainer.screening.fronts import Limits
from enose_trainer.screening.results import SensorSet
from enose_trainer.screening.searches import Found, Front


@dataclass(frozen=True)
class Tolerance:
    """How much the choice may give up to save a sensor.

    Attributes:
        errors: The most accuracy or R², in standard errors.
        unknown_loss: The most of the share of unknown odours that is rejected.
    """

    errors: float
    unknown_loss: float


@dataclass(frozen=True)
class Choice:
    """The `chosen` set, and the fronts that it was chosen from.

    `by_score` is the set that would have been chosen without looking at unknown odours, and
    `alone` is the one that would have been chosen without looking at the folds' own choices.
    """

    chosen: SensorSet
    by_score: SensorSet
    alone: SensorSet
    front: tuple[SensorSet, ...]
    cost_front: tuple[SensorSet, ...]


def choose(
    found: Found,
    folds: Sequence[Found],
    limits: Limits,
    tolerance: Tolerance,
    losses: Callable[[tuple[str, ...]], Iterable[float]],
    fold_choices: Sequence[SensorSet] = (),
) -> Choice:
    """Choose the smallest set, or the cheapest, that is within `tolerance` of the best.

    Args:
        found: The search on some rows.
        folds: Searches on parts of those rows, each tested on the remaining rows.
        limits: What the user allows.
        tolerance: How much may be given up.
        losses: Gives how much less of the unknown odours a set rejects than all sensors do.
        fold_choices: The sets whose held-out score will be quoted for the chosen set. A smaller or
            cheaper set than is usual among them has not earned that score, so it is passed over.
    """
    front = _points(found.by_size, [(f.by_size, f.tested) for f in folds], len, limits)
    cost_front = _points(found.by_cost, [(f.by_cost, f.tested) for f in folds], limits.cost, limits)
    allowed = [point for point in front if len(point.sensors) >= limits.least]
    points = cost_front or allowed
    best = max(point.held_out for point in points)
    # The cost front ends where the score stops rising, so the larger sets are candidates too.
    dearer = [p for p in allowed if cost_front and (p.cost or 0) > (cost_front[-1].cost or 0)]
    candidates = [*points, *sorted(dearer, key=lambda point: point.cost or 0)]
    accurate = [p for p in candidates if p.held_out >= best - tolerance.errors * p.error]
    usual = median_low([_price(point) for point in fold_choices] or [0])
    earned = [point for point in accurate if _price(point) >= usual] or accurate[-1:]
    chosen, alone = (_first_that_rejects(own, tolerance, losses) for own in (earned, accurate))
    return Choice(chosen, accurate[0], alone, tuple(front), tuple(cost_front))


def _price(point: SensorSet) -> float:
    return len(point.sensors) if point.cost is None else point.cost


def _first_that_rejects(
    points: Sequence[SensorSet],
    tolerance: Tolerance,
    losses: Callable[[tuple[str, ...]], Iterable[float]],
) -> SensorSet:
    def first_within(most: float) -> SensorSet | None:
        return next((p for p in points if all(loss <= most for loss in losses(p.sensors))), None)

    chosen = first_within(tolerance.unknown_loss)
    if chosen is None:  # Even the best of them loses much, so they are compared with that one.
        least = min(max(losses(point.sensors)) for point in points)
        chosen = first_within(least + tolerance.unknown_loss)
    return chosen or points[0]


def _points(
    front: Front,
    folds: Sequence[tuple[Front, Front]],
    measure: Callable[[Sensors], float],
    limits: Limits,
) -> list[SensorSet]:
    """Give each set of `front` a held-out score.

    Each fold contributes the test score of its own best set whose `measure` is no larger.
    """
    if not front:
        return []
    scores = [
        [tested[[s for s in sets if measure(s) <= limit][-1]] for sets, tested in folds]
        for limit in map(measure, front)
    ]
    means = np.array([[score.mean for score in row] for row in scores])
    weights = np.array([score.rows for score in scores[0]]) / sum(s.rows for s in scores[0])
    # Rounding makes equal counts of right answers tie, whatever the order of the sum.
    held_out = (means @ weights).round(12)
    best = held_out.argmax()
    # A hard fold is hard for every set, so the error is that of the gaps between sets. It is at
    # least the sampling error of the best set, so that a few lucky rows cannot add a sensor.
    gaps = means - means[best]
    variance = (gaps - (gaps @ weights)[:, None]) ** 2 @ weights / max(len(folds) - 1, 1)
    sampling = np.linalg.norm(weights * [score.error for score in scores[best]])
    return [
        SensorSet(
            tuple(limits.names[sensor] for sensor in sorted(sensors)),
            score.mean,
            error=float(max(np.sqrt(variance[place]), sampling)),
            held_out=float(held_out[place]),
            cost=limits.cost(sensors) if limits.costs else None,
        )
        for place, (sensors, score) in enumerate(front.items())
    ]
