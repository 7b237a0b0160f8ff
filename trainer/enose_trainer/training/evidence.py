"""Looking for evidence that the label follows the odour, and not the time or the group."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.common.limits import MAX_CLASSES
from enose_trainer.features.table import FeatureTable
from enose_trainer.stats.near_copies import (
    Runs,
    compare_neighbours,
    first_windows,
    recordings_in_order,
)
from enose_trainer.stats.order import (
    fewest_returns,
    is_mixed,
    luck_of_rounds,
    means_by,
    numbered,
    progress_within,
)
from enose_trainer.stats.uncertainty import gain

FEWEST_RETURNS = 3
ORDER_ERRORS = 3.0  # Neighbours must be alike by this many standard errors to confirm an order.
MOST_LUCK_OF_ROUNDS = 1e-3
MOST_GROUP_GAIN = 0.5  # The group alone may predict the label no better than this.
# Drift can explain the difference between two labels if this share of its squared length points
# from one to the other, and if it covers their distance within this many times a block's length.
ALIGNED_SHARE = 0.85
MOST_BLOCK_LENGTHS = 3.0
NOISE_MARGIN = 3.0  # Noise turns a weak drift aside. This many times its usual effect is allowed.

# Squared differences between consecutive blocks, as a share of those between a label's own turns.
# Drift gives less than the first share in some feature. An odour gives more than the second.
DRIFT_STEP = 0.7
ODOUR_STEP = 1.3


@dataclass(frozen=True, eq=False)
class Design:
    """How the labels, or the high and low amounts, were spread over time and over the groups.

    Attributes:
        ordered: Whether the recording order is known. An order that no clock or log states counts
            only if no shuffle would give it: the labels come in rounds, or the readings drift from
            each sample to the next.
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
    condition = _conditions(table)
    ordered = all(runs.order.exists(kind) for kind in kinds) and (
        runs.order.stated or _comes_in_rounds(runs, condition) or _drifts_in_order(table, runs)
    )
    interleaved = ordered and all(fewest_returns(runs.order, k) >= FEWEST_RETURNS for k in kinds)
    shared = all(_share_groups(runs.group, kind) for kind in kinds)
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


def drift_explains_labels(table: FeatureTable, runs: Runs, design: Design) -> bool:
    """Whether the labels differ in the same way as the repeats of one label do.

    If labels were recorded in blocks while the sensors drifted, the readings move from the first
    repeat of a label to its last, and the next label lies further along the same line. This can be
    seen even if nothing says in which order the labels were recorded. A block may lie within
    one group, or run through all the groups of a label.

    Interleaved labels are not tested if a clock or shared groups support the order. Without these,
    the rows may have been sorted by repeat, or each round may be a day with its own warm-up.
    """
    if design.interleaved and (runs.order.stated or design.shared):
        return False
    features = table.frontend.responses(table.levels)
    condition = _conditions(table)
    if condition.max() >= MAX_CLASSES:  # So many amounts were measured, and not set in blocks.
        return False
    cells = [numbered(np.column_stack([runs.group, condition])), condition]
    if design.interleaved:
        cells.append(design.block)
    return any(_trend_leads_to_neighbour(features, runs, condition, cell) for cell in cells)


def time_outweighs_labels(table: FeatureTable, runs: Runs, design: Design) -> bool:
    """Whether each block is more like the next block than like the next turn of its own label.

    If the labels take the same few turns on every day, each has its own places on the warm-up
    curve, and a model can learn those places. The readings then ignore the changes of label.
    """
    if not design.interleaved or not table.labels:  # Real amounts may change slowly with time.
        return False
    first = first_windows(runs.order, design.block)
    means = means_by(design.block, table.frontend.responses(table.levels))[design.block[first]]
    session = numbered(
        np.column_stack([runs.order.timeline, runs.file, runs.group * design.shared])
    )
    turns = numbered(np.column_stack([session, table.classes]))
    squares = []
    for sets in (session[first], turns[first]):
        in_sets = sets.argsort(kind="stable")
        steps = np.diff(means[in_sets], axis=0)[np.diff(sets[in_sets]) == 0]
        if not steps.any():
            return False
        squares.append((steps**2).mean(axis=0) + 1e-20)
    ratios = squares[0] / squares[1]
    return bool(ratios.min() < DRIFT_STEP and ratios.max() < ODOUR_STEP)


