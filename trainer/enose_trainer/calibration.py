"""Bringing a nose up to date from a few new labelled samples, without its training data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.common.limits import MAX_CLASSES
from enose_trainer.common.threads import one_thread
from enose_trainer.data.dataset import Dataset
from enose_trainer.data.matching import match_model
from enose_trainer.errors import EnoseError
from enose_trainer.evaluation import count_seen, label_numbers
from enose_trainer.features.clean_air import baseline_range, clean_air_levels, clean_label
from enose_trainer.features.fingerprints import fingerprints
from enose_trainer.features.frontend import FrontEnd
from enose_trainer.features.measuring import measure_windows
from enose_trainer.features.table import with_answers
from enose_trainer.features.windows import Cuts, window_batches
from enose_trainer.fitting.amounts import fit_lines, trained_range
from enose_trainer.fitting.assembly import Assembly
from enose_trainer.fitting.method import keep_examples
from enose_trainer.fitting.projection import class_statistics
from enose_trainer.fitting.tuning import HeldOutFold, Tuning, tune
from enose_trainer.health import numbered_labels
from enose_trainer.nose.layers import ClassSum, Layer, append
from enose_trainer.nose.model import ClassStatistics, Examples, Nose
from enose_trainer.stats.near_copies import (
    LONG_RUN,
    is_unbroken,
    may_be_consecutive,
    measure_runs,
)
from enose_trainer.stats.order import means_by, numbered

# The new samples give this share of the covariance, once they have this many degrees of freedom.
NEW_SHARE = 0.5
ENOUGH_FREEDOM = 10
DRIFT_SHARE = 0.1  # Directions in which the classes have moved are trusted less from now on.
FOLDS = 5
GAUSSIAN_INVERSE_TEMPERATURE = 0.5  # This turns squared distances into Gaussian probabilities.
# The differences between the labels resemble the trained ones if they have at least this share of
# their size, and if the cosine of the angle between the two is at least this large.
LEAST_SIZE = 1 / 3
LEAST_COSINE = 0.25

ONE_RECORDING = (
    "A label has only one new recording, so the accuracy after calibration cannot be measured. "
    "Present each odour several times, and take turns."
)
ONE_RUN = (
    "The new samples of a label are much like their neighbours, so the accuracy after calibration "
    "may be too high. For a better figure, present each odour several times, and take turns."
)
NEAR_COPIES = (
    "The new samples of a label follow each other closely, as the near copies in a log do. They "
    "count as one measurement, so the accuracy after calibration cannot be measured. Present each "
    "odour several times, and take turns."
)


@dataclass(frozen=True, eq=False)
class Calibration:
    """The new nose, and how the old and the new one do on the calibration samples.

    Attributes:
        nose: The calibrated nose.
        samples: The number of new samples.
        before: The accuracy of the old nose on them. It is None for a nose without classes.
        after: The accuracy of the new nose, with each recording or run of near copies held out.
            It is also None if some label has only one of these, and a warning then says so. Short
            runs that differ as the trained labels do are held out recording by recording.
        added: The labels that the nose did not know before.
        uncovered: The labels that had no new sample.
        warnings: What a user should know about the new nose and these figures.
    """

    nose: Nose
    samples: int
    before: float | None
    after: float | None
    added: tuple[str, ...]
    uncovered: tuple[str, ...]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class _NearestPrototype:
    """A classifier whose scores are minus the distance to each class's nearest prototype."""

    classes: int

    def lower(self, layers: list[Layer], source: int) -> int:
        return append(layers, ClassSum(source, (1,) * self.classes))


