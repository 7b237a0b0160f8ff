"""Choosing one point of a front, by how searches under the same limit did on held-out folds.

The search's own score cannot choose: it goes on rising as sensors are added that fit only noise.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from enose_trainer.screening.folds import Sensors
from enose_trainer.screening.fronts import Limits
from enose_trainer.screening.results import SensorSet
from enose_trainer.screening.searches import Found, Front


@dataclass(frozen=True)
class Choice:
    """The chosen `sensors`, and the fronts that they were chosen from."""

    sensors: tuple[str, ...]
    front: tuple[SensorSet, ...]
    cost_front: tuple[SensorSet, ...]


def choose(found: Found, folds: Sequence[Found], limits: Limits, errors: float) -> Choice:
    """The smallest set, or the cheapest, within that many standard `errors` of the best.

    `folds` are searches on parts of the rows that gave `found`, each tested on the rest.
    """
    front = _points(found.by_size, [(f.by_size, f.tested) for f in folds], len, limits)
    cost_front = _points(found.by_cost, [(f.by_cost, f.tested) for f in folds], limits.cost, limits)
    points = cost_front or front
    best = max(point.held_out for point in points)
    sensors = next(p.sensors for p in points if p.held_out >= best - errors * p.error)

    def marked(points: list[SensorSet]) -> tuple[SensorSet, ...]:
        return tuple(replace(point, chosen=point.sensors == sensors) for point in points)

    return Choice(sensors, marked(front), marked(cost_front))


def _points(
    front: Front,
    folds: Sequence[tuple[Front, Front]],
    measure: Callable[[Sensors], float],
    limits: Limits,
) -> list[SensorSet]:
    """Give each set the test scores of the last set within its `measure` on each fold's front."""
    if not front:
        return []
    scores = [
        [tested[[s for s in sets if measure(s) <= limit][-1]] for sets, tested in folds]
        for limit in map(measure, front)
    ]
    means = np.array([[score.mean for score in row] for row in scores])
    weights = np.array([score.rows for score in scores[0]]) / sum(s.rows for s in scores[0])
    # Rounded, so that equal counts of right answers tie whatever the order of summing.
    held_out = (means @ weights).round(12)
    best = held_out.argmax()
    # A hard fold is hard for every set, so the error is that of the gaps between sets. It is never
    # less than the sampling error of the best, lest a few lucky rows pay for another sensor.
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
