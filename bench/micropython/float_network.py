"""A nose on a feature table in plain float MicroPython, as one would write it by hand."""

import json
from array import array
from math import copysign, exp, log, tanh


def load():
    """Each step's function, source buffer and parameters. Numbers are in floats.bin."""
    with open("floats.json") as file:
        plan = json.load(file)
    with open("floats.bin", "rb") as file:
        return [
            (globals()[name], source, [array("f", file.read(4 * size)) for size in sizes])
            for name, source, sizes in plan
        ]


def run(steps, readings):
    buffers = [readings]
    for function, source, parameters in steps:
        buffers.append(function(buffers[source], *parameters))
    return buffers


def features(x, knee, mean, spread):
    return [
        max(-32, min(32, (copysign(log(1 + abs(v) / k), v) - m) / s))
        for v, k, m, s in zip(x, knee, mean, spread)
    ]


def dense(x, weights, bias):
    out = []
    at = 0
    for total in bias:
        for value in x:
            total += weights[at] * value
            at += 1
        out.append(total)
    return out


def distance(x, centres, gain, offset):
    out = []
    at = 0
    for j in range(len(gain)):
        total = 0.0
        for value in x:
            gap = value - centres[at]
            total += gap * gap
            at += 1
        out.append(gain[j] * total + offset[j])
    return out


def apply_tanh(x, gain):
    return [gain[0] * tanh(value) for value in x]


def apply_gaussian(x, gain):
    return [gain[0] * exp(-max(value, 0)) for value in x]


def class_min(x, counts):
    return [min(run) for run in _runs(x, counts)]


def class_sum(x, counts):
    out = []
    for run in _runs(x, counts):
        least = min(run)
        out.append(log(sum(exp(least - value) for value in run)) - least)
    return out


def softmax(x, inverse_temperature):
    largest = max(x)
    terms = [exp(inverse_temperature[0] * (value - largest)) for value in x]
    total = sum(terms)
    return [term / total for term in terms]


def _runs(x, counts):
    start = 0
    for count in counts:
        yield x[start : start + int(count)]
        start += int(count)
