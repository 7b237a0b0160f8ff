"""Data as the trainer sees it, whatever files it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from enose_trainer.common.arrays import Floats, Ints

Shape: TypeAlias = Literal["sniffs", "clips", "table"]


@dataclass(frozen=True)
class Channel:
    """One column of readings.

    `sensor` names the physical part, which several channels may share: the features of one
    sensor in a table, or the heater steps of one BME688. `unit` is empty when unknown.
    """

    name: str
    sensor: str
    role: Literal["sensor", "environment"] = "sensor"
    unit: str = ""
    transform: Literal["log", "none"] = "log"


@dataclass(frozen=True, eq=False)
class Sample:
    """One sniff, one clip, one run of a label within a log, or one row of a table.

    `readings` is [time, channels], with one row for a table; only environment channels may hold
    NaN. `time_s` starts at 0 and never falls, and is None for a table. `line` is the first line
    of a sample that shares `file` with others, and None for a whole file. Samples that parallel
    sensors recorded at the same time share their file and their `exposure` number.
    """

    readings: Floats
    time_s: Floats | None
    file: str
    line: int | None = None
    label: str | None = None
    amount: float | None = None
    group: str | None = None
    exposure: int | None = None

    @property
    def source(self) -> str:
        """Where the sample came from, for messages."""
        return self.file if self.line is None else f"{self.file}:{self.line}"


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples in input order, with what their card says about them.

    `rate_hz` is None only for a table. `rows` counts data lines read, and `skipped` the other
    lines by reason. `layout` holds the card keys that a model keeps so that it can read more files
    like these without their card. `rig` describes the rig that recorded them, if known.
    """

    source: str
    shape: Shape
    channels: tuple[Channel, ...]
    samples: tuple[Sample, ...]
    rate_hz: float | None = None
    baseline_s: float | Literal["auto"] | None = None
    window_s: float | None = None
    amount_unit: str = ""
    rows: int = 0
    skipped: Mapping[str, int] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    layout: Mapping[str, Any] = field(default_factory=dict)
    rig: Mapping[str, Any] = field(default_factory=dict)

    @property
    def sensors(self) -> tuple[str, ...]:
        """The gas sensors, in column order."""
        return tuple(dict.fromkeys(c.sensor for c in self.channels if c.role == "sensor"))

    @property
    def labels(self) -> tuple[str, ...]:
        """The distinct labels, sorted."""
        return tuple(sorted({s.label for s in self.samples if s.label is not None}))

    @property
    def groups(self) -> tuple[str, ...]:
        """The distinct groups, in order of first appearance."""
        return tuple(dict.fromkeys(s.group for s in self.samples if s.group is not None))

    @property
    def recordings(self) -> Ints:
        """A number for each sample, which those of one exposure share: the first one's index."""
        first: dict[tuple[str, int], int] = {}
        return np.array(
            [
                index if s.exposure is None else first.setdefault((s.file, s.exposure), index)
                for index, s in enumerate(self.samples)
            ]
        )
