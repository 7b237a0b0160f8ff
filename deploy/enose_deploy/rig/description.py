"""The part of a rig that shapes a model's inputs. Recordings carry it, and models keep it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import JsonValue

from enose_deploy.rig.parts import Rig
from enose_trainer.errors import EnoseError
from enose_trainer.safe_text import printable
from enose_trainer.toml_file import Keys, check_keys


class Description(Keys):
    """`channels` holds each channel's unit and conditions, by its name."""

    rate_hz: float
    baseline_s: float | None = None
    sniff_s: float | None = None
    window_s: float | None = None
    pump: bool
    channels: dict[str, dict[str, JsonValue]]


def describe(rig: Rig) -> dict[str, Any]:
    """What shapes the readings, as data for JSON or TOML. Pins, buses and ADCs do not."""
    description = Description(
        rate_hz=rig.rate_hz,
        baseline_s=rig.sniff.baseline_s if rig.sniff else None,
        sniff_s=rig.sniff.sniff_s if rig.sniff else None,
        window_s=rig.clips.window_s if rig.clips else None,
        pump=rig.pump_pin is not None,
        channels={c.name: {"unit": c.unit, **c.conditions} for c in rig.channels},
    )
    return description.model_dump(exclude_none=True)


def card_keys(rig: Rig) -> dict[str, Any]:
    """The keys of a data card for recordings made with this rig."""
    description = describe(rig)
    sensors: dict[str, list[str]] = {}
    for channel in rig.channels:
        if channel.role == "sensor" and channel.sensor != channel.name:
            sensors.setdefault(channel.sensor, []).append(channel.name)
    timing = ("rate_hz", "baseline_s", "window_s")
    return {key: description[key] for key in timing if key in description} | {
        "environment": [c.name for c in rig.channels if c.role == "environment"],
        "units": {c.name: c.unit for c in rig.channels},
        "transforms": {c.name: c.transform for c in rig.channels if c.transform != "log"},
        "sensors": sensors,
        "rig": description,
    }


def check_same(description: Mapping[str, Any], rig: Rig, what: str) -> None:
    """Refuse to add readings of `rig` to `what`, which was recorded with the rig described."""
    then, now = parse(description, what), parse(describe(rig), what)
    changes = list(differences(then, now, [name for name in then.channels if name in now.channels]))
    if set(then.channels) != set(now.channels):
        changes.insert(0, f"the channels were {', '.join(then.channels)}")
    if changes:
        raise refusal(rig, what, changes, "Change the rig back, or record into a new folder.")


def parse(description: Mapping[str, Any], what: str) -> Description:
    """Check a description that came from a card or a model, where anyone may have edited it."""
    return check_keys(description, Description, f"the [rig] of {what}")


def differences(then: Description, now: Description, channels: Iterable[str]) -> Iterator[str]:
    """What has changed in the timing, and in the `channels`, which both rigs must have."""
    if (then.window_s is None) != (now.window_s is None):
        yield f"it used {'[sniff]' if then.window_s is None else '[clips]'}"
    else:
        for key in ("rate_hz", "baseline_s", "sniff_s", "window_s"):
            if getattr(then, key) != getattr(now, key):
                yield _change(key, getattr(then, key), getattr(now, key))
    if then.pump != now.pump:
        yield f"it had {'a' if then.pump else 'no'} pump_pin"

    changed: dict[str, list[str]] = {}
    for name in channels:
        old, new = then.channels[name], now.channels[name]
        for key in old | new:
            # Naming a part that had no name swaps no sensor.
            if old.get(key) != new.get(key) and (key != "part" or (key in old and key in new)):
                changed.setdefault(_change(key, old.get(key), new.get(key)), []).append(name)
    yield from (f"for {', '.join(names)}, {change}" for change, names in changed.items())


def refusal(rig: Rig, what: str, reasons: Iterable[str], fix: str) -> EnoseError:
    listed = "".join(f"\n  - {printable(reason)}" for reason in reasons)
    return EnoseError(f"{rig.path} does not give the readings of {what}:{listed}\n{fix}")


def _change(key: str, then: object, now: object) -> str:
    return f"{key} was {_spell(then)}, and is now {_spell(now)}"


def _spell(value: object) -> str:
    """A setting much as the rig file spells it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_spell(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_spell, value)) + "]"
    return "not set" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
