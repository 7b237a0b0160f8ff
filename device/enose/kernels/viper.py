"""The heavy loops in viper. `portable` says the same more plainly; `light` explains `pad`."""

import micropython
from micropython import const

from enose.kernels.light import PAD

_WIDE = const(0x1FFFFFFF)


@micropython.viper
def transform(record: ptr32, readings: ptr32, target: ptr32):
    pad = int(PAD)
    wide = _WIDE
    for channel in range(record[0]):
        x = readings[channel] << pad >> pad
        size = x if x >= 0 else -1 - x
        if size >= wide:
            size = wide
        elif x < 0:
            size += 1
        knee = record[130 + 2 * channel]
        if knee:
            size += knee
            octave = 29
            step = 16
            while step:
                if not size >> 30 - step:
                    size <<= step
                    octave -= step
                step >>= 1
            index = 1 + (size >> 22 & 127)
            low = record[index]
            rise = (record[index + 1] - low) * (size >> 10 & 0xFFF) >> 12
            size = (octave << 24) + low + rise - record[131 + 2 * channel]
        target[channel] = size if x >= 0 else 0 - size


@micropython.viper
def standardise(layer: ptr32, source: ptr32, target: ptr32, _):
    pad = int(PAD)
    limit = layer[2]
    for i in range(layer[0]):
        scale = layer[4 + 2 * i]
        up = scale >> 16 & 255
        reach = _WIDE >> up
        value = source[i] - layer[3 + 2 * i] << pad >> pad
        if value > reach:
            value = reach
        elif value + reach < 0:
            value = 0 - reach
        value <<= up
        multiplier = scale & 0xFFFF
        value = (value >> 15) * multiplier + ((value & 0x7FFF) * multiplier >> 15) >> (scale >> 24)
        if value > limit:
            value = limit
        elif value + limit < 0:
            value = 0 - limit
        target[i] = value


@micropython.viper
def dense(layer: ptr32, source: ptr32, target: ptr32, weights: ptr32):
    """Sums four rows at a time, by the method that `thumb.dense` describes."""
    pad = int(PAD)
    end = int(source) + (layer[0] + 3 >> 2 << 4)
    offset = 0
    for i in range(layer[0] + 3 >> 2 << 2):
        offset += source[i]
    offset <<= 7

    digits = layer[3]
    row = 0
    while row < layer[1] * digits:
        sum0 = sum1 = sum2 = sum3 = 0
        x = source
        while int(x) != end:
            word = uint(weights[0])
            value = x[0]
            sum0 += int(word) * value
            sum1 += int(word >> 8) * value
            sum2 += int(word >> 16) * value
            sum3 += int(word >> 24) * value
            word = uint(weights[1])
            value = x[1]
            sum0 += int(word) * value
            sum1 += int(word >> 8) * value
            sum2 += int(word >> 16) * value
            sum3 += int(word >> 24) * value
            x = ptr32(int(x) + 8)
            weights = ptr32(int(weights) + 8)
        target[row] = sum0 - (sum1 << 8) - offset
        target[row + 1] = sum1 - (sum2 << 8) - offset
        target[row + 2] = sum2 - (sum3 << 8) - offset
        target[row + 3] = sum3 - offset
        row += 4

    limit = layer[2]
    for j in range(layer[1]):
        scale = layer[5 + 2 * j]
        up = scale >> 16 & 255
        value = target[j * digits] << pad >> pad << up
        if digits == 2:
            value += target[2 * j + 1] << pad >> pad >> 8 - up
        multiplier = scale & 0xFFFF
        value = (value >> 15) * multiplier + ((value & 0x7FFF) * multiplier >> 15)
        value = value + layer[4 + 2 * j] << pad >> pad >> (scale >> 24)
        if value > limit:
            value = limit
        elif value + limit < 0:
            value = 0 - limit
        target[j] = value


@micropython.viper
def add_length(layer: ptr32, source: ptr32, target: ptr32, _):
    pad = int(PAD)
    wide = _WIDE
    tail = 4 + 2 * layer[1]
    shift = layer[tail]
    lowest = layer[tail + 1] << pad >> pad
    length = 0
    for i in range(layer[0]):
        value = source[i] << pad >> pad
        length += value * value >> shift
        if length > wide:
            length = wide
    for j in range(layer[1]):
        value = length + target[j] << pad >> pad
        if value < lowest:
            value = lowest
        elif value > wide:
            value = wide
        scale = layer[tail + 2 + j]
        multiplier = scale & 0xFFFF
        value = (value >> 15) * multiplier + ((value & 0x7FFF) * multiplier >> 15)
        target[j] = value >> (scale >> 24)
