"""Reads model.bin into a `Model`. docs/arithmetic.md gives the format.

Native kernels check no index, so nothing leaves this module until every size in it adds up.
"""

import json
import struct
from array import array
from binascii import crc32

from micropython import const

from enose.kernels import find

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_VERSION = const(1)
_ONE = const(32768)
_MAX_WIDTH = const(32767)
_MAX_READINGS = const(0x1FFFFFFF)
_LOG_WORDS = const(129)

_STANDARDISE = const(0)
_DENSE = const(1)
_DISTANCE = const(2)
_WEIGHTED_DISTANCE = const(3)
_ACTIVATION = const(4)
_CLASS_SUM = const(5)
_CLASS_MIN = const(6)
_SOFTMAX = const(7)
_UNIT_LENGTH = const(8)
_SELECT = const(9)
_TEXT = const(16)
_WINDOW = const(17)
_TRANSFORM = const(18)
_BASELINE = const(19)
_VERDICT = const(20)

_FUNCTIONS = (
    ("standardise",),
    ("dense",),
    ("dense", "add_length"),
    ("weighted_distance",),
    ("activation",),
    ("class_sum",),
    ("class_min",),
    ("gaps", "activation", "shares"),
    ("unit_length",),
    ("select",),
)
"""The kernel functions that make up each kind of layer."""


def load(model: "Any", path: str) -> None:
    """Give `model` its attributes, its buffers and the kernel calls that fill them.

    Raises ValueError, with the cause, for a file that cannot be used.
    """
    size = _check_file(path)
    try:
        records = _read_records(path, size)
        kinds = [record[0] for record in records]
        _require(kinds[:4] + kinds[-1:] == [_TEXT, _WINDOW, _TRANSFORM, _BASELINE, _VERDICT])
        calls: list = []
        buffers = [_load_frontend(model, calls, *(record[2] for record in records[1:4]))]
        for record in records[4:-1]:
            _load_layer(model.kernel, calls, buffers, *record)
        _load_text(model, records[0][3])
        _load_verdict(model, records[-1][2], buffers)
    except (ValueError, LookupError, TypeError, OverflowError):
        raise ValueError("the table is malformed")
    model._calls = tuple(calls)
    model._run = find(model.kernel, "run")


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _buffer(width: int, room: int = 0) -> memoryview:
    """Zeros, with room up to a multiple of four, because dense kernels work in fours."""
    return memoryview(array("i", bytes(4 * (max(width, room) + 3 & ~3))))[:width]


def _check_file(path: str) -> int:
    """The size of the records, once the header and the checksum are found right."""
    with open(path, "rb") as file:
        header = file.read(12)
        if len(header) < 12 or header[:4] != b"NOSE":
            raise ValueError("not an enose model table")
        version, expected = struct.unpack("<II", header[4:])
        if version != _VERSION:
            raise ValueError("the table has format %d; update the runtime" % version)
        checksum = size = 0
        while chunk := file.read(256):
            checksum = crc32(chunk, checksum)
            size += len(chunk)
    if checksum != expected:
        raise ValueError("the table is damaged (wrong checksum)")
    return size


def _read_records(path: str, left: int) -> list:
    """Each record's kind, source buffer, words and bytes."""
    records = []
    with open(path, "rb") as file:
        file.seek(12)
        while left:
            kind, source, words, size = struct.unpack("<4I", file.read(16))
            left -= 16 + 4 * words + size
            _require(left >= 0)
            records.append((kind, source, array("i", file.read(4 * words)), file.read(size)))
    return records


