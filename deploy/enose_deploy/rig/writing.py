"""Writing a commented rig file to start from."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from enose_deploy.link import connect
from enose_deploy.ports import VIRTUAL
from enose_deploy.rig.boards import BOARDS, board_named
from enose_trainer.errors import EnoseError

PRESETS = ("mq8", "mq-adc", "bme688", "bme680", "grove")


def rig_text(preset: str = "mq8", board: str = "pico") -> str:
    """The text of a preset, with pins that suit `board`."""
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
    """Write a preset to `path`, which must not exist yet.

    Its pins suit `board`, or else the board that answers on `port`, or else a Pico. The virtual
    board takes any of them.
    """
    if path.exists():
        raise EnoseError(f"{path} exists already: edit it, or name another file")
    text = rig_text(preset, board or (_ask(port) if port and port != VIRTUAL else "pico"))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)


def _ask(port: str) -> str:
    with connect(port) as board:
        board.stop()
        machine = board.evaluate("__import__('sys').implementation._machine")
        board.restart()
    return board_named(str(machine))
