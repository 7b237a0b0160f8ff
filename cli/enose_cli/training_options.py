"""Options that the commands for training and evaluating share."""

from pathlib import Path
from typing import Annotated

import typer

Results = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Also write tables (CSV) and figures (SVG) into this folder."),
]
Split = Annotated[
    str | None,
    typer.Option(
        metavar="HOW",
        help="How samples are held out: auto (default), groups, each-group (one group at a time) "
        "or forward (train on earlier groups only).",
    ),
]
Sniff = Annotated[
    str | None,
    typer.Option(
        metavar="SECONDS|auto",
        help="Use only the first seconds of each sniff. auto finds the shortest sniff that is "
        "about as good as the best.",
    ),
]
