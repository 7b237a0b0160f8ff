"""Checking keys against a pydantic model, with one clear message for any mistake."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from enose_trainer.common.limits import MAX_SETTINGS_BYTES, read_bounded
from enose_trainer.errors import EnoseError


class Keys(BaseModel):
    """The base class of a file's tables. They are frozen, and take no unknown key and no NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


Schema = TypeVar("Schema", bound=BaseModel)


def read_toml(path: Path) -> dict[str, Any]:
    """The keys of the TOML file at `path`, not yet checked."""
    content = read_bounded(path, MAX_SETTINGS_BYTES)
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise EnoseError(f"{path}: a TOML file must be saved as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise EnoseError(f"{path}: not valid TOML: {error}") from error


def load_toml(path: Path, schema: type[Schema]) -> Schema:
    """Read `path` and check it against `schema`."""
    return check_keys(read_toml(path), schema, str(path))


def check_keys(
    keys: Mapping[str, Any], schema: type[Schema], source: str, noun: str = "key"
) -> Schema:
    """Check `keys` against `schema`.

    The message of the `EnoseError` starts with `source`, and names the key as a `noun`.
    """
    try:
        return schema.model_validate(keys)
    except ValidationError as error:
        raise EnoseError(f"{source}: {_describe(error.errors(), keys, schema, noun)}") from error


def _describe(
    mistakes: Sequence[Mapping[str, Any]], keys: object, schema: type[BaseModel], noun: str
) -> str:
    # A misspelt key is also reported as a missing one. The misspelling is the more useful message.
    first = min(mistakes, key=lambda mistake: mistake["type"] != "extra_forbidden")
    key = _key_name(first, keys)
    if first["type"] == "extra_forbidden":
        known = set(_known_keys(schema)) - {first["loc"][-1]}
        close = get_close_matches(str(first["loc"][-1]).lower(), sorted(known), n=1)
        return f"unknown {noun} {key!r}" + (f"; did you mean {close[0]!r}?" if close else "")
    if first["type"] == "missing":
        return f"the {noun} {key!r} is missing"
    # A key that allows several types has a mistake for each. The one inside a list is the closest.
    inside = [m for m in mistakes if _key_name(m, keys).startswith(f"{key}[")]
    first = inside[0] if inside else first
    key = _key_name(first, keys)
    if first["type"] == "value_error":
        reason = str(first["ctx"]["error"])
    else:
        wanted = (m["msg"].removeprefix("Input ") for m in mistakes if _key_name(m, keys) == key)
        either = " or ".join(dict.fromkeys(wanted)).replace(" or should be ", " or ")
        reason = f"{either.replace('tuple', 'list')}, not {first['input']!r:.60}"
    return f"{noun} {key!r}: {reason}" if key else reason


def _key_name(mistake: Mapping[str, Any], keys: Any) -> str:
    """Where the mistake is, such as `sensor[2].pin`, without pydantic's names for types."""
    name = ""
    for part in mistake["loc"]:
        if isinstance(part, int) and isinstance(keys, list | tuple):
            name, keys = f"{name}[{part + 1}]", keys[part] if part < len(keys) else None
        elif isinstance(keys, Mapping) and (part in keys or mistake["type"] == "missing"):
            name, keys = f"{name}.{part}", keys.get(part, keys)
    return name.removeprefix(".")


def _known_keys(schema: type[BaseModel]) -> Iterator[str]:
    description = schema.model_json_schema()
    for table in (description, *description.get("$defs", {}).values()):
        yield from table.get("properties", {})
