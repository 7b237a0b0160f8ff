"""Turning each float layer into an integer one: the choice of units, scales and weight widths.

A buffer's **unit** is the real value of its integer 1. A buffer whose values get multiplied is
**narrow**: it has 16 bits, and covers the values seen with some headroom. Any other buffer is
**wide**: it has 30 bits, and covers every value that can arise.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from enose_export import fixed_layers as fixed
from enose_export.arithmetic import NARROW, ONE, SMALL, WIDE, Curve, Scales, saturate
from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.features.frontend import FEATURE_LIMIT
from enose_trainer.nose import layers as real

HEADROOM = 2.0
"""How far beyond the largest value seen a narrow buffer reaches."""

_DOMAINS = {
    "logistic": (-12.0, 12.0),
    "tanh": (-6.0, 6.0),
    "relu": (0.0, math.inf),
    "gaussian": (0.0, 12.0),
    "ramp": (0.0, 1.0),
    "expm1": (0.0, real.EXPM1_LIMIT),
}
"""Outside these limits, each function is flat to within 15 bits."""

_SEGMENTS = {1: 128, 2: 512}
"""The most segments in a curve, for 8-bit and for 16-bit layers."""

_FINEST_RAMP_BITS = 28
_RAMP_SHIFTS = {2.0**-shift: shift for shift in range(_FINEST_RAMP_BITS + 1)}
_EXP_REACH = 12.0
_TINY = 1e-30


@dataclass(frozen=True)
class Buffer:
    """Where a float buffer lives in the integer network, its unit, and its largest magnitude."""

    number: int
    unit: float
    bound: int


def narrow_limit(width: int) -> int:
    """The largest magnitude at which `width` values times any weight bytes have a small sum."""
    return min(NARROW, SMALL // (130 * width))


def lower(
    network: real.Network, mean: Floats, spread: Floats, seen: list[Floats], coarse: Collection[int]
) -> tuple[tuple[fixed.Layer, ...], list[Buffer]]:
    """Integer layers for `network`, and a `Buffer` for each of its buffers.

    `mean` and `spread` are the features', in the front end's integers. `seen` holds typical values
    of every buffer. The layers that write the buffers in `coarse` get 8-bit weights or short
    curves, and the rest 16-bit weights or long ones.
    """
    multiplying = (real.Dense, real.Distance, real.UnitLength)
    narrow = {layer.source for layer in network.layers if isinstance(layer, multiplying)}
    narrow.add(network.outputs["embedding"])
    ramps = (x for x in network.layers if isinstance(x, real.Activation) and x.function == "ramp")
    before_ramps = {layer.source for layer in ramps}

    limit = narrow_limit(len(mean))
    layers: list[fixed.Layer] = [_standardise(mean, spread, limit)]
    buffers = [Buffer(1, FEATURE_LIMIT / limit, limit)]
    for number, layer in enumerate(network.layers, start=1):
        largest = max(float(np.abs(seen[number]).max()), _TINY)
        reach = HEADROOM * largest
        limit = WIDE
        if number in narrow:
            share = largest / (largest + _farthest_centre(network, number))
            limit = max(int(share * narrow_limit(seen[number].shape[1])), 1)
        target = _Target(limit, reach, 1 if number in coarse else 2, number in before_ramps)
        lowered, unit, bound = _lower_layer(layer, buffers, target, seen[layer.source].shape[1])
        layers.append(lowered)
        if bound > limit:
            source = Buffer(len(layers), unit, bound)
            lowered, unit, bound = _activation(source, lambda x: x, (-reach, reach), target)
            layers.append(lowered)
        buffers.append(Buffer(len(layers), unit, bound))
    return tuple(layers), buffers


def _farthest_centre(network: real.Network, source: int) -> float:
    """Weighted distances subtract before they multiply, so the difference must be narrow too."""
    sizes = [
        float(np.abs(layer.centres).max())
        for layer in network.layers
        if isinstance(layer, real.Distance) and layer.weights is not None and layer.source == source
    ]
    return max(sizes, default=0.0)


@dataclass(frozen=True)
class _Target:
    """What is asked of a layer.

    Attributes:
        limit: The largest integer in its output.
        reach: The largest real value that a narrow output must hold.
        weight_bytes: 1 for 8-bit weights or a short curve, and 2 for 16 bits or a long one.
        binary_unit: Whether the output's unit should be a power of two. A ramp that follows is
            then a single straight segment.
    """

    limit: int
    reach: float
    weight_bytes: int
    binary_unit: bool

    def unit(self, largest: float) -> float:
        """The unit of an output that can be as large as `largest`."""
        covered = largest if self.limit == WIDE else min(largest, self.reach)
        return max(covered, _TINY) / self.limit


def _lower_layer(
    layer: real.Layer, buffers: list[Buffer], target: _Target, width: int
) -> tuple[fixed.Layer, float, int]:
    """The integer layer, and its output's unit and largest magnitude."""
    source = buffers[layer.source]
    match layer:
        case real.Dense():
            largest = float(_largest(layer.weights, layer.bias, source).max())
            finest = _finest_unit(layer.weights, layer.bias, source)
            unit = max(target.unit(largest), finest)
            if target.binary_unit:
                unit = 2.0 ** max(math.ceil(math.log2(unit)), -_FINEST_RAMP_BITS)
            return _dense(source, layer.weights, layer.bias, unit, target), unit, target.limit
        case real.Distance(weights=None):
            return *_distance(layer, source, target), WIDE
        case real.Distance(weights=np.ndarray() as weights):
            return *_weighted_distance(layer, weights, source, target), WIDE
        case real.Activation(function="step"):
            curve = Curve(-1, 0, np.array([-target.limit, target.limit]))
            return fixed.Activation(source.number, curve), layer.gain / target.limit, target.limit
        case real.Activation(function="ramp") if source.unit in _RAMP_SHIFTS:
            curve = Curve(0, _RAMP_SHIFTS[source.unit], np.array([0, target.limit]))
            return fixed.Activation(source.number, curve), layer.gain / target.limit, target.limit
        case real.Activation():
            low, high = _DOMAINS[layer.function]
            if math.isinf(high):
                high = target.unit(layer.gain * source.unit * source.bound) * target.limit
                high /= layer.gain
            function = real.FUNCTIONS[layer.function]
            return _activation(source, lambda x: layer.gain * function(x), (low, high), target)
        case real.ClassSum():
            curve = _gap_curve(lambda x: np.log1p(np.exp(-x)) / source.unit, source.unit)
            return fixed.ClassSum(source.number, layer.counts, curve), source.unit, WIDE
        case real.ClassMin():
            return fixed.ClassMin(source.number, layer.counts), source.unit, source.bound
        case real.Softmax():
            curve = _gap_curve(
                lambda x: NARROW * np.exp(-x), source.unit * layer.inverse_temperature
            )
            return fixed.Softmax(source.number, curve), 1 / ONE, ONE
        case real.UnitLength():
            limit = min(target.limit, NARROW)
            shift = (width.bit_length() + 2) // 2
            return fixed.UnitLength(source.number, shift, limit), 1 / limit, limit
        case real.Select():
            return fixed.Select(source.number, buffers[layer.by].number), source.unit, source.bound
    raise TypeError(f"no integer form for {type(layer).__name__}")


