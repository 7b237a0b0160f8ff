"""Looking for evidence that the label follows the odour, and not the time or the group."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.features.table import FeatureTable
from enose_trainer.stats.near_copies import Runs, compare_neighbours, first_windows
from enose_trainer.stats.order import fewest_returns, means_by, numbered, progress_within
from enose_trainer.stats.uncertainty import gain

FEWEST_RETURNS = 3
ORDER_ERRORS = 3.0  # Neighbours must be alike by this many standard errors to confirm an order.
MOST_GROUP_GAIN = 0.5  # The group alone may predict the label no better than this.
FEWEST_FOR_TREND = 3
# Drift can explain the difference between two labels if it covers this share of the squared
# difference, within this many times the length of a block.
EXPLAINED_SHARE = 0.5
MOST_BLOCK_LENGTHS = 3.0


@dataclass(frozen=True, eq=False)
class Design:
    """How the labels, or the high and low amounts, were spread over time and over the groups.

    Attributes:
        ordered: Whether the recording order is known. An order that no clock or log states counts
            only if the readings confirm it, by drifting from each sample to the next.
        interleaved: Whether every two labels took turns in that order.
        shared: Whether every two labels were recorded in the same groups.
        block: A number for each window. Windows that drift may have moved together share it.
    """

    ordered: bool
    interleaved: bool
    shared: bool
    block: Ints


def find_design(table: FeatureTable, runs: Runs) -> Design:
    """Find out how the windows of `table` were recorded."""
    kinds = _kinds(table)
    ordered = all(runs.order.exists(kind) for kind in kinds)
    ordered = ordered and (runs.order.stated or _drifts_in_order(table, runs))
    interleaved = ordered and all(fewest_returns(runs.order, k) >= FEWEST_RETURNS for k in kinds)
    shared = all(_share_groups(runs.group, kind) for kind in kinds)
    condition = table.classes if table.labels else _conditions(table)
    if ordered:
        block = numbered(np.column_stack([runs.run, condition]))
    elif runs.group.any():  # For all we know, each label was one block in each group.
        block = numbered(np.column_stack([runs.group, condition]))
    else:
        block = numbered(runs.independent)
    return Design(ordered, interleaved, shared, block)


def luck_of_differences(table: FeatureTable, runs: Runs, design: Design) -> float:
    """The probability that blocks would differ this much by label if no label had an odour.

    This is the F test of an analysis of variance on the means of the blocks, after the effect of
    shared groups is taken out. It is summed over the features. As in Box (1954), its degrees of
    freedom grow with the number of independent directions in which the blocks vary.
    """
    features = table.frontend.responses(table.levels)
    means = means_by(design.block, features)
    noise = (features - means[design.block]).std(axis=0)
    means /= np.maximum(noise if noise.any() else features.std(axis=0), 1e-9)
    first = np.unique(design.block, return_index=True)[1]
    group = runs.group[first] * design.shared
    labels = np.eye(len(table.labels))[table.classes[first]]
    means, labels = (values - means_by(group, values)[group] for values in (means, labels))
    weights, _, explaining, _ = np.linalg.lstsq(labels, means, rcond=1e-9)
    explained = labels @ weights
    remaining = len(means) - group.max() - 1 - explaining
    variances = np.linalg.svd(means - explained, compute_uv=False) ** 2
    if not explaining or remaining < 1:
        return 1.0
    if not variances.any():
        return 0.0
    ratio = (explained**2).sum() / explaining / (variances.sum() / remaining)
    directions = variances.sum() ** 2 / (variances**2).sum()
    return float(stats.f.sf(ratio, explaining * directions, remaining * directions))


def luck_of_estimates(truth: Floats, estimates: Floats, block: Ints) -> float:
    """The probability that the blocks' estimates would follow their amounts this well by chance."""
    known = ~np.isnan(truth)
    if not known.any():
        return 1.0
    means = means_by(numbered(block[known]), np.column_stack([truth, estimates])[known])
    if len(means) < 3 or not np.ptp(means, axis=0).all():
        return 1.0
    return float(stats.pearsonr(*means.T, alternative="greater").pvalue)


