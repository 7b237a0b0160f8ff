"""The entry point. Commands import their libraries when they run, so that `--help` is quick."""

import logging
import sys
from importlib import import_module

import typer

from enose_trainer.errors import EnoseError
from enose_trainer.safe_text import printable

COMMANDS = (
    "demo",
    "init",
    "record",
    "inspect",
    "train",
    "select",
    "compare",
    "evaluate",
    "predict",
    "calibrate",
    "export",
    "emulate",
    "flash",
    "monitor",
    "teach",
)

app = typer.Typer(
    help="Turn gas-sensor recordings into a MicroPython board that names what it smells.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for name in COMMANDS:
    app.command(name)(import_module(f"enose_cli.{name}").command)


class _Once(logging.Filter):
    """Drops repeats: the model, its controls and its report each cut the same recordings."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        new = message not in self.seen
        self.seen.add(message)
        return new


def main() -> None:
    """Run a command; bad input ends it with one message and status 1."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("enose").setLevel(logging.INFO)
    logging.getLogger("enose").addFilter(_Once())
    try:
        app(prog_name="enose")
    except (EnoseError, OSError) as error:
        sys.exit("\n".join(map(printable, f"error: {error}".split("\n"))))
