"""`enose init`"""

from pathlib import Path
from typing import Annotated

import typer

from enose_cli.output import print_table


def command(
    path: Annotated[Path, typer.Argument(metavar="RIG", help="The rig file.")] = Path("rig.toml"),
    preset: Annotated[
        str, typer.Option(help="The sensors: mq8, mq-adc, bme688, bme680 or grove.")
    ] = "mq8",
    board: Annotated[
        str | None, typer.Option(help="pico (the default), esp32, esp32-s3 or esp32-c3.")
    ] = None,
    port: Annotated[
        str | None,
        typer.Option(help="A serial port whose board is asked what it is, or `virtual`."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and check the file as it is.")
    ] = False,
) -> None:
    """Write a commented rig file, which says what is wired to the board."""
    from enose_deploy.rig import load_rig, write_rig
    from enose_deploy.rig.loading import USB_SPARE_MA

    if path.is_dir():
        path /= "rig.toml"
    if not check:
        write_rig(path, preset, board, port)
    rig = load_rig(path)
    typer.echo(f"{path} is {'sound' if check else 'written'}: {rig.board}, {rig.rate_hz:g} Hz")
    print_table(
        ("channel", "sensor", "role", "unit"),
        ((c.name, c.sensor, c.role, c.unit) for c in rig.channels),
    )
    verdict = "more than USB can supply" if rig.heater_ma > USB_SPARE_MA else "which USB can supply"
    typer.echo(f"The heaters draw about {rig.heater_ma:.0f} mA, {verdict}.")