def drift_explains_labels(table: FeatureTable, runs: Runs) -> bool:
    """Whether the labels differ in the same way as the repeats of one label do.

    If labels were recorded in blocks while the sensors drifted, the readings move from the first
    repeat of a label to its last, and the next label lies further along the same line. This can be
    seen even if nothing says in which order the labels were recorded.
    """
    features = table.frontend.responses(table.levels)
    condition = table.classes if table.labels else _conditions(table)
    cell = numbered(np.column_stack([runs.group, condition]))
    recordings = np.bincount(np.unique(np.column_stack([cell, runs.recording]), axis=0)[:, 0])
    progress = progress_within(runs.order, cell)[:, None]
    # The rise within a clip is not drift, so whole recordings are compared if there are enough.
    whole = means_by(runs.recording, progress)[runs.recording]
    progress = np.where(recordings[cell, None] >= FEWEST_FOR_TREND, whole, progress)
    progress -= means_by(cell, progress)[cell]
    residuals = features - means_by(cell, features)[cell]
    if np.median(np.bincount(cell)) < FEWEST_FOR_TREND:
        return False
    spread = np.maximum(residuals.std(axis=0), 1e-9)
    trends = means_by(condition, progress * residuals) / spread
    trends /= np.maximum(means_by(condition, progress**2), 1e-9)
    if len(set(runs.group)) < len(set(cell)):
        features = features - means_by(runs.group, features)[runs.group]
    means = means_by(condition, features) / spread
    nearest = (cdist(means, means) + np.diag(np.full(len(means), np.inf))).argmin(axis=1)
    difference, trend = means[nearest] - means, (trends + trends[nearest]) / 2
    lengths = (difference * trend).sum(axis=1) / np.maximum((trend**2).sum(axis=1), 1e-18)
    reached = np.clip(lengths, -MOST_BLOCK_LENGTHS, MOST_BLOCK_LENGTHS)[:, None] * trend
    left = ((difference - reached) ** 2).sum(axis=1)
    return bool(np.mean(left < (1 - EXPLAINED_SHARE) * (difference**2).sum(axis=1)) > 0.5)


def _conditions(table: FeatureTable) -> Ints:
    """A number for each combination of amounts."""
    assert table.amount_values is not None
    return numbered(np.nan_to_num(table.amount_values, nan=np.inf))


def _kinds(table: FeatureTable) -> list[Ints]:
    """The classes. Without classes, whether each amount is in the higher half of its values."""
    if table.labels or table.amount_values is None:
        return [table.classes]
    known = [(column, np.unique(column[~np.isnan(column)])) for column in table.amount_values.T]
    return [(column > np.median(values)) * 1 for column, values in known if len(values) > 1]


def _drifts_in_order(table: FeatureTable, runs: Runs) -> bool:
    """Whether each sample resembles the one before it, apart from its label, amount and group."""
    first = first_windows(runs.order, runs.recording)
    points = means_by(runs.recording, table.levels[:, 0])[runs.recording[first]]
    group = runs.group[first]
    points -= means_by(group, points)[group]
    adjacent = (np.diff(runs.order.timeline[first]) == 0) & (np.diff(group) == 0)
    answer = numbered(runs.answer[first])
    points -= means_by(answer, points)[answer]
    points /= np.maximum(np.sqrt(means_by(answer, points**2)), 1e-9)[answer]
    neighbours = compare_neighbours(points, answer, adjacent)
    return runs.near_copies or neighbours.errors > ORDER_ERRORS


def _share_groups(group: Ints, classes: Ints) -> bool:
    """Whether every two classes meet in some group, and the group says little about the class."""
    counts = np.zeros((group.max() + 1, classes.max() + 1))
    np.add.at(counts, (group, classes), 1)
    by_group, chance = counts.max(axis=1).sum() / len(group), counts.sum(axis=0).max() / len(group)
    all_meet = bool((counts.T @ counts).all())
    return len(counts) > 1 and all_meet and gain(by_group, chance) < MOST_GROUP_GAIN
