"""Tables that are wrong in ways that the checksum cannot tell."""

import struct
import zlib

import numpy as np

HEADER = 12
ODD_WORDS = [0, 1, 2, 3, -1, 31, 32, 255, 32767, 2**29, 2**31 - 1, -(2**31)]


def sealed(table):
    """`table` with the right checksum for whatever it now holds."""
    return bytes(table[:8]) + struct.pack("<I", zlib.crc32(table[HEADER:])) + bytes(table[HEADER:])


def with_word(table, offset, value):
    return sealed(table[:offset] + struct.pack("<i", value) + table[offset + 4 :])


def records(table):
    """The offset, kind and number of words of each record."""
    at = HEADER
    while at < len(table):
        kind, _, words, size = struct.unpack_from("<4I", table, at)
        yield at, kind, words
        at += 16 + 4 * words + size + -size % 4


def wrong_sizes(table):
    """Tables in which one record's length, or one layer's width, is one too large."""
    for at, kind, _ in records(table):
        for offset in (8, 12, 16, 20) if kind < 16 else (8, 12):
            (value,) = struct.unpack_from("<i", table, at + offset)
            yield with_word(table, at + offset, value + 1)


def mutations(table, count):
    """Tables with an odd value at the head or tail of a record, where sizes and shifts are."""
    rng = np.random.default_rng(0)
    places = [
        at + 4 * word
        for at, _, words in records(table)
        for word in range(4 + words)
        if word < 12 or word > words - 2
    ]
    return [with_word(table, rng.choice(places), rng.choice(ODD_WORDS)) for _ in range(count)]
