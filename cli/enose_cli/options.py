"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Data = Annotated[
    list[Path], typer.Argument(metavar="DATA...", help="Files, folders or data cards.")
]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A trained .enose file.")]
Bundle = Annotated[Path, typer.Argument(metavar="DIR", help="A folder written by `enose export`.")]
ModelOutput = Annotated[Path, typer.Option("--output", "-o", help="The .enose file to write.")]
Groups = Annotated[str | None, typer.Option(metavar="A,B", help="Keep only these groups.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seed of every random choice.")]
Port = Annotated[
    str | None,
    typer.Option(help="A serial port, or `virtual` for no hardware. Found if there is just one."),
]
ModelName = Annotated[
    str | None,
    typer.Option(
        "--model", help="auto (default), bp, rbf, pnn, or a variant that `compare` lists."
    ),
]
Projection = Annotated[str | None, typer.Option(help="auto (default), none, pca, lda or whiten.")]
Sensors = Annotated[str | None, typer.Option(metavar="A,B", help="Use only these sensors.")]
Hidden = Annotated[str | None, typer.Option(metavar="32,16", help="A BP network's hidden widths.")]
MaxBytes = Annotated[int | None, typer.Option(min=1, help="The most that model.bin may take.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A setting; may be repeated."),
]
RecipeFile = Annotated[
    Path | None, typer.Option("--recipe", help="A TOML file of these options and [settings].")
]
RecipeSeed = Annotated[
    int | None, typer.Option(min=0, max=2**31 - 1, help="Seed of every random choice (default 0).")
]


def names(text: str | None) -> tuple[str, ...] | None:
    """Split an option such as `A,B`."""
    return None if text is None else tuple(n.strip() for n in text.split(",") if n.strip())
