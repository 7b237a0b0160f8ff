"""What the user asks of training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from enose_trainer.errors import EnoseError

PROJECTIONS = ("lda", "pca", "whiten", "none")


@dataclass(frozen=True)
class Recipe:
    """Whatever is left at `auto` is chosen on held-out folds.

    `model` is a kind or a variant from `models.catalogue`, and `settings` are its keywords.
    `hidden` gives a BP network's widths. `max_bytes` caps the size of `model.bin`. `compensate`
    lets the model correct for the environment channels, if that helps on held-out groups.
    `search` holds settings of the genetic search that selects sensors.
    """

    model: str = "auto"
    projection: str = "auto"
    hidden: tuple[int, ...] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    sensors: tuple[str, ...] | None = None
    max_bytes: int | None = None
    compensate: bool = False
    seed: int = 0
    search: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.projection not in ("auto", *PROJECTIONS):
            raise EnoseError(
                f"projection is {self.projection!r}; use auto, {', '.join(PROJECTIONS)}"
            )
        if self.settings and self.model == "auto" and self.hidden is None:
            raise EnoseError(
                f"settings ({', '.join(self.settings)}) belong to one model; name it with --model"
            )
