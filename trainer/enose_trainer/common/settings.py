"""What a setting may hold, in a form that both tests a value and words the refusal."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from enose_trainer.errors import EnoseError


@dataclass(frozen=True)
class Allowed:
    """A set of values. `a | b` allows either."""

    words: str
    holds: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(
            f"{self.words} or {other.words}", lambda value: self.holds(value) or other.holds(value)
        )


def one_of(*names: str | None) -> Allowed:
    return Allowed(
        " or ".join(map(repr, names)),
        lambda value: isinstance(value, str | None) and value in names,
    )


def number(words: str, holds: Callable[[Any], bool], kind: type = Real) -> Allowed:
    def is_number(value: Any) -> bool:
        return isinstance(value, kind) and not isinstance(value, bool)

    return Allowed(words, lambda value: is_number(value) and holds(value))


def whole(least: int, most: int) -> Allowed:
    words = f"a whole number from {least} to {most}"
    return number(words, lambda value: least <= value <= most, Integral)


def list_of(item: Allowed) -> Allowed:
    return Allowed(
        f"a list in which each is {item.words}",
        lambda value: isinstance(value, list | tuple) and all(map(item.holds, value)),
    )


AUTO = one_of("auto")
POSITIVE = number("a number above 0", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = number("a number from 0 up", lambda value: 0 <= value < math.inf)
FRACTION = number("a number from 0 to below 1", lambda value: 0 <= value < 1)
COUNT = number("a whole number from 1 up", lambda value: value >= 1, Integral)
NATURAL = number("a whole number from 0 up", lambda value: value >= 0, Integral)
UNITS = whole(1, 2048)


def check_settings(settings: Mapping[str, Any], allowed: Mapping[str, Allowed]) -> None:
    """Raise `EnoseError` for the first of `settings` that is not allowed."""
    for name, values in allowed.items():
        if not values.holds(settings[name]):
            raise EnoseError(f"Setting {name} is {settings[name]!r}; it must be {values.words}.")
