"""A stand-in for a driver that the user wrote, whose chip the virtual board does not have."""

import builtins
import errno
import sys

from fakes import FakeChip

PREFIX = "own_"

_DONE = -1
_chips = {}  # The key is the chip's first channel.


def install() -> None:
    """From now on, importing any driver of the user's gives this module."""
    real_import = builtins.__import__

    def import_module(name: str, *arguments: object) -> object:
        if name.startswith("enose.drivers." + PREFIX):
            return sys.modules[__name__]
        return real_import(name, *arguments)

    builtins.__import__ = import_module


class Fake(FakeChip):
    """Its settings also hold the "decimals" of each channel."""

    def connect(self, buses: dict) -> None:
        _chips[self.settings["channels"][0]] = self


class Driver:
    """It gives the `values` of its fake, and takes as long as the rig file says."""

    def __init__(self, settings: dict, bus: object) -> None:
        self._settings = settings

    def run(self, values: list) -> object:
        settings = self._settings
        while True:
            yield int(1000 * settings.get("measure_s", 0))
            chip = _chips.get(settings["channels"][0])
            if chip is None or not chip.plugged:
                raise OSError(errno.EIO)
            for place, decimals in enumerate(chip.settings["decimals"]):
                values[place] = round(chip.values[place] * 10**decimals)
            yield _DONE
