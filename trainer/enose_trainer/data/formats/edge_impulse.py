"""Edge Impulse's data acquisition format, which is saved as JSON or as CBOR."""

from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from enose_trainer.common.toml_file import check_keys
from enose_trainer.data.raw_table import Column, RawTable
from enose_trainer.errors import EnoseError


class Axis(BaseModel):
    name: str
    units: str | None = None


class Payload(BaseModel):
    interval_ms: float = Field(gt=0, le=1e9)
    sensors: list[Axis] = Field(min_length=1)
    values: list[list[float | None] | float] = Field(min_length=1)


class Document(BaseModel):
    payload: Payload


def is_edge_impulse(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("payload"), dict)


def read_edge_impulse(file: str, document: Any) -> RawTable:
    """Read a parsed file. A single sensor's values may be a flat list."""
    payload = check_keys(document, Document, file).payload
    rows = [row if isinstance(row, list) else [row] for row in payload.values]
    for number, row in enumerate(rows, 1):
        if len(row) != len(payload.sensors):
            raise EnoseError(
                f"{file}: row {number} of `values` has {len(row)} readings "
                f"for {len(payload.sensors)} sensors"
            )
    columns = [Column("time_ms", np.arange(len(rows), dtype=float) * payload.interval_ms)]
    for axis, numbers in zip(payload.sensors, np.array(rows, dtype=float).T, strict=True):
        unit = "" if axis.units in (None, "N/A") else axis.units or ""
        columns.append(Column(axis.name, numbers, unit=unit))
    return RawTable(file, tuple(columns), np.arange(1, len(rows) + 1))
