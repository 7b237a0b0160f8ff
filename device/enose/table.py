"""Reads model.bin. docs/arithmetic.md gives the format.

Native kernels check no index, so nothing leaves this module until every size in it adds up.
"""

import struct
from array import array
from binascii import crc32

from micropython import const

_VERSION = const(1)
_MAX_WIDTH = const(32767)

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
_VERDICT = const(20)


class TableError(ValueError):
    """The file is not a table that this runtime can use."""


def require(condition: object) -> None:
    if not condition:
        raise TableError("the model table is malformed")


def zeros(count: int) -> array:
    """A buffer padded to whole groups of four, which is how the dense kernels read and write."""
    return array("i", bytes(4 * (count + 3 & ~3)))


def read_records(path: str) -> list:
    """Each record's kind, source buffer, words and bytes, once the checksum is found right."""
    with open(path, "rb") as file:
        header = file.read(12)
        if len(header) < 12 or header[:4] != b"NOSE":
            raise TableError("not an enose model table")
        version, expected = struct.unpack("<II", header[4:])
        if version != _VERSION:
            raise TableError("the model table has format %d; update the runtime" % version)
        checksum = left = 0
        while chunk := file.read(256):
            checksum = crc32(chunk, checksum)
            left += len(chunk)
        if checksum != expected:
            raise TableError("the model table is damaged (wrong checksum)")

        file.seek(12)
        records = []
        while left:
            require(left >= 16)
            kind, source, words, size = struct.unpack("<4I", file.read(16))
            left -= 16 + 4 * words + size
            require(left >= 0)
            records.append((kind, source, array("i", file.read(4 * words)), file.read(size)))
    require(len(records) > 5 and records[-1][0] == _VERDICT)
    for i in range(4):
        require(records[i][0] == _TEXT + i)
    return records


def plan_layers(records: list, first: array, width: int, heavy: object, light: object) -> tuple:
    """The kernel calls that run the layers from buffer `first`, and a view of every buffer."""
    calls = []
    buffers = [first]
    views = [memoryview(first)[:width]]
    for kind, source, layer, extra in records:
        inputs, outputs, third = layer[:3]
        require(inputs == len(views[source]) and 0 < outputs <= _MAX_WIDTH)
        rows = inputs
        size = 0
        if kind in (_DENSE, _DISTANCE, _WEIGHTED_DISTANCE):
            require(layer[3] in (1, 2))
            rows = outputs * layer[3]
            words = 4 + 2 * outputs
            size = (rows + 3 & ~3) * (inputs + 3 & ~3)
            functions = (heavy.dense,)
            if kind == _DISTANCE:
                words += 2 + outputs
                functions = (heavy.dense, heavy.add_length)
            elif kind == _WEIGHTED_DISTANCE:
                words += 1
                size = 2 * rows * inputs
                rows = outputs
                functions = (light.weighted_distance,)
        elif kind in (_CLASS_SUM, _CLASS_MIN):
            start = 2 if kind == _CLASS_MIN else _curve_end(layer)
            require(min(layer[start:]) > 0 and sum(layer[start:]) == inputs)
            rows = outputs
            words = start + outputs
            functions = (light.class_min if kind == _CLASS_MIN else light.class_sum,)
        elif kind == _SELECT:
            require(outputs == 1 and len(views[third]) == inputs)
            rows = 1
            words = 3
            functions = (light.select,)
        else:
            require(outputs == inputs)
            if kind == _STANDARDISE:
                words = 3 + 2 * inputs
                functions = (heavy.standardise,)
            elif kind == _UNIT_LENGTH:
                words = 4
                functions = (light.unit_length,)
            else:
                require(kind in (_ACTIVATION, _SOFTMAX))
                words = _curve_end(layer)
                functions = (light.activation if kind == _ACTIVATION else light.softmax,)
        require(len(layer) == words and len(extra) == size)
        if kind == _SELECT:
            extra = buffers[third]
        target = zeros(rows)
        calls += [(function, layer, buffers[source], target, extra) for function in functions]
        buffers.append(target)
        views.append(memoryview(target)[:outputs])
    return calls, views


def _curve_end(layer: array) -> int:
    require(0 <= layer[3] < 30 and layer[4] > 0)
    return 6 + layer[4]
