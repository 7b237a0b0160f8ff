"""Writing a rig file with comments, for the user to start from."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from enose_deploy.link import connect
from enose_deploy.ports import VIRTUAL
from enose_deploy.rig.boards import BOARDS, board_named
from enose_trainer.common.atomic import write_atomically
from enose_trainer.errors import EnoseError

PRESETS = ("mq8", "mq-adc", "bme688", "bme680", "grove", "mics6814", "sgp30", "ens160")


def rig_text(preset: str = "mq8", board: str = "pico") -> str:
    """Return the text of `preset`, with pins that suit `board`."""
    for what, name, known in (("preset", preset, PRESETS), ("board", board, BOARDS)):
        if name not in known:
            raise EnoseError(f"there is no {what} {name!r}: choose from {', '.join(known)}")
    templates = Environment(
        loader=PackageLoader("enose_deploy.rig", "presets"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return templates.get_template(f"{preset}.toml.j2").render(
        board=board, boards=BOARDS, pins=BOARDS[board].suggested, adc_pins=BOARDS[board].adc_pins
    )


def write_rig(
    path: Path, preset: str = "mq8", board: str | None = None, port: str | None = None
) -> None:
    """Write a preset to a new file.

    Args:
        path: The file to write. It must not exist yet.
        preset: One of `PRESETS`.
        board: The kind of board whose pins are used. The default is a Pico.
        port: A serial port. If `board` is not given, the board on this port is asked what it is.
            The virtual board accepts the pins of any board.
    """
    if path.exists():
        raise EnoseError(f"{path} already exists: edit it, or name another file")
    text = rig_text(preset, board or (_ask(port) if port and port != VIRTUAL else "pico"))
    write_atomically(path, text.encode())


def _ask(port: str) -> str:
    with connect(port) as board:
        board.stop()
        machine = board.evaluate("__import__('sys').implementation._machine")
        board.restart()
    return board_named(str(machine))
