"""A recipe from a TOML file, `name=value` settings and options."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from enose_trainer.common.settings import check_settings
from enose_trainer.common.toml_file import read_toml
from enose_trainer.errors import EnoseError
from enose_trainer.recipe import Recipe


def read_recipe(path: Path | None = None, settings: Iterable[str] = (), **options: Any) -> Recipe:
    """Build a recipe from a file and from the command line.

    Args:
        path: A TOML file whose keys are the fields of `Recipe`.
        settings: Texts of the form `name=value`. They replace the file's settings of the model.
        options: Fields of `Recipe`. Each one that is not None replaces the file's value.

    >>> read_recipe(settings=["spread=0.5", "form=dot"], model="pnn").settings
    {'spread': 0.5, 'form': 'dot'}
    """
    keys = {} if path is None else check_settings(read_toml(path), Recipe, str(path))
    keys["settings"] = {**keys.get("settings", {}), **parse_settings(settings)}
    return Recipe(**keys | {name: value for name, value in options.items() if value is not None})


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Each `name=value`, with the value read as TOML, or else as text."""
    parsed = {}
    for setting in settings:
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not name or not equals:
            raise EnoseError(f"a setting is written name=value, not {setting!r}")
        bare_list = "," in text and not text.startswith("[")
        try:
            parsed[name] = tomllib.loads(f"v = [{text}]" if bare_list else f"v = {text}")["v"]
        except tomllib.TOMLDecodeError:
            parsed[name] = text
    return parsed


def parse_sniff(text: str | None) -> float | str | None:
    """The value of `--sniff`: a number of seconds, or `auto`."""
    if text is None or text.strip().lower() == "auto":
        return text and "auto"
    try:
        return float(text)
    except ValueError:
        raise EnoseError(f"--sniff takes a number of seconds or auto, not {text!r}") from None


def parse_widths(text: str | None) -> tuple[int, ...] | None:
    """Hidden widths such as `32,16`. `0` or `none` means no hidden layer."""
    if text is None:
        return None
    if text.strip().lower() in ("", "0", "none"):
        return ()
    if not all(part.strip().isdecimal() and int(part) for part in text.split(",")):
        raise EnoseError(f"--hidden takes widths such as 32,16, not {text!r}")
    return tuple(int(part) for part in text.split(","))
