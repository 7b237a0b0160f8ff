"""Training a nose, and measuring the whole procedure on samples that it never saw."""

from dataclasses import replace

import numpy as np

from enose_trainer.common.progress import track
from enose_trainer.common.threads import one_thread
from enose_trainer.data.channels import choose_channels
from enose_trainer.data.dataset import Dataset
from enose_trainer.errors import EnoseError
from enose_trainer.features.fingerprints import fingerprints
from enose_trainer.features.table import (
    FeatureTable,
    measure_features,
    require_targets,
    with_answers,
)
from enose_trainer.fitting.method import LINEAR, Method
from enose_trainer.nose.model import MAX_AMOUNTS, Nose
from enose_trainer.recipe import Recipe
from enose_trainer.training.assessment import conclude
from enose_trainer.training.model_choice import Trials
from enose_trainer.training.results import Training
from enose_trainer.training.splits import inner_split, outer_split

# (model, projection), from most to least regularised: projected first, then smallest.
CLASSIFIERS = (
    ("pnn", "lda"),
    ("rbf", "lda"),
    ("bp", "lda"),
    ("rbf", "whiten"),
    ("pnn", "whiten"),
    ("bp", "none"),
)
REGRESSORS = ((LINEAR, "none"), ("rbf", "pca"), ("bp", "pca"), ("bp", "none"))


@one_thread()
def train(dataset: Dataset, recipe: Recipe = Recipe()) -> Training:
    """Fit a nose on all of `dataset`, and say how well it should do on new samples.

    The figures come from nested cross-validation: within each outer fold the model, its
    confidence and its unknown threshold are chosen afresh, without the rows that score them.

    >>> from enose_trainer.simulation import simulate
    >>> train(simulate(), Recipe(model="pnn")).nose.labels
    ('brandy', 'gin', 'rum', 'whisky')
    """
    table = prepare(dataset, recipe)
    split = outer_split(table, recipe.seed, recipe.split)
    trials, methods = Trials(table), methods_for(table, recipe)
    held_out = []
    for rows, test in track(split.pairs, "Training on held-out folds"):
        nose, _ = trials.best_nose(methods, inner_split(table, split, rows, recipe.seed))
        held_out.append((test, trials.judge(nose, test)))
    nose, candidates = trials.best_nose(methods, split)
    nose = replace(nose, fingerprints=np.unique(fingerprints(dataset, nose.frontend.channels)))
    return conclude(table, split, nose, candidates, held_out, recipe)


@one_thread()
def fit(dataset: Dataset, recipe: Recipe = Recipe()) -> Nose:
    """The nose that `train` gives, in less time, without the measurements."""
    table = prepare(dataset, recipe)
    nose = Trials(table).best_nose(
        methods_for(table, recipe), outer_split(table, recipe.seed, recipe.split)
    )[0]
    return replace(nose, fingerprints=np.unique(fingerprints(dataset, nose.frontend.channels)))


def prepare(dataset: Dataset, recipe: Recipe) -> FeatureTable:
    """Measure the channels that `recipe` may use, and check that there is something to learn."""
    if len(dataset.amounts) > MAX_AMOUNTS:
        raise EnoseError(
            f"{dataset.source}: has {len(dataset.amounts)} amounts, and the limit is {MAX_AMOUNTS}"
        )
    classes = len(dataset.labels) > 1
    if classes or len({sample.amount for sample in dataset.samples} - {None}) > 1:
        dataset = with_answers(dataset, classes)
    channels = set(choose_channels(dataset, recipe.sensors))
    if recipe.compensate:
        environment = {channel for channel in dataset.channels if channel.role == "environment"}
        if not environment or len(dataset.groups) < 2:
            raise EnoseError(
                f"{dataset.source}: compensation needs environment channels, and two or more "
                "groups on which to tell whether it helps"
            )
        channels |= environment
    sniff_s = None if isinstance(recipe.sniff, str) else recipe.sniff
    in_order = tuple(c for c in dataset.channels if c in channels)
    table = measure_features(dataset, in_order, sniff_s=sniff_s)
    require_targets(table)
    return table


def methods_for(table: FeatureTable, recipe: Recipe) -> list[Method]:
    """The methods that `recipe` leaves open, from most to least regularised."""
    model, settings = recipe.model, dict(recipe.settings)
    if recipe.hidden is not None:
        model, settings["hidden"] = "bp" if model == "auto" else model, recipe.hidden
    if recipe.projection == "lda" and not table.labels:
        raise EnoseError("a discriminant projection needs classes; use pca or none for amounts")
    usual = CLASSIFIERS if table.labels else REGRESSORS
    if model != "auto":
        projections = ("lda", "whiten", "none") if table.labels else ("pca", "none")
        pairs = [(model, projection) for projection in projections]
    else:
        pairs = list(usual)
    if recipe.projection != "auto":
        pairs = list(dict.fromkeys((name, recipe.projection) for name, _ in pairs))
    methods = [Method(*pair, settings, recipe.max_bytes, recipe.seed) for pair in pairs]
    if not recipe.compensate:
        return methods
    environment = frozenset(c.name for c in table.frontend.channels if c.role == "environment")
    plain = [replace(method, unread=environment) for method in methods]
    return plain + [replace(method, compensate=True) for method in methods]
