"""`enose flash`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from enose_cli.options import Bundle, Json, Port
from enose_cli.output import print_json, warn


def command(
    folder: Bundle,
    rig: Annotated[Path, typer.Option(help="The rig file.")] = Path("rig.toml"),
    port: Port = None,
    channel_map: Annotated[
        str,
        typer.Option(
            "--map",
            metavar="MODEL=RIG,...",
            help="The rig's name for each channel that has another name in the model.",
            show_default=False,
        ),
    ] = "",
    replace_main: Annotated[
        bool,
        typer.Option(
            "--replace-main", help="Keep your own main.py under another name, and start the nose."
        ),
    ] = False,
    timeout: Annotated[
        float, typer.Option(metavar="S", help="Seconds to wait for each answer of the board.")
    ] = 30.0,
    json: Json = False,
) -> None:
    """Put an exported model on a board, test it and start it."""
    from enose_deploy.flash import flash
    from enose_deploy.link import connect
    from enose_deploy.rig import load_rig
    from enose_deploy.rig.fit import parse_channel_map
    from enose_export.bundle import load_bundle

    bundle, wired, channels = load_bundle(folder), load_rig(rig), parse_channel_map(channel_map)
    with connect(port, timeout_s=timeout) as board:
        result = flash(bundle, wired, board, replace_main=replace_main, channels=channels)
    for warning in result.warnings:
        warn(warning)
    if json:
        print_json(asdict(result))
        return
    form = "precompiled" if result.precompiled else "as source"
    typer.echo(
        f"Sent {len(result.files)} files ({result.flash_bytes / 1024:.0f} KB, {form}) to "
        f"MicroPython {result.version} on {board.name}.\n"
        f"All {result.answers} known answers are right on the {result.kernel} kernel, "
        f"and {result.free_heap // 1024} KB of RAM is free."
    )
    if result.starts_by_itself:
        typer.echo("The nose starts at every power-up. Watch it with `enose monitor`.")
