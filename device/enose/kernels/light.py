"""The light layers in viper, for the viper and Thumb kernels. `portable` says the same plainly.

Viper's `ptr32` does not extend the sign, so on a 64-bit machine `<< pad >> pad` does.
"""

import sys
from array import array

import micropython
from micropython import const

PAD = 32 if sys.maxsize >> 32 else 0

_WIDE = const(0x1FFFFFFF)
_NARROW = const(0x7FFF)


@micropython.viper
def average(work: ptr32, level: ptr32, channels: int, seen: int, count: int):
    pad = int(PAD)
    for channel in range(channels):
        total = work[channel] << pad >> pad
        mean = 0
        if seen:
            total += work[channels + channel]
            mean = level[channel]
        share = total // count
        level[channel] = mean + share
        work[channels + channel] = total - share * count


@micropython.viper
def first_drifted(record: ptr32, levels: ptr32) -> int:
    pad = int(PAD)
    for channel in range(record[0]):
        level = levels[channel]
        if (level - record[3 + 3 * channel] | record[4 + 3 * channel] - level) << pad < 0:
            return channel
    return -1


@micropython.viper
def subtract_baseline(record: ptr32, levels: ptr32, target: ptr32, _):
    pad = int(PAD)
    wide = _WIDE
    channel = 0
    for i in range(record[1]):
        value = levels[record[0] + i] - levels[channel] * record[2 + 3 * channel] << pad >> pad
        if value > wide:
            value = wide
        elif value + wide < 0:
            value = 0 - wide
        target[i] = value
        channel += 1
        if channel == record[0]:
            channel = 0


@micropython.viper
def weighted_distance(layer: ptr32, source: ptr32, target: ptr32, pairs: ptr8):
    pad = int(PAD)
    wide = _WIDE
    shift = layer[4 + 2 * layer[1]]
    for j in range(layer[1]):
        total = 0
        for i in range(layer[0]):
            if layer[3] == 1:
                value = (pairs[0] - 128) * layer[2]
                root = pairs[1] << 7
            else:
                value = (pairs[0] | pairs[1] << 8) - 32768
                root = pairs[2] | pairs[3] << 8
            pairs = ptr8(int(pairs) + 2 * layer[3])
            value = source[i] - value << pad >> pad
            if value < 0:
                value = 0 - value
            if value >> 15:
                value = _NARROW
            value = value * root >> 15
            total += value * value >> shift
            if total > wide:
                total = wide
        scale = layer[5 + 2 * j]
        multiplier = scale & 0xFFFF
        value = (total >> 15) * multiplier + ((total & 0x7FFF) * multiplier >> 15)
        value = value + layer[4 + 2 * j] << pad >> pad >> (scale >> 24)
        if value > wide:
            value = wide
        elif value + wide < 0:
            value = 0 - wide
        target[j] = value


@micropython.viper
def activation(layer: ptr32, source: ptr32, target: ptr32, _):
    pad = int(PAD)
    shift = layer[3]
    for i in range(layer[0]):
        along = source[i] - layer[2] << pad >> pad
        if along < 0:
            along = 0
        index = along >> shift
        if index >= layer[4]:
            target[i] = layer[5 + layer[4]]
        else:
            fraction = along - (index << shift) << 29 - shift >> 14
            low = layer[5 + index]
            rise = layer[6 + index] - low << pad >> pad
            target[i] = low + (rise >> 15) * fraction + ((rise & 0x7FFF) * fraction >> 15)


@micropython.viper
def class_sum(layer: ptr32, source: ptr32, target: ptr32, _):
    pad = int(PAD)
    wide = _WIDE
    shift = layer[3]
    segments = layer[4]
    i = 0
    for j in range(layer[1]):
        stop = i + layer[6 + segments + j]
        total = 0 - source[i] << pad >> pad
        i += 1
        while i < stop:
            gap = total + source[i] << pad >> pad
            i += 1
            if gap < 0:
                total -= gap
                gap = 0 - gap
            index = gap >> shift
            if uint(index) >= uint(segments):
                total += layer[5 + segments]
            else:
                fraction = gap - (index << shift) << 29 - shift >> 14
                low = layer[5 + index]
                rise = layer[6 + index] - low
                total += low + (rise >> 15) * fraction + ((rise & 0x7FFF) * fraction >> 15)
            if total > wide:
                total = wide
        target[j] = total


@micropython.viper
def class_min(layer: ptr32, source: ptr32, target: ptr32, _):
    pad = int(PAD)
    i = 0
    for j in range(layer[1]):
        stop = i + layer[2 + j]
        least = source[i] << pad
        while i < stop:
            value = source[i] << pad
            if value < least:
                least = value
            i += 1
        target[j] = least >> pad


@micropython.viper
def softmax(layer, source, target, _):
    count = ptr32(layer)[0]
    values = ptr32(source)
    terms = ptr32(target)
    largest = values[int(argmax(source, count))]
    for i in range(count):
        terms[i] = largest - values[i]
    activation(layer, target, target, None)
    total = 0
    for i in range(count):
        total += terms[i]
    if total < 1:
        total = 1
    for i in range(count):
        terms[i] = (terms[i] << 15) // total


@micropython.viper
def unit_length(layer: ptr32, source: ptr32, target: ptr32, _):
    pad = int(PAD)
    limit = layer[2]
    shift = layer[3]
    bits = 1
    for i in range(layer[0]):
        value = source[i] << pad >> pad
        bits |= value if value >= 0 else 0 - value
    up = 0
    while not bits << up >> 14:
        up += 1
    total = 0
    for i in range(layer[0]):
        value = source[i] << pad >> pad << up
        total += value * value >> 2 * shift
        if total > _WIDE:
            total = _WIDE
    root = 0
    bit = 0x4000
    while bit:
        if (root + bit) * (root + bit) <= total:
            root += bit
        bit >>= 1
    if not root:
        root = 1
    for i in range(layer[0]):
        value = (source[i] << pad >> pad << up) * limit // root >> shift
        if value > limit:
            value = limit
        elif value + limit < 0:
            value = 0 - limit
        target[i] = value


def select(layer: array, source: array, target: array, by: array) -> None:
    target[0] = source[argmax(by, layer[0])]


@micropython.viper
def argmax(values: ptr32, count: int) -> int:
    pad = int(PAD)
    best = 0
    for i in range(count):
        if values[i] << pad > values[best] << pad:
            best = i
    return best


@micropython.viper
def squared_distance(values: ptr32, count: int, stored: ptr32, start: int, shift: int) -> int:
    pad = int(PAD)
    total = 0
    for i in range(count):
        value = values[i] - stored[start + i] << pad >> pad
        if uint(value + _NARROW) > uint(2 * _NARROW):
            value = _NARROW
        total += value * value >> shift
        if total > _WIDE:
            return _WIDE
    return total
