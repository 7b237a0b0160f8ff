"""From a trained nose to the smallest integer model that still agrees with it."""

import hashlib
import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from enose_export import fixed_layers as fixed
from enose_export.arithmetic import WIDE
from enose_export.fixed_frontend import (
    choose_exponents,
    counts_per_level,
    quantise_frontend,
    saturate,
)
from enose_export.fixed_model import FixedModel
from enose_export.lowering import Buffer, lower
from enose_export.proof import prove_no_overflow
from enose_export.records import layer_records, transform_record
from enose_trainer import layers as real
from enose_trainer.arrays import Floats
from enose_trainer.errors import EnoseError
from enose_trainer.nose import Nose, Verdicts

LEAST_AGREEMENT = 0.99
"""A model whose labels agree with the float model's less often than this is refused."""

TOLERANCE = 0.002
"""The share of verdicts that may change before a layer is widened."""

ALWAYS_WIDE = 256
"""A layer with no more weights than this gets 16 bits, which then cost little."""

_PROBES = 2000
_DRIFT = 1.0
"""How far probes stray from the examples, in standard deviations of a feature."""


def quantise(nose: Nose) -> FixedModel:
    """The integer model of `nose`, proved free of overflow.

    Each large layer gets 8-bit weights where the verdicts hold, both on the training examples and
    on drifted copies of them, and 16-bit weights where they do not. Raises `EnoseError` if more
    than 1% of the examples get another label even at 16 bits.
    """
    trials = [_Trial(levels, nose.judge_levels(levels)) for levels in _probes(nose)]
    seen = real.run_layers(
        nose.network.layers, nose.frontend.features(np.concatenate([t.levels for t in trials]))
    )
    model = _build(nose, seen, coarse=())
    if (share := agreement(nose, model)) < LEAST_AGREEMENT:
        raise EnoseError(
            f"fixed point gives the float model's label for only {share:.1%} of the training"
            f" samples, even with 16-bit weights, and {LEAST_AGREEMENT:.0%} is needed:"
            f" {_worst_layer(nose, seen)}. Train with more regularisation, or another model"
        )

    allowed = [max(TOLERANCE, trial.changed(nose, model) + TOLERANCE / 2) for trial in trials]
    coarse: list[int] = []
    for number in _worth_narrowing(nose.network):
        candidate = _build(nose, seen, [*coarse, number])
        holds = all(t.changed(nose, candidate) <= a for t, a in zip(trials, allowed, strict=True))
        if holds and agreement(nose, candidate) >= LEAST_AGREEMENT:
            model = candidate
            coarse.append(number)
    return model


def quantise_at(nose: Nose, bits: int) -> FixedModel:
    """The integer model with weights of 8 or 16 `bits` in every layer, however well it agrees."""
    levels = np.concatenate(_probes(nose))
    seen = real.run_layers(nose.network.layers, nose.frontend.features(levels))
    return _build(nose, seen, coarse={8: range(len(seen)), 16: ()}[bits])


def agreement(nose: Nose, model: FixedModel) -> float:
    """The share of the training examples that get the same label from both."""
    levels = nose.examples.levels
    return float(np.mean(_judge(nose, model, levels).best == nose.judge_levels(levels).best))


@dataclass(frozen=True, eq=False)
class _Trial:
    """Levels, and the float model's verdicts on them."""

    levels: Floats
    expected: Verdicts

    def changed(self, nose: Nose, model: FixedModel) -> float:
        """The share with another label, another unknown flag, or an amount more than 2% off."""
        found, expected = _judge(nose, model, self.levels), self.expected
        changed = (found.best != expected.best) | (found.unknown != expected.unknown)
        if found.amount is not None and expected.amount is not None:
            slack = 0.02 * np.maximum(np.abs(expected.amount), np.median(np.abs(expected.amount)))
            changed |= np.abs(found.amount - expected.amount) > slack
        return float(changed.mean())


def _judge(nose: Nose, model: FixedModel, levels: Floats) -> Verdicts:
    """Verdicts on steady windows, in which the mean of a step is any one of its readings."""
    readings = model.to_integers(nose.frontend.untransform(levels))
    return model.verdicts(model.run_levels(model.frontend.transform(readings)))


