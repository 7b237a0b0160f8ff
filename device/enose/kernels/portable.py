"""Every layer in plain Python. No result leaves 31 bits, so nothing is allocated."""

from array import array
from builtins import abs, max, min  # MicroPython finds a global much sooner than a built-in

from micropython import const

_WIDE = const(0x1FFFFFFF)
_NARROW = const(0x7FFF)


def _clamp(value: int, limit: int) -> int:
    return limit if value > limit else -limit if value < -limit else value


def _multiply(value: int, multiplier: int) -> int:
    """`value * multiplier >> 15` for 31 bits of value and a multiplier of at most 2**15."""
    return (value >> 15) * multiplier + ((value & 0x7FFF) * multiplier >> 15)


def _scale(raised: int, scale: int, bias: int) -> int:
    return _multiply(raised, scale & 0xFFFF) + bias >> (scale >> 24)


def _add_square(total: int, value: int, shift: int) -> int:
    value = _clamp(value, _NARROW)
    return min(total + (value * value >> shift), _WIDE)


def _curve(layer: array, x: int) -> int:
    along = max(x - layer[2], 0)
    shift = layer[3]
    index = along >> shift
    if index >= layer[4]:
        return layer[5 + layer[4]]
    fraction = along - (index << shift) << 29 - shift >> 14
    return layer[5 + index] + _multiply(layer[6 + index] - layer[5 + index], fraction)


def run(calls: tuple) -> None:
    for function, layer, source, target, extra in calls:
        function(layer, source, target, extra)


def transform(record: array, readings: array, target: array) -> None:
    for channel in range(record[0]):
        x = _clamp(readings[channel], _WIDE)
        knee = record[130 + 2 * channel]
        if knee:
            mantissa = abs(x) + knee
            octave = 29
            for step in (16, 8, 4, 2, 1):
                if not mantissa >> 30 - step:
                    mantissa <<= step
                    octave -= step
            index = 1 + (mantissa >> 22 & 127)
            rise = (record[index + 1] - record[index]) * (mantissa >> 10 & 0xFFF) >> 12
            log = (octave << 24) + record[index] + rise - record[131 + 2 * channel]
            x = -log if x < 0 else log
        target[channel] = x


def average(work: array, level: array, channels: int, count: int) -> bool:
    """Add a reading to a mean of `count`, and say whether that completes it.

    `work` holds the reading, then what each channel's division left over, then the readings seen.
    """
    seen = work[2 * channels]
    for channel in range(channels):
        total = work[channel] + (work[channels + channel] if seen else 0)
        level[channel] = total // count + (level[channel] if seen else 0)
        work[channels + channel] = total % count
    work[2 * channels] = (seen + 1) % count
    return seen + 1 == count


def first_drifted(record: array, levels: array) -> int:
    for channel in range(record[0]):
        if not record[3 + 3 * channel] <= levels[channel] <= record[4 + 3 * channel]:
            return channel
    return -1


def subtract_baseline(record: array, levels: array, target: array, _: None) -> None:
    channels = record[0]
    for i in range(record[1]):
        baseline = levels[i % channels] if record[2 + 3 * (i % channels)] else 0
        target[i] = _clamp(levels[channels + i] - baseline, _WIDE)


def standardise(layer: array, source: array, target: array, _: None) -> None:
    for i in range(layer[0]):
        scale = layer[4 + 2 * i]
        up = scale >> 16 & 255
        raised = _clamp(source[i] - layer[3 + 2 * i], _WIDE >> up) << up
        target[i] = _clamp(_scale(raised, scale, 0), layer[2])


def dense(layer: array, source: array, target: array, weights: bytes) -> None:
    digits = layer[3]
    offset = -128 * sum(source)  # takes off the 128 that is added to every digit
    padding = 4 * (-layer[0] & 3)
    at = 0
    for j in range(0, layer[1] * digits, 4):
        sum0 = sum1 = sum2 = sum3 = offset
        for x in source:
            sum0 += weights[at] * x
            sum1 += weights[at + 1] * x
            sum2 += weights[at + 2] * x
            sum3 += weights[at + 3] * x
            at += 4
        at += padding
        if digits == 1:
            _finish(layer, target, j, sum0, 0)
            _finish(layer, target, j + 1, sum1, 0)
            _finish(layer, target, j + 2, sum2, 0)
            _finish(layer, target, j + 3, sum3, 0)
        else:
            _finish(layer, target, j >> 1, sum0, sum1)
            _finish(layer, target, (j >> 1) + 1, sum2, sum3)


