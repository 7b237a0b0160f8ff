"""Checking the settings of a model, a search or a recipe against the annotations of its fields.

The same validator checks the keys of cards and rig files (`toml_file.check_keys`).
"""

from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from typing import Annotated, Any, TypeAlias, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, create_model

from enose_trainer.common.toml_file import Keys, check_keys

Count: TypeAlias = Annotated[int, Field(ge=1)]
Natural: TypeAlias = Annotated[int, Field(ge=0)]
Positive: TypeAlias = Annotated[float, Field(gt=0)]
NotNegative: TypeAlias = Annotated[float, Field(ge=0)]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Units: TypeAlias = Annotated[int, Field(ge=1, le=2048)]
"""The width of one layer of a network."""


def check_settings(settings: Mapping[str, Any], owner: type, source: str) -> dict[str, Any]:
    """Check `settings` against the fields of the dataclass `owner`, and return them.

    NumPy numbers come back as Python numbers, and lists as tuples. An unknown name or a wrong
    value raises `EnoseError`, with a message that starts with `source`.
    """
    plain = {name: _plain(value) for name, value in settings.items()}
    checked = check_keys(plain, _schema(owner), source, noun="setting")
    return {name: getattr(checked, name) for name in settings}


def check_own_settings(instance: Any, source: str) -> None:
    """Check every field of the frozen dataclass `instance`, and store the checked values in it."""
    for name, value in check_settings(vars(instance), type(instance), source).items():
        object.__setattr__(instance, name, value)


class _Settings(Keys):
    model_config = ConfigDict(strict=True)


@cache
def _schema(owner: type) -> type[Keys]:
    hints = get_type_hints(owner, include_extras=True)
    optional: dict[str, Any] = {field.name: (hints[field.name], None) for field in fields(owner)}
    return create_model(owner.__name__, __base__=_Settings, **optional)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value
