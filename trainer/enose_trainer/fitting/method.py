"""Fitting one nose, by one method, on some rows of a feature table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.errors import EnoseError
from enose_trainer.features.table import FeatureTable
from enose_trainer.fitting.amounts import AmountLines, fit_lines, trained_range
from enose_trainer.fitting.assembly import Assembly
from enose_trainer.fitting.compensation import fit_compensation
from enose_trainer.fitting.projection import class_statistics, fit_projection
from enose_trainer.fitting.tuning import Tuning
from enose_trainer.models.catalogue import find_variant, make_classifier, make_regressor
from enose_trainer.nose.layers import Activation, Dense, Layer, Select, Softmax, append
from enose_trainer.nose.model import Examples, Nose
from enose_trainer.nose.size import DEFAULT_MODEL_BYTES, nose_bytes

LINEAR = "linear"
"""The ridge regression that estimates amounts where no network does better."""
MOST_EXAMPLES = 2000
SIZE_SETTINGS = {"hidden", "units", "patterns", "neurons"}
PROJECTION_WORDS = {
    "lda": " after a discriminant projection",
    "pca": " after PCA",
    "whiten": " after whitening",
    "none": "",
}


@dataclass(frozen=True, eq=False)
class Method:
    """One way to fit a nose, with nothing left to choose. Most fields are as in `Recipe`.

    `unread` names the feature table's channels that this method does without.
    """

    model: str
    projection: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    max_bytes: int | None = None
    seed: int = 0
    compensate: bool = False
    unread: frozenset[str] = frozenset()


def fit_nose(table: FeatureTable, rows: Ints, method: Method, tuning: Tuning = Tuning()) -> Nose:
    """A nose that knows the labels found in `rows`, and nothing of the other rows."""
    frontend = table.scaled_frontend(rows)
    present, classes = np.unique(table.classes[rows], return_inverse=True)
    features = frontend.features(table.levels[rows])
    compensation = fit_compensation(frontend, features, classes) if method.compensate else None
    if compensation is not None:
        features = features @ compensation
    amounts = None if table.amount_values is None else table.amount_values[rows]
    examples = Examples(table.levels[rows], classes, amounts)
    statistics = class_statistics(features, classes)
    assembly = Assembly(compensation)
    assembly.add_unknown_test(statistics, features, classes, method.seed)
    nose = Nose(
        frontend,
        assembly.network(),
        labels=tuple(table.labels[number] for number in present) if table.labels else (),
        threshold=tuning.threshold,
        examples=keep_examples(examples, method.seed),
        statistics=statistics,
        method="ridge regression",
        amounts=table.estimated,
        amount_ranges=trained_range(examples),
        duty_cycle=table.dataset.duty_cycle,
        chip=table.dataset.chip,
        layout=_layout(table),
        rig=table.dataset.rig,
        compensation=compensation,
        max_bytes=method.max_bytes,
    )
    lines = None if amounts is None else fit_lines(features, classes, amounts[:, 0])
    words = nose.method
    if len(present) > 1 or (not table.labels and method.model != LINEAR):
        groups = np.unique(table.groups[rows])
        matrix = fit_projection(method.projection, statistics, len(groups))
        source = assembly.project(matrix)
        inputs = features if matrix is None else features @ matrix
        room = _room(nose, assembly.layers, lines, method)
        make = make_classifier if table.labels else make_regressor
        model = make(method.model, method.settings, max_bytes=room, seed=method.seed)
        if table.labels:
            assembly.add_classifier(model.fit(inputs, classes), source, tuning.inverse_temperature)
        elif lines is not None and amounts is not None:
            _add_regressor(assembly, model, source, inputs, amounts[:, 0], lines)
        words = model.describe() + PROJECTION_WORDS[method.projection]
    if lines is not None and not assembly.amounts:
        assembly.add_amount_lines(lines)
    for column in () if amounts is None else amounts.T[1:]:
        assembly.add_amount_lines(fit_lines(features, classes, column))
    if method.compensate:
        words += ", compensated for the environment"
    return replace(nose, network=assembly.network(), method=words)


def keep_examples(examples: Examples, seed: int) -> Examples:
    """At most about `MOST_EXAMPLES` of them, as evenly over the classes as they allow."""
    kept = thin(examples.classes, MOST_EXAMPLES, seed)
    amounts = None if examples.amounts is None else examples.amounts[kept]
    rounds = None if examples.rounds is None else examples.rounds[kept]
    return Examples(examples.levels[kept], examples.classes[kept], amounts, rounds)


def thin(classes: Ints, most: int, seed: int) -> Ints:
    """The places of at most `most` random rows, taken from the classes in turn."""
    order = np.random.default_rng(seed).permutation(len(classes))
    turn = np.zeros_like(classes)
    for number in np.unique(classes):
        members = order[classes[order] == number]
        turn[members] = np.arange(len(members))
    return np.sort(np.argsort(turn, kind="stable")[:most])


def _layout(table: FeatureTable) -> dict[str, Any]:
    """The data's layout with only the sensors in use, so that later files may lack the others."""
    layout = dict(table.dataset.layout)
    if "sensors" in layout:
        used = {channel.sensor for channel in table.frontend.channels}
        layout["sensors"] = {name: own for name, own in layout["sensors"].items() if name in used}
    return layout


def _room(nose: Nose, layers: list[Layer], lines: AmountLines | None, method: Method) -> int | None:
    """The bytes that the classifier or regressor may take."""
    if method.max_bytes is None:
        stated = {*find_variant(method.model).settings, *method.settings}
        return None if SIZE_SETTINGS & stated else DEFAULT_MODEL_BYTES
    rest: list[Layer] = [*layers, Softmax(0)]
    if lines is not None:
        rest += [Dense(0, lines.weights, lines.bias), Select(0, 0), Activation(0, "expm1")]
    taken = nose_bytes(nose, rest)
    if taken >= method.max_bytes:
        raise EnoseError(
            f"--max-bytes {method.max_bytes} is too few: the front end and the unknown test take "
            f"{taken}; allow more, or use fewer sensors"
        )
    return method.max_bytes - taken


def _add_regressor(
    assembly: Assembly, model: Any, source: int, inputs: Floats, amounts: Floats, lines: AmountLines
) -> None:
    """Fit `model` to the amounts, standardised on the scale that suited the lines."""
    targets = lines.scale.forward(amounts)
    mean, spread = targets.mean(), targets.std() or 1.0
    value = model.fit(inputs, (targets - mean) / spread).lower(assembly.layers, source)
    restored = append(assembly.layers, Dense(value, np.array([[spread]]), np.array([mean])))
    assembly.amounts.append(lines.scale.lower(assembly.layers, restored))
