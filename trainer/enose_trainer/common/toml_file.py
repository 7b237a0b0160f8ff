"""Reading a TOML file into a pydantic model, with one clear message for any mistake."""

import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from enose_trainer.common.limits import MAX_SETTINGS_BYTES, read_bounded
from enose_trainer.errors import EnoseError


class Keys(BaseModel):
    """The base of a file's tables: frozen, with no unknown key and no NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


Schema = TypeVar("Schema", bound=BaseModel)


def load_toml(path: Path, schema: type[Schema]) -> Schema:
    """Read `path` and check it against `schema`."""
    content = read_bounded(path, MAX_SETTINGS_BYTES)
    try:
        keys = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise EnoseError(f"{path}: a TOML file must be saved as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise EnoseError(f"{path}: not valid TOML: {error}") from error
    return check_keys(keys, schema, str(path))


def check_keys(keys: Mapping[str, Any], schema: type[Schema], source: str) -> Schema:
    """Check `keys` against `schema`. The message starts with `source` and names the key."""
    try:
        return schema.model_validate(keys)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, and is the better thing to report.
        mistake = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        raise EnoseError(f"{source}: {_describe(mistake, schema)}") from error


def _describe(mistake: Mapping[str, Any], schema: type[BaseModel]) -> str:
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in mistake["loc"])
    key = "".join(parts).removeprefix(".")
    if mistake["type"] == "extra_forbidden":
        known = set(_known_keys(schema)) - {mistake["loc"][-1]}
        close = get_close_matches(str(mistake["loc"][-1]).lower(), sorted(known), n=1)
        return f"unknown key {key!r}" + (f"; did you mean {close[0]!r}?" if close else "")
    if mistake["type"] == "missing":
        return f"the key {key!r} is missing"
    if mistake["type"] == "value_error":
        reason = str(mistake["ctx"]["error"])
    else:
        reason = f"{mistake['msg'].removeprefix('Input ')}, not {mistake['input']!r:.60}"
    return f"key {key!r}: {reason}" if key else reason


def _known_keys(schema: type[BaseModel]) -> Iterator[str]:
    description = schema.model_json_schema()
    for table in (description, *description.get("$defs", {}).values()):
        yield from table.get("properties", {})
