"""The entry point. Commands import their libraries when they run, so that `--help` is quick."""

import sys
from importlib import import_module

import typer

from enose_cli.log import show_log
from enose_trainer.common.safe_text import printable
from enose_trainer.errors import EnoseError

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


def main() -> None:
    """Run a command; bad input ends it with one message and status 1."""
    show_log()
    try:
        app(prog_name="enose")
    except (EnoseError, OSError) as error:
        sys.exit("\n".join(map(printable, f"error: {error}".split("\n"))))
