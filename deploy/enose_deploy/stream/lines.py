"""Splitting one printed line into its numbers, or into the names of a header."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise

from enose_trainer.data.names import is_unit, kind_of

_SEPARATORS = (",", ";", "|")
_ASSIGNMENTS = (":", "=")
_TOKEN = re.compile(r"[:=,;|]|[^\s:=,;|]+")
# Quotes and brackets are dropped, so that a line of JSON reads like `name:value` pairs.
# So are a time of day, and a degree sign that was not printed as UTF-8.
_IGNORED = re.compile(r"""[{}\[\]"']|\d\d?:\d\d:\d\d(\.\d+)?|\ufffd(?=[CF]\b)""")
_GARBLED = re.compile(r"[\x00-\x08\x0e-\x1f\ufffd]")
# No sketch prints `0.` or `.5`, so such text is a piece of a torn number.
_NUMBER = re.compile(r"([-+]?\d{1,20}(?:\.\d{1,20})?(?:e[-+]?\d\d?)?)(.*)", re.I | re.ASCII)
# Arduino prints `nan`, `inf` or `ovf` for a float that it cannot show.
_NO_VALUE = re.compile(r"[-+]?(nan|inf|ovf)|none|null", re.I)
_DECIMAL_COMMAS = re.compile(r"-?\d+(,\d+)?( *[;\t] *-?\d+(,\d+)?)+;?")
_TORN_NUMBER_BEFORE_NAME = re.compile(r"^\d*\.\d+(?=[^\W\d_])")


@dataclass(frozen=True)
class Field:
    """One number of a line. `value` is None where the sketch printed `nan` or the like."""

    name: str
    value: Decimal | None
    unit: str = ""


@dataclass(frozen=True)
class Line:
    """A printed line. `has_words` is true if it holds words that are neither names nor units."""

    text: str
    fields: tuple[Field, ...]
    has_words: bool

    @property
    def shape(self) -> tuple[tuple[str, ...], bool]:
        """What all complete lines of readings from one sketch have in common."""
        return tuple(field.name for field in self.fields), self.has_words


def parse_line(text: str) -> Line:
    """Find the numbers in `text`, with their names and units if it gives them.

    >>> [(f.name, str(f.value), f.unit) for f in parse_line("MQ 3: 0.51 V, temp=21C").fields]
    [('MQ 3', '0.51', 'V'), ('temp', '21', 'C')]
    """
    text = text.strip()
    plain = text.replace(",", ".") if _DECIMAL_COMMAS.fullmatch(text) else _IGNORED.sub(" ", text)
    if _GARBLED.search(plain):  # A reset or a wrong baud rate gives such bytes.
        return Line(text, (), False)
    fields: list[Field] = []
    words: list[str] = []
    name, has_words, after_number = "", False, False
    for token, following in pairwise([*_TOKEN.findall(plain), ","]):
        starts_name = following in _ASSIGNMENTS
        field = None if starts_name else _number(name, token)
        if token in _ASSIGNMENTS:
            name, words = " ".join(words), []
        elif field or token in _SEPARATORS:
            fields += [field] if field else []
            name, words, has_words = "", [], has_words or bool(words)
        elif after_number and not starts_name and is_unit(token):
            fields[-1] = replace(fields[-1], unit=token)
        else:
            words.append(token)
        after_number = field is not None
    return Line(text, tuple(fields), has_words or bool(words))


def header_names(line: Line, reading: Line) -> list[str] | None:
    """Return the names in `line` if it is a header for lines like `reading`.

    >>> header_names(parse_line(".06A0  A1"), parse_line("0.29 0.05"))
    ['A0', 'A1']
    >>> header_names(parse_line("Sensors ready"), parse_line("0.29 0.05")) is None
    True
    """
    separator = next((mark for mark in (";", "\t", "|", ",") if mark in reading.text), None)
    cells = _TORN_NUMBER_BEFORE_NAME.sub("", line.text).lstrip("# ").split(separator)
    names = [name for cell in cells if (name := cell.strip(' "'))]
    if len(names) != len(reading.fields) or any(_number("", name) for name in names):
        return None
    if not all(
        re.match(r"[^\W\d_]", name) and not re.search(r"[:=!]|\.\.", name) for name in names
    ):
        return None
    # A banner can have as many words as a line has numbers, so spaces alone prove no header.
    if separator is None and not all(map(_looks_like_a_channel, names)):
        return None
    return names


def _number(name: str, token: str) -> Field | None:
    if _NO_VALUE.fullmatch(token):
        return Field(name, None)
    match = _NUMBER.fullmatch(token)
    if match and (not match[2] or is_unit(match[2])):
        return Field(name, Decimal(match[1]), match[2])
    return None


def _looks_like_a_channel(name: str) -> bool:
    is_formula = name.isupper() and len(name) <= 4  # such as CO or TVOC
    return is_formula or any(map(str.isdigit, name)) or kind_of(name) is not None