@one_thread()
def calibrate(nose: Nose, dataset: Dataset, seed: int = 0) -> Calibration:
    """Move each class to where its new samples lie, and renew the confidence and the threshold.

    A class without new samples moves with the others, and a new label becomes a new class.

    Args:
        nose: A trained nose. It is not changed.
        dataset: A few new samples, about five for each label.
        seed: The seed for placing the prototypes.
    """
    dataset = with_answers(match_model(dataset, nose), bool(nose.labels))
    labels = _all_labels(nose, dataset)
    cuts, levels = measure_windows(dataset, nose.frontend)
    samples = [dataset.samples[index] for index in cuts.sample]
    amounts = np.full((len(samples), len(nose.amounts)), np.nan)
    if nose.amounts and dataset.amounts:
        amounts = dataset.amount_values[cuts.sample]
    new = Examples(levels, label_numbers(labels, samples), amounts)
    labels, new = _without_empty_classes(nose, labels, new)

    tuning, after, caution = _cross_validate(nose, dataset, cuts, new, seed)
    uncovered = tuple(k for number, k in enumerate(nose.labels) if number not in new.classes)
    if uncovered:  # Nothing shows that these classes fit a smaller threshold.
        tuning = replace(tuning, threshold=max(tuning.threshold, nose.threshold))
    updated = _updated(nose, labels, new, tuning, seed)

    before = float(np.mean(nose.judge_levels(new.levels).best == new.classes))
    seen = count_seen(nose, dataset, new.levels, cuts.sample)
    return Calibration(
        _having_seen(updated, dataset, cuts),
        len(dataset.samples),
        before=before if labels else None,
        after=after if labels else None,
        added=labels[len(nose.labels) :],
        uncovered=uncovered,
        warnings=(
            *([caution] if labels and caution else []),
            *_warnings(nose, amounts, uncovered, seen),
        ),
    )


def _all_labels(nose: Nose, dataset: Dataset) -> tuple[str, ...]:
    """The labels of `nose`, followed by those that only `dataset` has."""
    if not nose.labels:
        return ()
    if doubt := next(numbered_labels(dataset, nose.labels), None):
        raise EnoseError(f"{dataset.source}: {doubt}")
    labels = (*nose.labels, *(label for label in dataset.labels if label not in nose.labels))
    if len(labels) > MAX_CLASSES:
        raise EnoseError(f"{dataset.source}: a model can have at most {MAX_CLASSES} classes")
    return labels


def _without_empty_classes(
    nose: Nose, labels: tuple[str, ...], new: Examples
) -> tuple[tuple[str, ...], Examples]:
    """Drop a new label if none of its runs was long enough to fill a window."""
    known = np.union1d(np.arange(len(nose.statistics.counts)), new.classes)
    kept = tuple(labels[number] for number in known) if labels else ()
    return kept, replace(new, classes=known.searchsorted(new.classes))


def _warnings(nose: Nose, amounts: Floats, uncovered: tuple[str, ...], seen: int) -> Iterator[str]:
    if seen:
        yield (
            f"The model was already trained or calibrated on {seen:,} of these samples, so they "
            "say nothing about drift, and the figures are too good. Record new ones."
        )
    if uncovered:
        yield f"There is no new sample of {', '.join(uncovered)}, so their drift is only estimated."
    columns = zip(nose.amounts, amounts.T, strict=True)
    if absent := [amount.name for amount, values in columns if np.isnan(values).all()]:
        which = "amounts" if len(absent) == len(nose.amounts) else ", ".join(absent)
        yield f"The new samples have no {which}, so these estimates are not corrected for drift."


def _cross_validate(
    nose: Nose, dataset: Dataset, cuts: Cuts, new: Examples, seed: int
) -> tuple[Tuning, float | None, str]:
    """The tuning and the accuracy on held-out samples, and a warning if that figure is in doubt."""
    responses = nose.frontend.responses(new.levels)
    runs = measure_runs(dataset, cuts.sample, responses)
    near_copies = may_be_consecutive(runs, responses)
    folds = _held_out_folds(nose, new, runs.run if near_copies else runs.recording, seed)
    if (accuracy := _accuracy(folds, new)) is not None:
        return tune(folds), accuracy, ""
    if near_copies:
        folds = _held_out_folds(nose, new, runs.recording, seed)
    accuracy = _accuracy(folds, new)
    tuning = tune(folds) if folds and not near_copies else _cautious(nose, tune(folds))
    if accuracy is None:
        return tuning, None, ONE_RECORDING
    # Separate exposures drift from one to the next too. But unlike pieces of a log of clean air,
    # they jump where the label changes, and they differ as the model expects.
    longest = np.bincount(runs.run[np.unique(runs.recording, return_index=True)[1]]).max()
    is_log = (runs.near_copies and longest > LONG_RUN) or is_unbroken(runs, responses)
    if is_log or not _differ_as_trained(nose, new):
        return tuning, None, NEAR_COPIES
    return tuning, accuracy, ONE_RUN


def _accuracy(folds: list[HeldOutFold], new: Examples) -> float | None:
    """The held-out accuracy, or None if some of the `new` windows could not be held out."""
    right = [hit for fold in folds for hit in fold.distances.argmin(axis=1) == fold.truth]
    return float(np.mean(right)) if len(right) == len(new.classes) else None


