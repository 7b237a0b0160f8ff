"""The options of training, from Python, from the command line or from a TOML file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from enose_trainer.common.settings import Count, Positive, Units, check_own_settings
from enose_trainer.errors import EnoseError

Projection: TypeAlias = Literal["auto", "angle", "lda", "pca", "whiten", "none"]


@dataclass(frozen=True)
class Recipe:
    """What to train. An option that is left at `auto` is chosen on held-out folds.

    Attributes:
        model: A kind of model or one of its variants; docs/methods.md lists them.
        projection: The linear map that comes before the model.
        hidden: The widths of a BP network's hidden layers.
        settings: Further settings of `model`, by name.
        sensors: The sensors to use. None means all gas sensors.
        max_bytes: The largest size that `model.bin` may have.
        compensate: Correct for the environment channels, if that helps on held-out groups.
        seed: The seed of every random choice.
        search: Settings of the genetic search that selects sensors.
        split: How samples are held out. `auto` holds out whole groups if there are several.
        sniff: The seconds of each sniff that the model uses. None means the whole sniff, and
            `auto` means the shortest length that is about as good as the best.
    """

    model: str = "auto"
    projection: Projection = "auto"
    hidden: tuple[Units, ...] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    sensors: tuple[str, ...] | None = None
    max_bytes: Count | None = None
    compensate: bool = False
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    search: Mapping[str, Any] = field(default_factory=dict)
    split: Literal["auto", "groups", "each-group", "forward"] = "auto"
    sniff: Positive | Literal["auto"] | None = None

    def __post_init__(self) -> None:
        check_own_settings(self, "the recipe")
        if self.settings and self.model == "auto" and self.hidden is None:
            raise EnoseError(
                f"settings ({', '.join(self.settings)}) belong to one model; name it with --model"
            )
