"""What a column's name says about its role and its unit."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Literal

Kind = Literal["label", "group", "amount", "time", "index", "environment"]

TIME_UNITS = {
    word: unit
    for unit, spellings in {
        "ns": "ns nanoseconds",
        "us": "us μs micros microseconds",
        "ms": "ms msec millis milliseconds",
        "s": "s sec secs second seconds",
        "min": "min mins minute minutes",
        "h": "h hour hours",
    }.items()
    for word in spellings.split()
}
_LABEL = re.compile(r"(labels?|class|target|odou?r)( (tag|name|id|idx|index|code))?")
_AMOUNT = re.compile(r"amount( .*)?|(concentration|conc)( pp[mb]v?)?")
_TIME = re.compile(
    r"time|timestamp|ts|datetime|date|elapsed|uptime|epoch|ticks?|clock|millis|micros|ms|seconds?"
    r"|secs?|minutes?|zeit|tiempo|tempo|temps|waktu|时间|時間|время"
)
_TIME_QUALIFIER = re.compile(r"t|stamp|rel|relative|abs|unix|utc|local|since|start|real|in|system")
_INDEX = re.compile(
    r"(.* )?(id|idx|index)|.*\d (status|flag)|unnamed \d+|#|"
    r"(sample|row|line|seq|sequence|serial|count|counter|trial|run|rep|repeat|replicate|batch|day"
    r"|session|cycle|step|phase|stage|state|status|mode|measurement|reading|number|nr|year|month)"
    r"( (no|nr|num|number|count|counter|loop))?"
)
_AIR_QUALITY = re.compile(r"(voc|nox|iaq|aq|quality) index")
_ENVIRONMENT = re.compile(
    r"temp|tempc|temperatur[ea]?|température|hum|humd|humi|humid|humidity|humidité|humedad|rh"
    r"|feuchte|luftfeuchte|luftfeuchtigkeit|press?|pressure|druck|luftdruck|dewpoint|altitude"
    r"|suhu|kelembaban|温度|湿度|气压|температура|влажность|давление"
    r"|flow|flowrate|battery|vbat|vcc|rssi"
)
_UNIT = re.compile(
    r"[kmgμun]?(ω|ohms?|v|a|pa|hz|s|g/m3|g/l|mol/l)|hpa|m?bar|pp[mb]v?|% ?(rh|v/v|vol)?"
    r"|°?[cf]|k|deg ?c|counts?|raw|ticks|sec|min|h|a\.u\.|-"
)
_BRACKETED = re.compile(r"(.*)[(\[（]([^()\[\]（]*)[)\]）]")


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """The form in which column names are compared: `MQ-3` is `mq_3`."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip()).casefold()


def words(name: str) -> list[str]:
    """`tempC` gives `temp` and `c`; `Time (s)` gives `time` and `s`."""
    return re.findall(r"[^\W\d_]+|\d+|#", fold(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)))


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind | None:
    """The role that a column of this name has, unless a card says otherwise."""
    parts = words(name)
    phrase = " ".join(parts)
    if _LABEL.fullmatch(phrase):
        return "label"
    if phrase == "group":
        return "group"
    if _AMOUNT.fullmatch(phrase):
        return "amount"
    rest = [w for w in parts if w not in TIME_UNITS and not _TIME_QUALIFIER.fullmatch(w)]
    if any(map(_TIME.fullmatch, parts)) and all(map(_TIME.fullmatch, rest)):
        return "time"
    if not rest and parts[:1] == ["t"] and time_unit_of(name):
        return "time"
    if _INDEX.fullmatch(phrase) and not _AIR_QUALITY.search(phrase):
        return "index"
    if {"gas", "ohm", "ohms", "resistance"} & set(parts):
        return None  # `gas_temp_320` is a gas sensor at one temperature of its heater.
    return "environment" if any(map(_ENVIRONMENT.fullmatch, parts)) else None


def suggests_time(name: str) -> bool:
    """Whether a column of this name is a clock, given that its values only rise."""
    return any(map(_TIME.fullmatch, words(name))) or words(name) == ["t"]


def time_unit_of(name: str) -> str | None:
    return next((TIME_UNITS[word] for word in words(name) if word in TIME_UNITS), None)


@lru_cache(maxsize=4096)
def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(unicodedata.normalize("NFKC", text).casefold()))


def unit_of(name: str) -> str:
    """The unit in a name such as `MQ3 (kΩ)`, or nothing."""
    match = _BRACKETED.fullmatch(name)
    return match[2].strip() if match and is_unit(match[2].strip()) else ""


def strip_unit(name: str) -> str:
    """`MQ-3 (kΩ)` gives `MQ-3`."""
    match = _BRACKETED.fullmatch(name)
    return (match[1].strip() if match and unit_of(name) else name) or name


def without_unit(name: str) -> str:
    """The form in which channels are matched to a model's: `MQ-3 (kΩ)` is `mq_3`."""
    return fold(strip_unit(name))


def is_part_number(name: str) -> bool:
    """Whether the name is letters and then digits, as `mq3`, `TGS2600` and `NO2avg` are."""
    return bool(re.fullmatch(r"(?!field|col)[a-z_]+\d+_?[a-z]{0,3}", without_unit(name)))


def is_logarithmic(name: str) -> bool:
    """Whether the values are logarithms already. The ticks of an SGP40 or SGP41 are."""
    return bool(re.search(r"sgp_?4[01]|sraw", fold(name)) or {"log", "ln"} & set(words(name)))


def shared_stem(names: Sequence[str]) -> str:
    """The whole words that `names` all start with: `mq3` for `mq3_max` and `mq3_min`."""
    letters = zip(*(f"{name} " for name in names), strict=False)
    prefix = "".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, letters))
    match = re.match(r"(.*[^\W_])[\W_]", prefix)
    return match[1] if match else prefix