def _differ_as_trained(nose: Nose, new: Examples) -> bool:
    """Whether the known labels differ from each other much as they did in training."""
    known = np.intersect1d(new.classes, np.arange(len(nose.labels)))
    if len(known) < 2:
        return False
    means = nose.statistics.means, means_by(new.classes, _features(nose, new.levels))
    then, now = ((values[known] - values[known].mean(axis=0)).ravel() for values in means)
    old_size, size = np.linalg.norm(then), np.linalg.norm(now)
    return bool(size > LEAST_SIZE * old_size and then @ now > LEAST_COSINE * old_size * size)


def _held_out_folds(nose: Nose, new: Examples, unit: Ints, seed: int) -> list[HeldOutFold]:
    """Calibrate without each fold in turn, and measure its windows. A `unit` is kept whole."""
    _, first, which = np.unique(unit, return_index=True, return_inverse=True)
    # Dealing the units out in the order of their classes spreads each class over the folds.
    fold = (new.classes[first].argsort(kind="stable").argsort() % FOLDS)[which]
    folds = []
    for held in (fold == number for number in np.unique(fold)):
        test = held & np.isin(new.classes, new.classes[~held])
        if not test.any():
            continue
        known = np.union1d(np.arange(len(nose.statistics.counts)), new.classes[~held])
        rest = Examples(new.levels[~held], known.searchsorted(new.classes[~held]))
        statistics = blend_statistics(nose.statistics, _features(nose, rest.levels), rest.classes)
        network = _classifier(nose, rest, statistics, seed, 1.0).network()
        distances = network.run(nose.frontend.features(new.levels[test]))["distances"]
        truth = known.searchsorted(new.classes[test])
        folds.append(HeldOutFold(truth, distances, -distances if nose.labels else None))
    return folds


def _cautious(nose: Nose, tuned: Tuning) -> Tuning:
    """A tuning for when too few samples are independent of the others.

    Near copies would give too much confidence and too small a threshold. So they may only lower
    the confidence and raise the threshold.
    """
    return Tuning(
        min(tuned.inverse_temperature, GAUSSIAN_INVERSE_TEMPERATURE),
        max(tuned.threshold, nose.threshold),
    )


def _updated(nose: Nose, labels: tuple[str, ...], new: Examples, tuning: Tuning, seed: int) -> Nose:
    statistics = blend_statistics(nose.statistics, _features(nose, new.levels), new.classes)
    assembly = _classifier(nose, new, statistics, seed, tuning.inverse_temperature)
    examples = _merge(nose.examples, new)
    _add_amounts(assembly, nose, examples, len(new.classes))
    return replace(
        nose,
        frontend=_with_new_ranges(nose, labels, new, statistics),
        network=assembly.network(),
        labels=labels,
        threshold=tuning.threshold,
        examples=keep_examples(examples, seed),
        statistics=statistics,
        method="nearest prototype, calibrated" if labels else "ridge regression, calibrated",
        amount_ranges=trained_range(examples),
    )


def _having_seen(nose: Nose, dataset: Dataset, cuts: Cuts) -> Nose:
    """`nose` with the largest readings and the fingerprints of `dataset` added to its own."""
    frontend, known = nose.frontend, nose.fingerprints
    batches = window_batches(dataset, frontend.channels, frontend.timing, cuts)
    peak = np.max([frontend.peak, *(np.abs(batch).max(axis=(0, 1)) for batch in batches)], axis=0)
    if known is not None:
        known = np.union1d(known, fingerprints(dataset, frontend.channels))
    return replace(nose, frontend=replace(frontend, peak=peak), fingerprints=known)


def blend_statistics(old: ClassStatistics, features: Floats, classes: Ints) -> ClassStatistics:
    """The class means of the new samples, with a blend of the old and the new covariance.

    Args:
        old: The statistics of the nose.
        features: The features of the new samples, as [samples, features].
        classes: Their classes. Numbers beyond those of `old` are new classes.
    """
    covered, numbers = np.unique(classes, return_inverse=True)
    new = class_statistics(features, numbers)
    again = covered < len(old.counts)
    moves = new.means[again] - old.means[covered[again]]
    total = max(len(old.counts), covered.max() + 1)
    counts, means = np.zeros(total), np.zeros((total, features.shape[1]))
    counts[: len(old.counts)] = old.counts
    counts[covered] += new.counts
    # Part of a class's move is its own. So the fewer were seen, the less the others follow them.
    means[: len(old.counts)] = old.means + moves.sum(axis=0) / (len(moves) + 1)
    means[covered] = new.means
    share = NEW_SHARE * min(1.0, (len(features) - len(covered)) / ENOUGH_FREEDOM)
    drift = moves.T @ moves / max(1, len(moves))
    covariance = (1 - share) * old.covariance + share * new.covariance + DRIFT_SHARE * drift
    return ClassStatistics(counts, means, covariance)


