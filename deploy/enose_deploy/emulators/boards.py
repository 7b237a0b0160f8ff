"""The boards that `emulate` knows. A new board needs a `Runner` and a line here."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager

from enose_deploy.emulators.c_runner import c_runner
from enose_deploy.emulators.micropython_runners import pico_runner, unix_runner
from enose_deploy.emulators.runner import Request, Runner
from enose_export.bundle import Bundle

BOARDS: Mapping[str, Callable[[Bundle, Request], AbstractContextManager[Runner]]] = {
    "unix": unix_runner,
    "pico": pico_runner,
    "c": c_runner,
    "uno": c_runner,
    "mega": c_runner,
}
