"""The data card: what files cannot say about themselves."""

from collections.abc import Mapping
from math import prod
from typing import Annotated, Any, Literal, Self

import regex
import tomli_w
from pydantic import BeforeValidator, ConfigDict, Field, JsonValue, field_validator, model_validator

from enose_trainer.common.limits import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ
from enose_trainer.common.safe_text import checked_name
from enose_trainer.common.toml_file import Keys, check_keys
from enose_trainer.data.names import fold

Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Seconds = Annotated[float, Field(gt=0, le=1e6)]

MOST_REPEATS = 100_000
ROLE_KEYS = ("label_column", "group_column", "amount_column", "time_column")
NOT_IN_LAYOUT = {"files", "encoding", "delimiter", "rig", "units", "skip_bad_lines"}
"""Keys that hold for the training files alone, and would misread others."""


class Card(Keys):
    """The keys of a data card, all optional. docs/data.md describes them."""

    model_config = ConfigDict(strict=True)

    files: Names = Field(default_factory=list)
    name_pattern: Annotated[str, Field(max_length=1000)] | None = None
    encoding: str | None = None
    delimiter: Literal[",", ";", "\t", "|", " "] | None = None
    decimal: Literal[".", ","] | None = None
    skip_bad_lines: bool = False
    columns: Names = Field(default_factory=list)
    label_column: str | None = None
    group_column: str | None = None
    amount_column: str | None = None
    time_column: str | None = None
    time_unit: Literal["ns", "us", "ms", "s", "min", "h", "days"] | None = None
    environment: Names = Field(default_factory=list)
    ignore: Names = Field(default_factory=list)
    rate_hz: Annotated[float, Field(ge=MIN_RATE_HZ, le=MAX_RATE_HZ)] | None = None
    baseline_s: Seconds | Literal["auto"] | None = None
    window_s: Seconds | None = None
    features_per_sensor: Annotated[int, Field(ge=1, le=MAX_CHANNELS)] | None = None
    heater_profile: str | None = None
    amount_unit: str = ""
    units: dict[str, str] = Field(default_factory=dict)
    transforms: dict[str, Literal["log", "none"]] = Field(default_factory=dict)
    sensors: dict[str, Names] = Field(default_factory=dict)
    labels: dict[str, str] = Field(default_factory=dict)
    amounts: dict[str, float] = Field(default_factory=dict)
    rig: dict[str, JsonValue] = Field(default_factory=dict)

    @field_validator("name_pattern")
    @classmethod
    def _check_pattern(cls, pattern: str | None) -> str | None:
        # The compiler unrolls counted repeats, so nested ones can fill the memory.
        counts = regex.findall(r"\{[\s,]*(\d+)", pattern or "")
        if prod(max(1, int(count)) for count in counts) > MOST_REPEATS:
            raise ValueError(f"repeat counts may multiply to at most {MOST_REPEATS:,}")
        try:
            groups = set(regex.compile(pattern or "").groupindex)
        except (regex.error, RecursionError) as error:
            raise ValueError(f"not a regular expression: {error}") from error
        if unknown := groups - {"label", "group", "amount"}:
            raise ValueError(f"the named groups are label, group and amount, not {min(unknown)!r}")
        return pattern

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError as error:
            raise ValueError(f"{encoding!r} is not a text encoding") from error
        return encoding

    @field_validator("baseline_s", mode="before")
    @classmethod
    def _check_baseline(cls, value: object) -> object:
        if value in ("auto", None) or (isinstance(value, int | float) and value > 0):
            return value
        raise ValueError(f'should be seconds above 0 or "auto", not {value!r}')

    @model_validator(mode="after")
    def _check_agreement(self) -> Self:
        if self.features_per_sensor and (self.rate_hz or self.baseline_s or self.window_s):
            raise ValueError(
                "features_per_sensor marks a table, which has no rate_hz, baseline_s or window_s"
            )
        for text in (*self.columns, *self.sensors, *self.labels.values(), *self.units.values()):
            checked_name(text, "a name in the card")
        checked_name(self.amount_unit, "amount_unit")
        roles = {key: [name] for key in ROLE_KEYS if (name := getattr(self, key))}
        roles |= {"environment": self.environment, "ignore": self.ignore}
        seen: dict[str, str] = {}
        for key, names in roles.items():
            for name in names:
                if seen.setdefault(fold(name), key) != key:
                    raise ValueError(f"column {name!r} is in both {seen[fold(name)]} and {key}")
        return self

    def states(self, key: str) -> bool:
        """Whether the data's own card gives `key`, which must then fit. Other keys are hints."""
        return key in self.model_fields_set

    def with_hints(self, keys: Mapping[str, Any]) -> "Card":
        """This card with `keys` in place of any that it does not state."""
        return Card.model_construct(
            self.model_fields_set,
            **dict(self) | {key: value for key, value in keys.items() if not self.states(key)},
        )

    def relaxed(self, *keys: str) -> "Card":
        """This card with `keys` as mere hints."""
        return Card.model_construct(self.model_fields_set - set(keys), **dict(self))

    def with_layout(self, layout: Mapping[str, Any]) -> "Card":
        """This card with the layout that a model kept as hints."""
        hints = check_keys(layout, Card, "the model's data layout")
        unfit = set(NOT_IN_LAYOUT)
        if self.rate_hz or self.baseline_s or self.window_s:
            unfit.add("features_per_sensor")
        return self.with_hints(hints.model_dump(exclude=unfit, exclude_unset=True))

    def toml(self) -> str:
        """The text of a card file."""
        return tomli_w.dumps(self.model_dump(exclude_defaults=True))