def _standardise(mean: Floats, spread: Floats, limit: int) -> fixed.Standardise:
    gain = limit / (FEATURE_LIMIT * spread)
    # Shift up as far as leaves room for the feature's whole range.
    up = saturate(np.clip(np.floor(np.log2(WIDE / (FEATURE_LIMIT * spread + 1))), 0, 28))
    scales = replace(_scales(gain / 2.0**up), up=up)
    return fixed.Standardise(0, saturate(mean - 0.5 / gain), scales, limit)


def _scales(gain: Floats, room: Floats | float = math.inf) -> Scales:
    """Scales for gains of at most 1 that shift down by no more than a factor of `room`."""
    down = np.clip(np.floor(np.log2(np.minimum(1 / np.maximum(gain, _TINY), room))), 0, 29)
    multiplier = saturate(np.minimum(gain * 2.0**down, 1) * ONE)
    return Scales(np.zeros_like(multiplier), multiplier, saturate(down))


def _steps(weights: Floats) -> Floats:
    """Each row's weight per count of the first byte."""
    steps: Floats = np.maximum(np.abs(weights).max(axis=1), _TINY) / 127
    return steps


def _largest(weights: Floats, bias: Floats, source: Buffer) -> Floats:
    """The largest magnitude of each output, whichever way the weights are rounded."""
    total = np.abs(weights).sum(axis=1) + _steps(weights) * weights.shape[1]
    largest: Floats = total * source.unit * source.bound + np.abs(bias)
    return largest


def _up(weights: Floats, source: Buffer) -> Floats:
    """How many bits of each row's second byte fit beside the sum of its first."""
    sums = _largest(weights, np.zeros(1), source) / (_steps(weights) * source.unit)
    up: Floats = np.clip(np.floor(np.log2(SMALL / sums)), 0, 8)
    return up


def _finest_unit(weights: Floats, bias: Floats, source: Buffer) -> float:
    """The least output unit at which no scale exceeds 1 and nothing overflows."""
    resolution = _steps(weights) * source.unit / 2 ** _up(weights, source)
    return float(max(resolution.max(), _largest(weights, bias, source).max() / WIDE))


def _dense(
    source: Buffer, weights: Floats, bias: Floats, unit: float, target: _Target
) -> fixed.Dense:
    up = _up(weights, source)
    gain = _steps(weights) * source.unit / 2**up / unit
    scales = _scales(gain, room=WIDE * unit / _largest(weights, bias, source))
    # Round the scale up, then round the weights against the scale that the board will use.
    multiplier = np.clip(np.ceil(gain * 2.0**scales.down * ONE), 1, ONE)
    scales = Scales(saturate(up), saturate(multiplier), scales.down)
    counts = weights * source.unit / unit / _factors(scales)[:, None]
    if target.weight_bytes == 1:
        stored = saturate(counts)[:, None]
    else:
        first, second = np.divmod(saturate(counts * 256) + 128, 256)
        stored = np.stack([first, second - 128], axis=1)
    return fixed.Dense(source.number, stored, _bias(bias / unit, scales), scales, target.limit)


