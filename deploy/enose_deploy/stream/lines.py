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
# So are a time of day, and a degree sign that was printed as a star or not as UTF-8.
_IGNORED = re.compile(r"""[{}\[\]"']|\d\d?:\d\d?:\d\d?(\.\d+)?|[*\ufffd](?=[CF]\b)""")
# Plotters and receivers want marks around a line, as in `(1, 2)`, `<1,2>`, `$1 2;` or `/*1,2*/`.
_FRAME = re.compile(r"^(/\*|[(<>$#@*!&]+)|(\*/|[)>$#@*!&]+);?$")
_OTHER_SEPARATORS = re.compile(r"-?[\d.]+((:-?[\d.]+){2,}|( ?[/#&] ?-?[\d.]+)+)")
_ARROW_AFTER_NAME = re.compile(r"\b([^\W\d]\w*) ?[-=]+> ?(?=-?\d)")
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
    """A printed line.

    Its `words` are all that is neither a number, a name nor a unit. `numbers_lead` is true if no
    such word comes before a number.
    """

    text: str
    fields: tuple[Field, ...]
    words: tuple[str, ...]
    numbers_lead: bool = True

    @property
    def shape(self) -> tuple[tuple[str, ...], bool]:
        """What all complete lines of readings from one sketch have in common."""
        return tuple(field.name for field in self.fields), bool(self.words)

    def is_like(self, reading: "Line") -> bool:
        """Tell whether this line is a reading too. A remark may come and go with an odour.

        >>> parse_line("mq2: 712 | Smoke detected!").is_like(parse_line("mq2: 130"))
        True
        >>> [parse_line(text).is_like(parse_line("1,2")) for text in ("7,8,ALARM", "Step 1 of 2")]
        [True, False]
        """
        names = self.shape[0]
        if self.shape == reading.shape:
            return True
        # A torn line has pieces of numbers, and a banner has words among its numbers.
        if names != reading.shape[0] or any(map(has_digit, self.words + reading.words)):
            return False
        return any(names) or (len(names) > 1 and self.numbers_lead and reading.numbers_lead)


def parse_line(text: str) -> Line:
    """Find the numbers in `text`, with their names and units if it gives them.

    >>> [(f.name, str(f.value), f.unit) for f in parse_line("MQ 3: 0.51 V, temp=21C").fields]
    [('MQ 3', '0.51', 'V'), ('temp', '21', 'C')]
    """
    text = text.strip()
    plain = _plain(text)
    if _GARBLED.search(plain):  # A reset or a wrong baud rate gives such bytes.
        return Line(text, (), ())
    fields: list[Field] = []
    words: list[str] = []
    other_words: list[str] = []
    name, after_number, numbers_lead = "", False, True
    for token, following in pairwise([*_TOKEN.findall(plain), ","]):
        starts_name = following in _ASSIGNMENTS
        field = None if starts_name else _number(name, token)
        if token in _ASSIGNMENTS:
            name, words = " ".join(words), []
        elif field or token in _SEPARATORS:
            fields += [field] if field else []
            other_words += words
            numbers_lead &= not (field and other_words)
            name, words = "", []
        elif after_number and not starts_name and is_unit(token):
            fields[-1] = replace(fields[-1], unit=token)
        else:
            words.append(token)
        after_number = field is not None
    return Line(text, tuple(fields), (*other_words, *words), numbers_lead)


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
    values = [cell for cell in reading.text.split(separator) if cell.strip(' "')]
    if len(names) == len(values) != len(reading.fields):  # Some columns hold text.
        names = [name for name, cell in zip(names, values, strict=True) if parse_line(cell).fields]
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


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _plain(text: str) -> str:
    """Return `text` with decimal points and the usual separators, and without what is ignored."""
    text = _FRAME.sub("", text).strip()
    if _DECIMAL_COMMAS.fullmatch(text):
        return text.replace(",", ".")
    if _OTHER_SEPARATORS.fullmatch(text):
        return re.sub("[:/#&]", ",", text)
    text = _IGNORED.sub(" ", text)
    return text if re.search(":|=(?!>)", text) else _ARROW_AFTER_NAME.sub(r"\1:", text)


def _number(name: str, token: str) -> Field | None:
    if _NO_VALUE.fullmatch(token):
        return Field(name, None)
    match = _NUMBER.fullmatch(token)
    if match and (not match[2] or is_unit(match[2])):
        return Field(name, Decimal(match[1]), match[2])
    return None


def _looks_like_a_channel(name: str) -> bool:
    is_formula = name.isupper() and len(name) <= 4  # such as CO or TVOC
    return is_formula or has_digit(name) or kind_of(name) is not None