def _finish(layer: array, target: array, j: int, first: int, second: int) -> None:
    """Scale the sums of output `j`, unless it is only padding."""
    if j < layer[1]:
        scale = layer[5 + 2 * j]
        up = scale >> 16 & 255
        raised = (first << up) + (second >> 8 - up)
        target[j] = _clamp(_scale(raised, scale, layer[4 + 2 * j]), layer[2])


def add_length(layer: array, source: array, target: array, _: bytes) -> None:
    """Finish a distance layer, whose cross terms `dense` has left in `target`."""
    tail = 4 + 2 * layer[1]
    length = 0
    for i in range(layer[0]):
        length = _add_square(length, source[i], layer[tail])
    for j in range(layer[1]):
        squared = min(max(length + target[j], layer[tail + 1]), _WIDE)
        target[j] = _scale(squared, layer[tail + 2 + j], 0)


def weighted_distance(layer: array, source: array, target: array, pairs: bytes) -> None:
    shift = layer[-1]
    at = 0
    for j in range(layer[1]):
        total = 0
        for i in range(layer[0]):
            if layer[3] == 1:
                centre = (pairs[at] - 128) * layer[2]
                root = pairs[at + 1] << 7
            else:
                centre = (pairs[at] | pairs[at + 1] << 8) - 32768
                root = pairs[at + 2] | pairs[at + 3] << 8
            at += 2 * layer[3]
            total = _add_square(total, min(abs(source[i] - centre), _NARROW) * root >> 15, shift)
        target[j] = _clamp(_scale(total, layer[5 + 2 * j], layer[4 + 2 * j]), _WIDE)


def activation(layer: array, source: array, target: array, _: None) -> None:
    for i in range(layer[0]):
        target[i] = _curve(layer, source[i])


def class_sum(layer: array, source: array, target: array, _: None) -> None:
    start = 0
    for j in range(layer[1]):
        stop = start + layer[6 + layer[4] + j]
        total = -source[start]
        for i in range(start + 1, stop):
            value = -source[i]
            total = min(max(total, value) + _curve(layer, abs(total - value)), _WIDE)
        target[j] = total
        start = stop


def class_min(layer: array, source: array, target: array, _: None) -> None:
    start = 0
    for j in range(layer[1]):
        stop = start + layer[2 + j]
        least = _WIDE
        for i in range(start, stop):
            least = min(least, source[i])
        target[j] = least
        start = stop


def gaps(layer: array, source: array, target: array, _: None) -> None:
    """Begin a softmax with how far each value is below the largest."""
    largest = source[argmax(source, layer[0])]
    for i in range(layer[0]):
        target[i] = largest - source[i]


def shares(layer: array, source: array, target: array, _: None) -> None:
    """End a softmax with each value's share of 2**15."""
    total = 0
    for i in range(layer[0]):
        total += source[i]
    for i in range(layer[0]):
        target[i] = (source[i] << 15) // max(total, 1)


def unit_length(layer: array, source: array, target: array, _: None) -> None:
    limit = layer[2]
    shift = layer[3]
    bits = 1
    for i in range(layer[0]):
        bits |= abs(source[i])
    up = 0
    while bits << up < 0x4000:
        up += 1
    total = 0
    for i in range(layer[0]):
        total = _add_square(total, source[i] << up, 2 * shift)
    root = 0
    for bit in range(14, -1, -1):
        trial = root | 1 << bit
        if trial * trial <= total:
            root = trial
    for i in range(layer[0]):
        target[i] = _clamp((source[i] << up) * limit // max(root, 1) >> shift, limit)


def select(layer: array, source: array, target: array, by: array) -> None:
    target[0] = source[argmax(by, layer[0])]


def argmax(values: array, count: int) -> int:
    best = 0
    for i in range(count):
        if values[i] > values[best]:
            best = i
    return best


def squared_distance(sizes: array, values: array, stored: array, start: int) -> int:
    """`sizes` holds the number of values and the shift of their squares."""
    total = 0
    for i in range(sizes[0]):
        total = _add_square(total, values[i] - stored[start + i], sizes[1])
    return total
