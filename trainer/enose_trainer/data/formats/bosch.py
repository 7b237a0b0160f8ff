"""Bosch's `.bmerawdata`: one row for each heater step of each BME688 on a board.

As in BME AI-Studio, each sensor gives a recording of its own, so that the model suits a rig with
a single BME688. One pass through the heater profile is one reading, and each step is a channel.
"""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from enose_trainer.common.arrays import Floats, Ints
from enose_trainer.common.toml_file import check_keys
from enose_trainer.data.card import Card
from enose_trainer.data.grid import Column, Grid, NoReadingsError, Notes
from enose_trainer.errors import EnoseError

SENSOR = "bme688"
NO_LABEL = 0
NEEDED = ("sensor_index", "heater_profile_step_index", "resistance_gassensor")
ENVIRONMENT = {
    "temperature": ("temperature", "°C"),
    "relative_humidity": ("humidity", "%"),
    "relativeHumidity": ("humidity", "%"),  # as early firmware spells it
    "pressure": ("pressure", "hPa"),
}


Ticks = Annotated[int, Field(ge=1, le=1000)]


class Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class HeaterProfile(Part):
    id: str
    time_base: float = Field(ge=1, le=1e4)
    temperature_time_vectors: list[tuple[int, Ticks]] = Field(min_length=1, max_length=10)


class SensorConfiguration(Part):
    sensor_index: int = Field(ge=0, le=255)
    heater_profile: str | None = None


class ConfigBody(Part):
    heater_profiles: list[HeaterProfile] = Field(min_length=1)
    sensor_configurations: list[SensorConfiguration]


class DataColumn(Part):
    key: str


class RawDataBody(Part):
    data_columns: list[DataColumn]
    data_block: list[list[float | None]]


class RawData(Part):
    config_body: ConfigBody
    raw_data_body: RawDataBody


class Label(Part):
    label_tag: int
    label_name: str


class LabelInfo(Part):
    label_information: list[Label]


def label_names(file: str, document: Any) -> dict[int, str]:
    """The name of each label tag in a parsed `.bmelabelinfo` file; the last entry wins."""
    labels = check_keys(document, LabelInfo, file).label_information
    return {label.label_tag: label.label_name for label in labels}


def read_bosch(
    file: str, document: Any, names: dict[int, str], card: Card, notes: Notes
) -> list[Grid]:
    """A grid for each sensor that ran the chosen heater profile."""
    raw = check_keys(document, RawData, file)
    fields = _fields(file, raw.raw_data_body)
    profile = _profile(file, raw.config_body, card, notes)
    steps = len(profile.temperature_time_vectors)
    configurations = raw.config_body.sensor_configurations
    sensors = sorted({c.sensor_index for c in configurations if c.heater_profile == profile.id})
    chosen = np.isin(fields["sensor_index"], sensors)
    sound = chosen & (fields["error_code"] == 0) & np.isfinite(fields["resistance_gassensor"])
    notes.skip("from a sensor with another heater profile", int((~chosen).sum()))
    notes.skip("marked with an error code", int((chosen & ~sound).sum()))
    notes.assume(
        "Each BME688 is a recording of its own, with one reading for each heater cycle. "
        "Its sleep between cycles is left out."
    )
    grids = []
    for sensor in sensors:
        rows = np.flatnonzero(sound & (fields["sensor_index"] == sensor))
        cycles = np.array(list(_cycles(rows, fields, steps)), dtype=np.int64)
        notes.skip("in a heater cycle that is incomplete or changes label", len(rows) - cycles.size)
        if cycles.size:
            grids.append(_grid(file, fields, cycles, profile, names))
    if not grids:
        raise NoReadingsError(f"{file}: no sensor completes a cycle of profile {profile.id!r}")
    return grids


def _fields(file: str, body: RawDataBody) -> dict[str, Floats]:
    keys = [column.key for column in body.data_columns]
    for key in NEEDED:
        if key not in keys:
            raise EnoseError(f"{file}: `dataColumns` has no {key!r}")
    for number, row in enumerate(body.data_block, 1):
        if len(row) != len(keys):
            raise EnoseError(
                f"{file}: row {number} of `dataBlock` has {len(row)} values for {len(keys)} columns"
            )
    block = np.array(body.data_block, dtype=float).reshape(-1, len(keys))
    fields = dict(zip(keys, block.T, strict=True))
    for key in ("label_tag", "error_code"):
        fields[key] = np.nan_to_num(fields.get(key, np.zeros(len(block))))
    return fields


def _profile(file: str, config: ConfigBody, card: Card, notes: Notes) -> HeaterProfile:
    profiles = {profile.id: profile for profile in config.heater_profiles}
    used = [c.heater_profile for c in config.sensor_configurations if c.heater_profile in profiles]
    wanted = card.heater_profile or next(iter(used), None)
    if wanted is None or wanted not in used:
        raise EnoseError(
            f"{file}: no sensor ran heater profile {wanted!r}; "
            f"the file has {', '.join(map(repr, profiles))} (card key: heater_profile)"
        )
    if len(set(used)) > 1:
        notes.assume(f"Only sensors with profile {wanted!r} are read (card key: heater_profile).")
    return profiles[wanted]


def _cycles(rows: Ints, fields: dict[str, Floats], steps: int) -> Iterator[Ints]:
    """The runs of `rows` that hold every heater step in turn, under one label."""
    step = fields["heater_profile_step_index"]
    for cycle in np.split(rows, np.flatnonzero(np.diff(step[rows]) <= 0) + 1):
        if np.array_equal(step[cycle], range(steps)) and len(set(fields["label_tag"][cycle])) == 1:
            yield cycle


def _grid(
    file: str,
    fields: dict[str, Floats],
    cycles: Ints,
    profile: HeaterProfile,
    names: dict[int, str],
) -> Grid:
    cycle_ms = profile.time_base * sum(length for _, length in profile.temperature_time_vectors)
    ohms = fields["resistance_gassensor"][cycles]
    gas = [Column(f"{SENSOR}_{step}", ohms[:, step], unit="ohm") for step in range(ohms.shape[1])]
    columns = [Column("time_ms", np.arange(len(cycles), dtype=float) * cycle_ms), *gas]
    for key, (name, unit) in ENVIRONMENT.items():
        if key in fields:
            columns.append(Column(name, fields[key][cycles].mean(axis=1), unit=unit))
    if (fields["label_tag"] != NO_LABEL).any():
        tags = fields["label_tag"][cycles[:, 0]]
        columns.append(Column("label", tags, [names.get(int(tag), f"{tag:g}") for tag in tags]))
    steps = profile.temperature_time_vectors
    heater = [{"celsius": celsius, "ms": round(n * profile.time_base)} for celsius, n in steps]
    keys = {
        "rate_hz": 1000 / cycle_ms,
        "heater_profile": profile.id,
        "sensors": {SENSOR: [column.name for column in gas]},
        "rig": {
            "channels": {column.name: {"sensor": SENSOR, "unit": "ohm"} for column in gas},
            "sensors": {SENSOR: {"driver": "bme688", "mode": "parallel", "heater": heater}},
        },
    }
    # The label is the whole board's, so each change of it starts an exposure of every sensor.
    exposures = np.cumsum(np.diff(fields["label_tag"], prepend=NO_LABEL) != 0)
    return Grid(
        file,
        tuple(columns),
        cycles[:, 0] + 1,
        whole=False,
        lines_per_row=len(gas),
        exposures=exposures[cycles[:, 0]],
        keys=keys,
    )