def _load_frontend(
    model: "Any", calls: list, edges: array, knees: array, baseline: array
) -> memoryview:
    """Returns the buffer of responses."""
    model.baseline_readings = edges[0]
    model.readings = edges[-1]
    model._width = channels = knees[0]
    width = channels * (len(edges) - 1)
    _require(0 < width <= _MAX_WIDTH and len(knees) == 1 + _LOG_WORDS + 2 * channels)

    ends = list(edges if edges[0] else edges[1:])
    counts = [end - start for start, end in zip([0] + ends, ends)]
    _require(min(counts) > 0 and model.readings <= _MAX_READINGS)
    levels = _buffer(len(counts) * channels)
    model._work = _buffer(2 * channels + 1 if max(counts) > 1 else 1)
    transform = find(model.kernel, "transform")
    step: tuple = ()
    for i in reversed(range(len(counts))):
        level = levels[i * channels :]
        average = find(model.kernel, "average") if counts[i] > 1 else None
        work = model._work if average else level
        step = (transform, knees, work, average, level, channels, counts[i], step)
    model._first_step = step
    if not edges[0]:
        return levels

    _require(len(baseline) == 2 + 3 * channels and tuple(baseline[:2]) == (channels, width))
    model._baseline = baseline
    model._first_drifted = find(model.kernel, "first_drifted")
    responses = _buffer(width)
    calls.append((find(model.kernel, "subtract_baseline"), baseline, levels, responses, None))
    return responses


def _load_layer(
    kernel: str, calls: list, buffers: list, kind: int, number: int, layer: array, extra: bytes
) -> None:
    source = buffers[number]
    inputs, outputs = layer[:2]
    _require(inputs == len(source) and 0 < outputs <= _MAX_WIDTH)
    words, size, room = _sizes(kind, layer, inputs, outputs)
    _require(len(layer) == words and len(extra) == size)
    if kind == _SELECT:
        extra = buffers[layer[2]]
        _require(len(extra) == inputs)
    target = _buffer(outputs, room)
    for function in _FUNCTIONS[kind]:
        calls.append((find(kernel, function), layer, source, target, extra))
        if kind == _SOFTMAX:
            source = target
    buffers.append(target)


def _sizes(kind: int, layer: array, inputs: int, outputs: int) -> tuple:
    """The words and bytes that a layer must have, and the room that it needs in its target."""
    if kind in (_DENSE, _DISTANCE, _WEIGHTED_DISTANCE):
        _require(layer[3] in (1, 2))
        rows = outputs * layer[3]
        if kind == _WEIGHTED_DISTANCE:
            return 5 + 2 * outputs, 2 * rows * inputs, 0
        words = 4 + 2 * outputs if kind == _DENSE else 6 + 3 * outputs
        return words, (rows + 3 & ~3) * (inputs + 3 & ~3), rows
    if kind in (_CLASS_SUM, _CLASS_MIN):
        start = 2 if kind == _CLASS_MIN else _curve_end(layer)
        _require(min(layer[start:]) > 0 and sum(layer[start:]) == inputs)
        return start + outputs, 0, 0
    if kind == _SELECT:
        return 3, 0, 0
    _require(outputs == inputs)
    if kind == _STANDARDISE:
        return 3 + 2 * inputs, 0, 0
    return 4 if kind == _UNIT_LENGTH else _curve_end(layer), 0, 0


def _curve_end(layer: array) -> int:
    _require(0 <= layer[3] < 30 and layer[4] > 0)
    return 6 + layer[4]


def _load_text(model: "Any", content: bytes) -> None:
    text = json.loads(content)
    _require(len(text["channels"]) == len(text["exponents"]) == model._width)
    model._text = content
    model.labels = tuple(text["labels"])
    model.rate_hz = text["rate_hz"]
    model.amount_scale = text["amount_scale"]
    model.amount_unit = text["amount_unit"]


def _load_verdict(model: "Any", verdict: array, buffers: list) -> None:
    scores, probabilities, embedding, distances, amount = verdict[:5]
    model.threshold, shift, model.embedding_id = verdict[5:8]
    model.scores = buffers[scores] if model.labels else _buffer(1)
    model.probabilities = buffers[probabilities] if model.labels else memoryview(array("i", [_ONE]))
    model.embedding = buffers[embedding]
    model.distances = buffers[distances]
    model.has_amount = amount >= 0
    if model.has_amount:
        model._amount = buffers[amount]
        model._ranges = verdict[8:]
    model._sizes = array("i", [len(model.embedding), shift])
    model._argmax = find(model.kernel, "argmax")
    model._squared_distance = find(model.kernel, "squared_distance")
    classes = max(len(model.labels), 1)
    _require(len(model.scores) == len(model.probabilities) == classes)
    _require(len(verdict) == 8 + 2 * classes)
