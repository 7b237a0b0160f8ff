"""`enose record`"""

from pathlib import Path
from typing import Annotated

import typer

from enose_cli.keyboard import enter_key
from enose_cli.options import Json, Port, Seed, names
from enose_cli.output import print_json


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to add sniffs to.")],
    labels: Annotated[str, typer.Option(metavar="A,B", help="The odours.")],
    rounds: Annotated[int, typer.Option(min=1, help="Sniffs of each odour.")] = 5,
    group: Annotated[
        str | None, typer.Option(help="The day, bottle or place. A new sessionN by default.")
    ] = None,
    amounts: Annotated[
        str | None, typer.Option(metavar="1,5", help="Record each odour at these amounts.")
    ] = None,
    amount_unit: Annotated[str, typer.Option(help="The amounts' unit, such as ppm.")] = "",
    rig: Annotated[Path, typer.Option(help="The rig file.")] = Path("rig.toml"),
    port: Port = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Record labelled sniffs, in shuffled rounds, as CSV files that `train` reads."""
    from enose_deploy.record import record
    from enose_deploy.rig import load_rig

    try:
        numbers = [float(amount) for amount in names(amounts) or ()]
    except ValueError:
        raise typer.BadParameter("give numbers, such as 1,2.5,5", param_hint="--amounts") from None
    files = record(
        load_rig(rig),
        folder,
        names(labels) or (),
        rounds=rounds,
        group=group,
        amounts=numbers,
        amount_unit=amount_unit,
        port=port,
        seed=seed,
        enter=None if port == "virtual" else enter_key(),
    )
    if as_json:
        print_json({"samples": len(files), "files": [str(file) for file in files]})
    elif files:
        typer.echo(f"Saved {len(files)} sniffs in {files[0].parent}.")
