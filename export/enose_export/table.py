"""model.bin: writing a `FixedModel` as the table that a board loads, and reading it back.

docs/arithmetic.md gives the format.
"""

import struct
import zlib
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from enose_export.fixed_model import FixedModel
from enose_export.proof import prove_no_overflow
from enose_export.records import (
    Kind,
    Record,
    baseline_record,
    layer_records,
    read_frontend,
    read_layer,
    require,
    transform_record,
    words,
)
from enose_trainer.errors import EnoseError
from enose_trainer.nose.layers import Output

MAGIC = b"NOSE"
VERSION = 1

_HEADER = struct.Struct("<4sII")
_RECORD = struct.Struct("<4I")
_OUTPUTS: tuple[Output, ...] = ("scores", "probabilities", "embedding", "distances", "amount")
_ABSENT = -1
_OBJECT_BYTES = 160
"""What a board's heap spends on holding one record and its buffer, beyond their content."""


class _Text(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    labels: tuple[str, ...]
    channels: tuple[str, ...]
    exponents: tuple[Annotated[int, Field(ge=-99, le=99)], ...]
    rate_hz: Annotated[float, Field(gt=0)] | None
    amount_scale: float
    amount_unit: str


def write_table(model: FixedModel) -> bytes:
    """The content of model.bin."""
    body = b"".join(
        _RECORD.pack(record.kind, record.source, len(record.words), len(record.data))
        + record.payload
        for record in _records(model)
    )
    return _HEADER.pack(MAGIC, VERSION, zlib.crc32(body)) + body


def read_table(content: bytes, source: str = "model.bin") -> FixedModel:
    """The model in `content`, checked and proved afresh. `source` names the file in messages."""
    if len(content) < _HEADER.size or not content.startswith(MAGIC):
        raise EnoseError(f"{source}: not an enose model table")
    _, version, checksum = _HEADER.unpack_from(content)
    if version != VERSION:
        raise EnoseError(
            f"{source}: the table has format {version}, and this enose reads format {VERSION};"
            " upgrade enose or export the model again"
        )
    if zlib.crc32(content[_HEADER.size :]) != checksum:
        raise EnoseError(f"{source}: the table is damaged (wrong checksum); export it again")
    try:
        records = _split(content)
        model = _model(records)
        # Writing the model again exposes every spare word and every width that is not true.
        rewritten = _records(model)[1:]
        require(list(map(_identity, rewritten)) == list(map(_identity, records[1:])), "bad sizes")
        prove_no_overflow(model)
    except (ValueError, IndexError, struct.error) as error:
        cause = str(error).splitlines()[0]
        raise EnoseError(f"{source}: the table is malformed ({cause})") from error
    return model


def table_bytes(model: FixedModel) -> int:
    """The size of model.bin, which is the model's need of flash."""
    return len(write_table(model))


def ram_bytes(model: FixedModel) -> int:
    """About how much of a board's heap the loaded model takes, without the runtime's code."""
    frontend = model.frontend
    values = frontend.width + len(model.channels) * (len(frontend.edges) + 2)
    for record in layer_records(model.layers, frontend.width):
        weight_bytes = record.words[3] if record.kind in (Kind.DENSE, Kind.DISTANCE) else 1
        values += int(record.words[1] * weight_bytes)
    return table_bytes(model) + 4 * values + _OBJECT_BYTES * len(_records(model))


def _records(model: FixedModel) -> list[Record]:
    text = _Text(**{name: getattr(model, name) for name in _Text.model_fields})
    outputs = tuple(model.outputs.get(name, _ABSENT) for name in _OUTPUTS)
    verdict = (model.threshold, model.embedding_shift, model.embedding_id)
    return [
        Record(Kind.TEXT, np.zeros(0, np.int64), text.model_dump_json().encode()),
        Record(Kind.WINDOW, words(model.frontend.edges)),
        transform_record(model.frontend),
        baseline_record(model.frontend),
        *layer_records(model.layers, model.frontend.width),
        Record(Kind.VERDICT, words(outputs, verdict, model.amount_range)),
    ]


def _identity(record: Record) -> tuple[int, int, int, bytes]:
    return record.kind, record.source, len(record.data), record.payload


def _split(content: bytes) -> list[Record]:
    records, at = [], _HEADER.size
    while at < len(content):
        kind, source, word_count, byte_count = _RECORD.unpack_from(content, at)
        at += _RECORD.size
        middle = at + 4 * word_count
        require(middle + byte_count <= len(content), "a record runs past the end")
        values = np.frombuffer(content[at:middle], "<i4").astype(np.int64)
        at = middle + byte_count
        records.append(Record(kind, values, content[middle:at], source))
    return records


def _model(records: list[Record]) -> FixedModel:
    names, window, transform, baseline, *stored, verdict = records
    require(names.kind == Kind.TEXT, "no names")
    text = _Text.model_validate_json(names.data)
    frontend = read_frontend(window, transform, baseline)
    require(len(text.channels) == len(text.exponents) == len(frontend.knee), "bad channel names")

    layers, widths = [], [frontend.width]
    for record in stored:
        layers.append(read_layer(record, widths))
        widths.append(int(record.words[1]))

    *numbers, threshold, embedding_shift, embedding_id = verdict.words[:8].tolist()
    outputs = {name: n for name, n in zip(_OUTPUTS, numbers, strict=True) if n != _ABSENT}
    require(all(0 < number < len(widths) for number in outputs.values()), "bad outputs")
    require({"embedding", "distances"} <= set(outputs), "no embedding")
    for name in ("scores", "probabilities"):
        width = widths[outputs[name]] if name in outputs else 0
        require(width == len(text.labels), f"{name} do not match the labels")
    return FixedModel(
        **dict(text),
        frontend=frontend,
        layers=tuple(layers),
        outputs=outputs,
        threshold=threshold,
        embedding_shift=embedding_shift,
        embedding_id=embedding_id,
        amount_range=verdict.words[8:].reshape(max(len(text.labels), 1), 2),
    )
