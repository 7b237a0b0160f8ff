"""What `emulate` needs from an emulated board. `boards.BOARDS` lists the boards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from enose_export.fixed_model import Outputs
from enose_trainer.common.arrays import Ints


@dataclass(frozen=True)
class Request:
    """The user's choices. `kernel` and `firmware` are None to leave the choice to the board."""

    board: str
    kernel: str | None = None
    firmware: str | None = None


@dataclass(frozen=True, eq=False)
class Replay:
    """What a board gave for some windows. A figure is None if the board cannot measure it.

    Attributes:
        outputs: One row for each window.
        cycles: For each window, the cycles from its last reading to the verdict.
        heap_bytes: The MicroPython heap that the runtime and the model hold.
        flash_bytes: The flash that a compiled program takes.
        ram_bytes: The RAM that a compiled program takes.
    """

    outputs: Outputs
    cycles: Ints | None = None
    heap_bytes: int | None = None
    flash_bytes: int | None = None
    ram_bytes: int | None = None


@dataclass(frozen=True, eq=False)
class Sniffs:
    """What a board's sniff loop made of some recordings.

    Attributes:
        first: For each recording, the index of the reading at which the window begins, or None if
            there was no verdict. It is negative if the recording has too little clean air.
        outputs: One row for each recording that has a verdict.
    """

    first: list[int | None]
    outputs: Outputs


class Runner(Protocol):
    """An emulated board that holds a bundle. Its methods raise `EnoseError` if that cannot run."""

    @property
    def system(self) -> str:
        """What runs the model, such as "MicroPython"."""

    @property
    def version(self) -> str:
        """The version of that system."""

    @property
    def kernels(self) -> tuple[str, ...]:
        """The kernels that are to be compared with the integer reference."""

    def run(self, kernel: str, windows: Ints) -> Replay:
        """Feed integer `windows` [windows, time, channels] to the model."""

    def sniff(self, kernel: str, recordings: Sequence[Ints]) -> Sniffs:
        """Feed each of the `recordings` [time, channels] to a new sniff loop.

        The loop is ready from the first reading on, and starts a sniff at an onset. Only its first
        verdict counts.
        """
