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
    replace_main: Annotated[
        bool,
        typer.Option(
            "--replace-main", help="Keep your own main.py under another name, and start the nose."
        ),
    ] = False,
    json: Json = False,
) -> None:
    """Put an exported model on a board, check it there, and start it."""
    from enose_deploy.flash import flash
    from enose_deploy.link import connect
    from enose_deploy.rig import load_rig
    from enose_export.bundle import load_bundle

    bundle, wired = load_bundle(folder), load_rig(rig)
    with connect(port) as board:
        result = flash(bundle, wired, board, replace_main=replace_main)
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
        f"with {result.free_heap // 1024} KB of RAM to spare."
    )
    if result.starts_by_itself:
        typer.echo("The nose starts at every power-up. Watch it with `enose monitor`.")