def _factors(scales: Scales) -> Floats:
    return scales.multiplier * 2.0 ** (scales.up - scales.down) / ONE


def _bias(counts: Floats, scales: Scales) -> Ints:
    """The extra half makes the shift that follows round to the nearest."""
    return np.rint((counts + 0.5) * 2.0**scales.down).astype(np.int64)


def _distance(
    layer: real.Distance, source: Buffer, target: _Target
) -> tuple[fixed.Distance, float]:
    offset = layer.offset / layer.gain
    weights, constant = -2 * layer.centres, (layer.centres**2).sum(axis=1) + offset
    # |x|**2 may saturate, but only when it is several times as large as the other terms. So a far
    # sample stays far, and keeps its nearest centre.
    wanted = max(
        4 * _largest(weights, constant, source).max() / WIDE,
        _finest_unit(weights, constant, source),
        target.reach / layer.gain.max() / WIDE,
    )
    shift = min(max(math.ceil(math.log2(wanted / source.unit**2)), 1), 30)
    unit = source.unit**2 * 2**shift
    cross = _dense(source, weights, constant, unit, replace(target, limit=WIDE))

    # Use the centres as they were rounded. Otherwise the squares would not cancel.
    counts = cross.weights[:, 0] + cross.weights[:, 1:].sum(axis=1) / 256
    centres = counts * _factors(cross.scales)[:, None] * unit / source.unit / -2
    constant = (centres**2).sum(axis=1) + offset
    cross = replace(cross, bias=_bias(constant / unit, cross.scales))
    gains = _scales(layer.gain / layer.gain.max())
    lowest = int(saturate(offset.min() / unit))
    return fixed.Distance(cross, shift, lowest, gains), unit * float(layer.gain.max())


def _weighted_distance(
    layer: real.Distance, weights: Floats, source: Buffer, target: _Target
) -> tuple[fixed.WeightedDistance, float]:
    centres = np.clip(layer.centres / source.unit, -NARROW, NARROW)
    step, root_step = 1, 1
    if target.weight_bytes == 1:
        step, root_step = max(math.ceil(np.abs(centres).max() / 127), 1), 128
    top = ONE - root_step
    heaviest = np.maximum(weights.max(axis=1), _TINY)
    roots = root_step * saturate(np.sqrt(weights / heaviest[:, None]) * top / root_step)

    per_square = layer.gain * heaviest * (source.unit * ONE / top) ** 2
    # Let the sum saturate only beyond what is seen, even in the row where it counts least.
    bits = math.ceil(math.log2(4 * target.reach / per_square.min() / WIDE))
    shift = min(max(bits, 1), weights.shape[1].bit_length() + 1)
    largest = per_square * 2**shift * WIDE + np.abs(layer.offset)
    unit = float(largest.max()) / WIDE
    scales = _scales(per_square * 2**shift / unit, room=WIDE * unit / largest)
    bias = _bias(layer.offset / unit, scales)
    rounded = step * saturate(centres / step)
    lowered = fixed.WeightedDistance(
        source.number, rounded, roots, target.weight_bytes, step, shift, bias, scales
    )
    return lowered, unit


def _activation(
    source: Buffer,
    function: Callable[[Floats], Floats],
    domain: tuple[float, float],
    target: _Target,
) -> tuple[fixed.Layer, float, int]:
    ends = np.clip(np.array(domain) / source.unit, -source.bound, source.bound)
    start, stop = math.floor(ends[0]), math.ceil(ends[1])
    unit = max(float(np.abs(function(ends * source.unit)).max()), _TINY) / target.limit
    curve = _curve(
        lambda x: np.clip(function(x * source.unit) / unit, -target.limit, target.limit),
        start,
        stop,
        _SEGMENTS[target.weight_bytes],
    )
    return fixed.Activation(source.number, curve), unit, target.limit


def _gap_curve(function: Callable[[Floats], Floats], unit: float) -> Curve:
    """The curve of a function of the gap between two values, which falls like `exp(-gap)`."""
    stop = math.ceil(min(_EXP_REACH / unit, SMALL))
    curve = _curve(lambda x: function(x * unit), 0, stop, _SEGMENTS[1])
    if stop < SMALL:
        curve.values[-1] = 0
    return curve


def _curve(function: Callable[[Floats], Floats], start: int, stop: int, segments: int) -> Curve:
    """Sample `function` from `start` to at least `stop`, in at most `segments` segments."""
    span = max(stop - start, 1)
    shift = ((span - 1) // segments).bit_length()
    knots = start + np.arange(-(-span >> shift) + 1) * 2.0**shift
    return Curve(start, shift, saturate(function(knots)))
