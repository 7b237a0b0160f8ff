"""The proof that no input can overflow a model's arithmetic.

It carries the largest possible magnitude of each buffer through the layers, using the actual
weights. If the proof passes, every sum and product is a small integer, so a 32-bit chip and a
64-bit interpreter get the same numbers, and neither allocates.
"""

import numpy as np

from enose_export import fixed_layers as fixed
from enose_export.arithmetic import NARROW, ONE, SMALL, WIDE, Curve, Scales
from enose_export.fixed_frontend import OCTAVE, FixedFrontEnd, Transform
from enose_export.fixed_model import FixedModel
from enose_trainer.common.arrays import Ints
from enose_trainer.errors import EnoseError


def prove_no_overflow(model: FixedModel) -> None:
    """Raise `EnoseError`, naming the place, unless the arithmetic is safe for every input."""
    place = "the front end"
    try:
        _check_frontend(model.frontend)
        bounds = [WIDE]
        for number, layer in enumerate(model.layers, start=1):
            place = f"layer {number} ({type(layer).__name__})"
            bounds.append(_bound(layer, bounds[layer.source]))
        place = "the verdict"
        _within("the embedding", bounds[model.outputs["embedding"]], 0, NARROW)
        _within("the embedding's shift", model.embedding_shift, 1, 30)
        _within("the threshold", model.threshold, 1, WIDE)
        _within("an amount", np.append(model.amount_ranges, 0), -WIDE, WIDE)
        _within("the onset's share", model.onset_share, 1, SMALL)
        _within("the onset's delay", model.onset_delay, -WIDE, WIDE)
    except OverflowError as error:
        raise EnoseError(f"{place} could overflow on a board: {error}") from None


def _within(what: str, values: Ints | int, low: int, high: int) -> None:
    for value in (np.min(values), np.max(values)):
        if not low <= value <= high:
            raise OverflowError(f"{what} reaches {value:,}, outside {low:,} to {high:,}")


def _check_frontend(frontend: FixedFrontEnd) -> None:
    """If this passes, levels stay within `WIDE`, because a logarithm is at most 30 octaves."""
    _within("the window's length", frontend.edges[-1], 1, WIDE)
    _check_transform(frontend.transform, lowest_knee=-28)
    if frontend.range_transform:
        # A range is the difference of two levels, so it is small, and it saturates like a reading.
        _check_transform(frontend.range_transform, lowest_knee=1)
    if frontend.baseline:
        _within("a baseline", frontend.baseline.trained, -WIDE, WIDE)
        if frontend.baseline.clean_air is not None:
            _within("a level of clean air", frontend.baseline.clean_air, -WIDE, WIDE)


def _check_transform(transform: Transform, lowest_knee: int) -> None:
    _within("a knee", transform.knee, lowest_knee, WIDE)
    _within("a centre", transform.origin, -WIDE, WIDE)
    _within("a knee's logarithm", transform.origin * (transform.knee > 0), 0, WIDE)
    _within("a logarithm", transform.log_table, 0, OCTAVE)
    _within("a step of the logarithm", np.diff(transform.log_table), 0, SMALL >> 12)


def _bound(layer: fixed.Layer, source: int) -> int:
    """The largest magnitude of the output when that of the input is `source`."""
    match layer:
        case fixed.Standardise():
            _within("a mean", layer.mean, -WIDE, WIDE)
            _check_scales(layer.scales, most_up=28)
            _within("the limit", layer.limit, 1, WIDE)
            return layer.limit
        case fixed.Dense():
            _within("the input", source, 0, NARROW)
            _within("a byte of a weight", layer.weights, -128, 127)
            _check_scales(layer.scales, most_up=8)
            # Kernels add 128 to each weight byte and take it off again, so every input counts.
            _within("a sum of products", 128 * layer.weights.shape[2] * source, 0, SMALL)
            sums = np.abs(layer.weights).sum(axis=2) * source
            second = (sums[:, 1:].sum(axis=1) >> (8 - layer.scales.up)) + 1
            _check_scaled((sums[:, 0] << layer.scales.up) + second, layer.scales, layer.bias)
            _within("the limit", layer.limit, 1, WIDE)
            return layer.limit
        case fixed.Distance():
            _bound(layer.cross, source)
            _within("the shift", layer.shift, 1, 30)
            _within("the lowest value", layer.lowest, -WIDE, WIDE)
            _check_scales(layer.gains, most_up=0)
            return WIDE
        case fixed.WeightedDistance():
            _within("the input", source, 0, NARROW)
            _within("the step", layer.step, 1, NARROW)
            _within("a root", layer.roots, 0, NARROW)
            _within("the shift", layer.shift, 1, 30)
            _check_scales(layer.scales, most_up=0)
            _check_scaled(WIDE, layer.scales, layer.bias)
            return WIDE
        case fixed.Activation():
            _check_curve(layer.curve, -WIDE, WIDE)
            return int(np.abs(layer.curve.values).max())
        case fixed.ClassSum():
            _check_gap_curve(layer.curve, WIDE)
            return WIDE
        case fixed.Softmax():
            _check_gap_curve(layer.curve, NARROW)
            return ONE
        case fixed.UnitLength():
            _within("the input", source, 0, NARROW)
            _within("the shift", layer.shift, 1, 15)
            _within("the limit", layer.limit, 1, NARROW)
            return layer.limit
        case fixed.ClassMin() | fixed.Select():
            return source


def _check_scales(scales: Scales, most_up: int) -> None:
    _within("a shift up", scales.up, 0, most_up)
    _within("a multiplier", scales.multiplier, 0, ONE)
    _within("a shift down", scales.down, 0, 30)


def _check_scaled(raised: Ints | int, scales: Scales, bias: Ints) -> None:
    _within("a sum", raised, 0, SMALL)
    _within("a scaled sum", (raised * scales.multiplier >> 15) + 1 + np.abs(bias), 0, SMALL)


def _check_curve(curve: Curve, low: int, high: int) -> None:
    _within("the curve's start", curve.start, -WIDE, WIDE)
    _within("the curve's shift", curve.shift, 0, 29)
    _within("the curve", curve.values, low, high)


def _check_gap_curve(curve: Curve, high: int) -> None:
    _within("the curve's start", curve.start, 0, 0)
    _check_curve(curve, 0, high)
