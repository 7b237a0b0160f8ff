"""How each sensor answers each class: response curves, radar profiles and loadings."""

from dataclasses import dataclass

import numpy as np

from enose_trainer.common.arrays import Floats
from enose_trainer.features.windows import cut_windows
from enose_trainer.report.survey import Sorting, Survey

MOST_CURVES = 12
MOST_SPOKES = 16
MOST_STEPS = 60


@dataclass(frozen=True, eq=False)
class Curves:
    """`quartiles` [panels, drawn classes, 3, steps] over `x` [steps], for `names` of `total`.

    A panel is a channel over time or, in a table, a sensor over its features.
    """

    names: list[str]
    total: int
    x: Floats
    quartiles: Floats


@dataclass(frozen=True, eq=False)
class Profiles:
    """For the spokes `names` of `total`: `quartiles` [drawn classes, 3, spokes] of the response's
    strength, and its correlation with the first two principal components, `loadings` [spokes, 2].
    """

    names: list[str]
    total: int
    quartiles: Floats
    loadings: Floats


def response_curves(survey: Survey) -> Curves | None:
    """The curves that differ most between classes; None if a sample is one value per sensor."""
    dataset, frontend = survey.dataset, survey.table.frontend
    timing = frontend.timing
    if timing.rate_hz is None:
        columns = _columns_by_sensor(survey)
        names, steps = list(columns), min(map(len, columns.values()))
        values = survey.features[:, 0, [found[:steps] for found in columns.values()]]
        x = np.arange(1.0, steps + 1)
    else:
        names = [channel.name for channel in frontend.channels]
        levels = frontend.transform(cut_windows(dataset, frontend.channels, timing).readings)
        if timing.baseline_readings:
            levels -= survey.table.levels[:, :1]
        else:
            levels = (levels - levels.mean(axis=(0, 1))) / np.maximum(levels.std(axis=(0, 1)), 1e-9)
        steps = min(timing.readings, MOST_STEPS)
        kept = np.linspace(0, timing.readings - 1, steps).round().astype(int)
        values = levels[:, kept].transpose(0, 2, 1)
        x = (kept - timing.baseline_readings) / timing.rate_hz
    if steps < 2:
        return None
    shown = _most_telling(values, survey.classes, MOST_CURVES)
    quartiles = _quartiles(values[:, shown], survey.classes).transpose(2, 0, 1, 3)
    return Curves([names[panel] for panel in shown], len(names), x, quartiles)


def sensor_profiles(survey: Survey) -> Profiles:
    """One spoke for each sensor, or for each channel where there are under three sensors."""
    frontend = survey.table.frontend
    columns = _columns_by_sensor(survey)
    if len(columns) < 3:
        columns = {channel.name: [column] for column, channel in enumerate(frontend.channels)}
    # A resistance falls where a voltage rises; this sign makes "stronger" point outwards for both.
    usual = frontend.responses(survey.table.levels).mean(axis=0).reshape(survey.features.shape[1:])
    aligned = (survey.features * np.where(usual < 0, -1, 1)).mean(axis=1)
    strength = np.column_stack([aligned[:, found].mean(axis=1) for found in columns.values()])
    shown = _most_telling(strength[:, :, None], survey.classes, MOST_SPOKES)
    strength = strength[:, shown]
    return Profiles(
        names=[list(columns)[spoke] for spoke in shown],
        total=len(columns),
        quartiles=_quartiles(strength, survey.classes),
        loadings=_standardised(strength).T @ _standardised(survey.points[:, :2]) / len(strength),
    )


def _columns_by_sensor(survey: Survey) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for column, channel in enumerate(survey.table.frontend.channels):
        columns.setdefault(channel.sensor, []).append(column)
    return columns


def _most_telling(values: Floats, classes: Sorting, most: int) -> list[int]:
    """The `most` places of `values` [windows, places, steps] that part the classes best."""
    means = np.array([values[classes.numbers == number].mean(axis=0) for number in classes.drawn])
    between = means.var(axis=0).sum(axis=1) / np.maximum(values.var(axis=0).sum(axis=1), 1e-12)
    return sorted(np.argsort(-between, kind="stable")[:most].tolist())


def _quartiles(values: Floats, classes: Sorting) -> Floats:
    members = (values[classes.numbers == number] for number in classes.drawn)
    return np.array([np.percentile(member, (25, 50, 75), axis=0) for member in members])


def _standardised(values: Floats) -> Floats:
    result: Floats = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-9)
    return result
