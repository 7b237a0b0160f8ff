"""The layout: the card keys that a model keeps, so that it can read later files without a card."""

from collections.abc import Sequence
from typing import Any

from enose_trainer.data.card import NOT_IN_LAYOUT, ROLE_KEYS, Card
from enose_trainer.data.columns.roles import Roles
from enose_trainer.data.dataset import Channel
from enose_trainer.data.matching import TrainedModel
from enose_trainer.data.samples.tags import TagColumns

EMPTY_ANSWERS = {"missing": [], "transpose": False, "label_column": ""}
"""These values answer a question of the reader, so they are kept although they are empty."""


def settled_layout(
    card: Card, roles: Roles, channels: Sequence[Channel], tags: TagColumns, time_unit: str
) -> dict[str, Any]:
    """The card with every guess about the columns written out."""
    used = ("sensor", "environment", *ROLE_KEYS)
    keys = dict(card) | {key: _one_or_more(roles.having(key)) for key in ROLE_KEYS}
    keys |= {
        "amount_column": _one_or_more([*tags.amounts]),
        "amount_unit": _one_or_more([*tags.amounts.values()] or card.listed("amount_unit")),
        "time_unit": time_unit if roles.having("time_column") else None,
        "environment": roles.having("environment"),
        "ignore": [name for name, role in roles.role.items() if role not in used],
        "sensors": _by_sensor(channels),
    }
    answers = {key: value for key, value in EMPTY_ANSWERS.items() if getattr(card, key) == value}
    return answers | {k: value for k, value in keys.items() if value and k not in NOT_IN_LAYOUT}


def models_layout(model: TrainedModel) -> dict[str, Any]:
    """The model's layout, in which the channels that the model reads are sure to be channels."""
    channels = model.frontend.channels
    layout = {"environment": [c.name for c in channels if c.role == "environment"], **model.layout}
    if len(model.amounts) > 1:
        layout.setdefault("amount_column", [amount.name for amount in model.amounts])
    return layout | {"sensors": _by_sensor(channels) or layout.get("sensors", {})}


def _by_sensor(channels: Sequence[Channel]) -> dict[str, list[str]]:
    sensors: dict[str, list[str]] = {}
    for channel in channels:
        if channel.role == "sensor":
            sensors.setdefault(channel.sensor, []).append(channel.name)
    return sensors


def _one_or_more(names: list[str]) -> str | list[str]:
    return names[0] if len(names) == 1 else names
