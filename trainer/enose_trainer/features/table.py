"""A data set measured once, so that models can be fitted on any part of it."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.common.limits import MAX_CLASSES
from enose_trainer.data.dataset import Channel, Dataset
from enose_trainer.errors import EnoseError
from enose_trainer.features import clean_air
from enose_trainer.features.frontend import FrontEnd
from enose_trainer.features.windows import cut_windows, plan_timing

log = logging.getLogger("enose")

# The log's knee is a share of the median magnitude, so that nothing depends on the unit. It keeps
# noise near zero from being blown up; a sniff's is low, so that its features are true ratios.
KNEE_SHARE = {"table": 0.1, "clips": 0.1, "sniffs": 0.01}
LEAST_SPREAD = 1e-3  # A channel that hardly moves is not blown up to rival the others.
RANGE_KNEE_SHARE = 0.02
LEAST_RANGE_KNEE = 1e-4
FORMAT_2 = False


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """One entry per window: its `levels`, class, amount (NaN if absent), sample and verdict.

    `frontend` transforms but does not yet scale. Without labels every class is 0.
    """

    dataset: Dataset
    frontend: FrontEnd
    levels: Floats
    classes: Ints
    amount_values: Floats | None
    sample: Ints
    verdict: Ints
    labels: tuple[str, ...]

    @property
    def amounts(self) -> Floats | None:
        """TEMPORARY: the first amount."""
        return None if self.amount_values is None else self.amount_values[:, 0]

    @property
    def rows(self) -> Ints:
        return np.arange(len(self.levels))

    def scaled_frontend(self, rows: Ints) -> FrontEnd:
        """The front end with its scaling and baseline range learned from `rows` alone."""
        responses = self.frontend.responses(self.levels[rows])
        clean = clean_air.clean_label(self.labels)
        own = rows[self.classes[rows] == (self.labels.index(clean) if clean and FORMAT_2 else -1)]
        return replace(
            self.frontend,
            clean_air=clean_air.clean_air_levels(self.frontend, self.levels[own]),
            mean=responses.mean(axis=0),
            spread=np.maximum(responses.std(axis=0), LEAST_SPREAD),
            baseline_range=baseline_range(self.frontend, self.levels[rows]),
        )

    def narrow(self, channels: tuple[Channel, ...]) -> "FeatureTable":
        """The same feature table with only `channels`."""
        whole = self.frontend
        kept = [whole.channels.index(channel) for channel in channels]
        frontend = replace(whole, channels=channels, knee=whole.knee[kept], peak=whole.peak[kept])
        if whole.range_knee is not None:
            frontend = replace(frontend, range_knee=whole.range_knee[kept])
        return replace(self, frontend=frontend, levels=self.levels[:, :, kept])


def measure_features(
    dataset: Dataset, channels: tuple[Channel, ...], *, gaps: bool = False
) -> FeatureTable:
    """Cut `dataset` into windows and measure `channels`, which may have `gaps` if allowed."""
    timing = plan_timing(dataset, channels)
    windows = cut_windows(dataset, channels, timing, gaps=gaps)
    share = KNEE_SHARE[timing.shape]
    scales = [_knee_and_peak(windows.readings[:, :, i], c, share) for i, c in enumerate(channels)]
    knee, peak = np.array(scales).T
    frontend = FrontEnd(channels, timing, knee, peak, mean=np.zeros(1), spread=np.ones(1))
    if FORMAT_2 and timing.readings > 1:
        frontend = replace(frontend, range_knee=np.ones(len(channels)))
        ranges = np.nan_to_num(np.median(frontend.levels(windows.readings)[:, -1], axis=0))
        knees = np.maximum(RANGE_KNEE_SHARE * ranges, LEAST_RANGE_KNEE)
        frontend = replace(frontend, range_knee=knees)
    samples = [dataset.samples[index] for index in windows.sample]
    labels = tuple(sorted({sample.label for sample in samples if sample.label is not None}))
    amounts = dataset.amount_values[windows.sample]
    number = {label: index for index, label in enumerate(labels)}
    return FeatureTable(
        dataset,
        frontend,
        frontend.levels(windows.readings),
        classes=np.array([number.get(sample.label or "", 0) for sample in samples]),
        amount_values=amounts if len(np.unique(amounts[~np.isnan(amounts)])) > 1 else None,
        sample=windows.sample,
        verdict=windows.verdict,
        labels=labels if len(labels) > 1 else (),
    )


def require_targets(table: FeatureTable) -> None:
    """Refuse data that has nothing to learn, or too much."""
    dataset = table.dataset
    if not table.labels and len(dataset.labels) > 1:
        raise EnoseError(
            f"{dataset.source}: fewer than two labels have a run that fills a window; "
            "set a shorter window_s in a card"
        )
    if not table.labels and table.amounts is None:
        found = ", ".join(dataset.labels)
        raise EnoseError(
            f"{dataset.source}: training needs at least two classes or two amounts, and found "
            + (f"only the label {found!r}" if found else "no labels")
        )
    if len(table.labels) > MAX_CLASSES:
        raise EnoseError(
            f"{dataset.source}: has {len(table.labels):,} labels, and the limit is {MAX_CLASSES}; "
            "`enose inspect` shows where they come from"
        )


def with_answers(dataset: Dataset, classes: bool) -> Dataset:
    """`dataset` with a label for each sample or, without `classes`, an amount.

    The runs of a log that have none are pauses, and are left out. Any other gap is refused.
    """
    answer = "label" if classes else "amount"
    kept = tuple(sample for sample in dataset.samples if getattr(sample, answer) is not None)
    gaps = [sample for sample in dataset.samples if getattr(sample, answer) is None]
    for sample in gaps:
        if not kept or dataset.shape != "clips" or sample.line is None:
            raise EnoseError(f"{sample.source}: has no {answer}")
    if gaps:
        log.warning("%s: left out %d run(s) with no %s", dataset.source, len(gaps), answer)
    return replace(dataset, samples=kept) if gaps else dataset


def baseline_range(frontend: FrontEnd, levels: Floats) -> Floats | None:
    """The span of the baselines among `levels`, with a margin; None for windows without one."""
    if not frontend.timing.baseline_readings and not FORMAT_2:
        return None
    return clean_air.baseline_range(frontend, levels)


def _knee_and_peak(readings: Floats, channel: Channel, share: float) -> tuple[float, float]:
    magnitudes = np.abs(readings[np.abs(readings) > 0])
    if not len(magnitudes):
        return 1.0, 1.0
    typical = float(np.median(magnitudes))
    if channel.transform == "log":
        return share * typical, float(magnitudes.max())
    return max(float(np.nanstd(readings)), 1e-3 * typical), float(magnitudes.max())
