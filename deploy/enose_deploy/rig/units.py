"""Telling whether two units differ by no more than a power of ten."""

import unicodedata

_SPELLINGS = {
    "ohm": ("ohm", "ohms", "ω"),
    "V": ("v", "volt", "volts"),
    "Pa": ("pa",),
    "C": ("c", "°c", "degc", "celsius"),
    "%RH": ("%rh", "%", "rh", "rh%"),
    "count": ("count", "counts", "ticks"),
}
_PREFIXES = {"": 0, "μ": -6, "u": -6, "m": -3, "h": 2, "k": 3, "K": 3, "M": 6}


def power_of_ten(unit: str, target: str) -> int | None:
    """The `n` for which a value in `unit` times `10 ** n` is in `target`, if there is one.

    >>> power_of_ten("ohm", "kΩ")
    -3
    """
    (base, power), (target_base, target_power) = _split(unit), _split(target)
    return power - target_power if base == target_base else None


def _split(unit: str) -> tuple[str, int]:
    """The unit without its prefix, and the prefix's power."""
    text = unicodedata.normalize("NFKC", unit).replace(" ", "")
    for prefix, power in _PREFIXES.items():
        for base, spellings in _SPELLINGS.items():
            if text.startswith(prefix) and text.removeprefix(prefix).lower() in spellings:
                return base, power
    return text, 0
