"""What stands in for a board's chips and clock on the virtual board."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Hardware:
    """What stands in for the chips around the virtual board.

    The folders of `modules` go on its `sys.path`. `boot` is MicroPython code that runs at every
    reset, after the file system is mounted and before main.py.
    """

    modules: tuple[Path, ...] = ()
    boot: str = ""


HARDWARE = Hardware(
    (Path(__file__).parent / "micropython",),
    "import clock, fakes.own\nclock.install()\nfakes.own.install()",
)