def _classifier(
    nose: Nose, new: Examples, statistics: ClassStatistics, seed: int, inverse_temperature: float
) -> Assembly:
    """A network that gives the class of the nearest prototype in the updated embedding.

    The prototypes summarise the new samples, and the stored ones after they have been moved.
    """
    moved = _features(nose, nose.examples.levels) + _moves(nose, statistics)
    features = np.vstack([moved, _features(nose, new.levels)])
    assembly = Assembly(nose.compensation)
    classes = np.append(nose.examples.classes, new.classes)
    assembly.add_unknown_test(statistics, features, classes, seed)
    if nose.labels:
        nearest = _NearestPrototype(len(statistics.counts))
        assembly.add_classifier(nearest, assembly.outputs["distances"], inverse_temperature)
    return assembly


def _moves(nose: Nose, statistics: ClassStatistics) -> Floats:
    """What moves the features of each stored example to the new mean of its class.

    The examples of each calibration move on their own. Otherwise an earlier drift would look like
    a part of the class.
    """
    classes = nose.examples.classes
    batch = numbered(np.column_stack([classes, _rounds(nose.examples)]))
    old_means = means_by(batch, _features(nose, nose.examples.levels))
    moves: Floats = statistics.means[classes] - old_means[batch]
    return moves


def _with_new_ranges(
    nose: Nose, labels: tuple[str, ...], new: Examples, statistics: ClassStatistics
) -> FrontEnd:
    """The front end with the levels that count as normal from now on.

    A sniff is measured against its own baseline, so the old baselines stay valid. A clip is not:
    its classes have moved, and its range and its clean air move with them.
    """
    frontend, levels = nose.frontend, nose.examples.levels
    if frontend.baseline_range is None:
        return frontend
    if frontend.timing.shape == "clips":
        is_sensor = np.array([channel.role == "sensor" for channel in frontend.channels])
        moving = is_sensor | (nose.compensation is None)
        moves = _moves(nose, statistics) * frontend.spread[moving[frontend.feature_channels]]
        levels, segments = levels.copy(), frontend.timing.segments
        levels[:, :segments, moving] += moves.reshape(len(levels), -1, moving.sum())[:, :segments]
    levels, classes = np.vstack([levels, new.levels]), np.append(nose.examples.classes, new.classes)
    clean = clean_label(labels)
    is_clean = classes == (labels.index(clean) if clean else -1)
    return replace(
        frontend,
        baseline_range=baseline_range(frontend, levels),
        clean_air=clean_air_levels(frontend, levels[is_clean]),
    )


def _add_amounts(assembly: Assembly, nose: Nose, examples: Examples, new_rows: int) -> None:
    """Fit the lines again. The last `new_rows` examples count as much as all the others."""
    if examples.amounts is None:
        return
    importance = np.ones(len(examples.classes))
    importance[-new_rows:] = max(1.0, len(importance) / new_rows - 1)
    features = _features(nose, examples.levels)
    for amounts in examples.amounts.T:
        assembly.add_amount_lines(fit_lines(features, examples.classes, amounts, importance))


def _features(nose: Nose, levels: Floats) -> Floats:
    features = nose.frontend.features(levels)
    return features if nose.compensation is None else features @ nose.compensation


def _rounds(examples: Examples) -> Ints:
    return np.zeros_like(examples.classes) if examples.rounds is None else examples.rounds


def _merge(old: Examples, new: Examples) -> Examples:
    levels, classes = np.vstack([old.levels, new.levels]), np.append(old.classes, new.classes)
    rounds = np.append(_rounds(old), np.full_like(new.classes, _rounds(old).max() + 1))
    if old.amounts is None or new.amounts is None:
        return Examples(levels, classes, rounds=rounds)
    return Examples(levels, classes, np.vstack([old.amounts, new.amounts]), rounds)