def _probes(nose: Nose) -> tuple[Floats, Floats]:
    """Levels of the training examples, and of copies that stray as later samples will.

    A copy moves part of the way to another example, and each channel gains an offset of its own.
    """
    frontend, levels = nose.frontend, nose.examples.levels
    random = np.random.default_rng(0)
    start, towards = levels[random.integers(len(levels), size=(2, _PROBES))]
    strays = start + random.uniform(0, 0.5, (_PROBES, 1, 1)) * (towards - start)
    spread = frontend.spread.reshape(frontend.timing.segments, -1)
    offsets = random.normal(size=(_PROBES, 1, len(frontend.channels))) * spread
    strays[:, -len(spread) :] += random.uniform(0, _DRIFT, (_PROBES, 1, 1)) * offsets
    return levels, strays


def _worth_narrowing(network: real.Network) -> list[int]:
    """The buffers whose layers could be stored in fewer bytes, greatest saving first."""
    savings = {}
    for number, layer in enumerate(network.layers, start=1):
        match layer:
            case real.Dense(weights=values) | real.Distance(centres=values):
                savings[number] = values.size
            case real.Activation(function="logistic" | "tanh" | "relu" | "gaussian"):
                savings[number] = ALWAYS_WIDE + 1
    worthwhile = [number for number, saving in savings.items() if saving > ALWAYS_WIDE]
    return sorted(worthwhile, key=lambda number: -savings[number])


def _lower(
    nose: Nose, seen: list[Floats], coarse: Collection[int]
) -> tuple[tuple[fixed.Layer, ...], list[Buffer]]:
    frontend = nose.frontend
    exponents = choose_exponents(frontend, nose.examples.levels)
    counts = np.tile(counts_per_level(frontend, exponents), frontend.timing.segments)
    return lower(nose.network, frontend.mean * counts, frontend.spread * counts, seen, coarse)


def _build(nose: Nose, seen: list[Floats], coarse: Collection[int]) -> FixedModel:
    exponents = choose_exponents(nose.frontend, nose.examples.levels)
    layers, buffers = _lower(nose, seen, coarse)
    outputs = {name: buffers[number] for name, number in nose.network.outputs.items()}
    distance_unit = outputs["distances"].unit
    amount_scale = outputs["amount"].unit if "amount" in outputs else 0.0
    amount_range = np.tile([-WIDE, WIDE], (max(len(nose.labels), 1), 1))
    if amount_scale and nose.amount_range is not None:
        amount_range = saturate(nose.amount_range / amount_scale)
    model = FixedModel(
        labels=nose.labels,
        channels=tuple(channel.name for channel in nose.frontend.channels),
        exponents=tuple(exponents.tolist()),
        rate_hz=nose.frontend.timing.rate_hz,
        frontend=quantise_frontend(nose.frontend, exponents),
        layers=layers,
        outputs={name: buffer.number for name, buffer in outputs.items()},
        threshold=int(np.clip(nose.threshold / distance_unit, 1, WIDE)),
        embedding_shift=round(math.log2(distance_unit / outputs["embedding"].unit ** 2)),
        embedding_id=0,
        amount_range=amount_range,
        amount_scale=amount_scale,
        amount_unit=nose.amount_unit,
    )
    prove_no_overflow(model)
    return replace(model, embedding_id=_embedding_id(model))


def _embedding_id(model: FixedModel) -> int:
    """A 30-bit digest of everything between the readings and the embedding."""
    frontend = model.frontend
    inputs = (model.channels, model.exponents, frontend.edges, frontend.relative.tolist())
    digest = hashlib.sha256(ascii(inputs).encode() + transform_record(frontend).payload)
    records = layer_records(model.layers, frontend.width)
    number = model.outputs["embedding"]
    while number:
        digest.update(records[number - 1].payload)
        number = records[number - 1].source
    return int.from_bytes(digest.digest()[:4]) >> 2


def _worst_layer(nose: Nose, seen: list[Floats]) -> str:
    """Say at which layer the integers part most sharply from the floats."""
    model = _build(nose, seen, coarse=())
    readings = model.to_integers(nose.frontend.untransform(nose.examples.levels))
    responses = model.frontend.responses(model.frontend.transform(readings))
    integers = fixed.run_layers(model.layers, responses)
    errors = []
    for buffer, values in zip(_lower(nose, seen, ())[1], seen, strict=True):
        expected = values[: len(responses)]
        error = np.abs(integers[buffer.number] * buffer.unit - expected).mean()
        errors.append(error / max(expected.std(), 1e-30))
    layers = nose.network.layers
    growth = [errors[0], *(errors[n] - errors[layer.source] for n, layer in enumerate(layers, 1))]
    worst = int(np.argmax(growth))
    place = f"layer {worst} ({type(layers[worst - 1]).__name__})" if worst else "the front end"
    return f"most precision is lost in {place}"
