"""`enose init`"""

from pathlib import Path
from typing import Annotated

import typer

from enose_cli.output import print_table


def command(
    path: Annotated[Path, typer.Argument(metavar="RIG", help="The rig file.")] = Path("rig.toml"),
    preset: Annotated[
        str,
        typer.Option(
            help="The sensors: mq8, mq-adc, bme688, bme680, grove, mics6814, sgp30 or ens160."
        ),
    ] = "mq8",
    board: Annotated[
        str | None,
        typer.Option(help="The board: pico (the default), esp32, esp32-s3 or esp32-c3."),
    ] = None,
    port: Annotated[
        str | None,
        typer.Option(help="Ask the board on this serial port what it is. `virtual` also works."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Check the existing file, and write nothing.")
    ] = False,
) -> None:
    """Write or check the file that describes your wiring.

    It also lists the channels of the rig, with the range that each one can read.
    """
    from enose_deploy.rig import CHANNEL_COLUMNS, channel_rows, load_rig, rig_notes, write_rig

    if path.is_dir():
        path /= "rig.toml"
    if not check:
        write_rig(path, preset, board, port)
    rig = load_rig(path)
    typer.echo(f"{path} {'is valid' if check else 'was written'}: {rig.board}, {rig.rate_hz:g} Hz")
    print_table(CHANNEL_COLUMNS, channel_rows(rig))
    typer.echo("\n".join(rig_notes(rig)))