def _trend_leads_to_neighbour(features: Floats, runs: Runs, condition: Ints, cell: Ints) -> bool:
    """Whether the trend within each `cell` leads most conditions to the nearest other one."""
    if np.median(np.bincount(cell)) < 2:
        return False
    residuals = features - means_by(cell, features)[cell]
    spread = np.maximum(np.sqrt((residuals**2).sum(axis=0) / (len(cell) - cell.max() - 1)), 1e-9)
    trends, noise = _trends(runs, cell, condition, residuals / spread)
    if _share_groups(runs.group, condition):
        features = features - means_by(runs.group, features)[runs.group]
    means = means_by(condition, features) / spread
    nearest = (cdist(means, means) + np.diag(np.full(len(means), np.inf))).argmin(axis=1)
    difference, trend = means[nearest] - means, (trends + trends[nearest]) / 2
    distance = np.maximum(np.linalg.norm(difference, axis=1), 1e-9)
    towards = np.abs((difference * trend).sum(axis=1)) / distance
    squared_length = (trend**2).sum(axis=1) - NOISE_MARGIN * (noise + noise[nearest]) / 4
    reaches = MOST_BLOCK_LENGTHS * towards > distance
    return bool(np.mean(reaches & (towards**2 > ALIGNED_SHARE * squared_length)) > 0.5)


def _trends(runs: Runs, cell: Ints, condition: Ints, residuals: Floats) -> tuple[Floats, Floats]:
    """How far each condition moves from the start of a cell to its end, as [conditions, features].

    The second result is how much noise adds to the squared length of each such trend.
    """
    progress = progress_within(runs.order, cell)[:, None]
    # The rise within a clip is not drift, so whole recordings are compared if there are several.
    whole = means_by(runs.recording, progress)[runs.recording]
    progress = np.where(is_mixed(cell, runs.recording)[:, None], whole, progress)
    progress -= means_by(cell, progress)[cell]
    variance = np.maximum(means_by(condition, progress**2), 1e-9)
    trends = means_by(condition, progress * residuals) / variance
    scatter = ((residuals - progress * trends[condition]) ** 2).sum()
    freedom = max(1, len(cell) - cell.max() - condition.max() - 2)
    return trends, scatter / freedom / (variance[:, 0] * np.bincount(condition))


def _conditions(table: FeatureTable) -> Ints:
    """The classes. Without classes, a number for each combination of amounts."""
    if table.labels or table.amount_values is None:
        return table.classes
    return numbered(np.nan_to_num(table.amount_values, nan=np.inf))


def _kinds(table: FeatureTable) -> list[Ints]:
    """The classes. Without classes, whether each amount is in the higher half of its values."""
    if table.labels or table.amount_values is None:
        return [table.classes]
    known = [(column, np.unique(column[~np.isnan(column)])) for column in table.amount_values.T]
    return [(column > np.median(values)) * 1 for column, values in known if len(values) > 1]


def _comes_in_rounds(runs: Runs, condition: Ints) -> bool:
    """Whether the samples come in rounds that hold each condition once."""
    if condition.max() >= MAX_CLASSES:
        return False
    first = first_windows(runs.order, runs.recording)
    luck = luck_of_rounds(condition[first], runs.order.timeline[first])
    # Amounts that never repeat make one complete round in any order.
    return len(first) >= FEWEST_RETURNS * (condition.max() + 1) and luck < MOST_LUCK_OF_ROUNDS


def _drifts_in_order(table: FeatureTable, runs: Runs) -> bool:
    """Whether each sample resembles the one before it, apart from its label, amount and group."""
    first, points = recordings_in_order(runs, table.levels[:, 0])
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
