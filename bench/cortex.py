"""Building a C program for a Cortex-M0+, and running its functions on the emulator's bare core."""

import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from bench.bare_core import BareCore

TOOLS = "arm-none-eabi-"
_TARGET = ("-mcpu=cortex-m0plus", "-mthumb", "-ffunction-sections", "-fdata-sections")
# One block of RAM holds everything, so there is no start-up code to run.
_LAYOUT = """SECTIONS {
    .text %d : { *(.text*) *(.rodata*) }
    .data : { *(.data*) }
    .bss : { *(.bss*) *(COMMON) }
    /DISCARD/ : { *(.ARM.exidx*) }
}"""


class Program:
    """The `files`, compiled with `options` and loaded into the RAM of a new `core`.

    Only the `entries`, and what they need, are kept.

    Attributes:
        symbols: The address of each function and variable.
        flash_bytes: The code, the constants and the starting values of variables.
        ram_bytes: The variables, without the stack.
    """

    def __init__(self, files: Iterable[Path], entries: Iterable[str], *options: str) -> None:
        self.core = BareCore()
        kept = [f"-Wl,--undefined={name}" for name in entries]
        linking = ("-nostartfiles", "-T", "layout.ld", "-Wl,--gc-sections,--entry=0", *kept, "-lm")
        with tempfile.TemporaryDirectory() as folder:

            def call(tool: str, *arguments: str | Path) -> str:
                return subprocess.check_output([TOOLS + tool, *arguments], cwd=folder, text=True)

            Path(folder, "layout.ld").write_text(_LAYOUT % self.core.free, encoding="ascii")
            call("gcc", *_TARGET, *options, *files, *linking, "-o", "program")
            call("objcopy", "-O", "binary", "program", "image")
            image = Path(folder, "image").read_bytes()
            code, data, zeros = map(int, call("size", "program").splitlines()[1].split()[:3])
            lines = [line.split() for line in call("nm", "--defined-only", "program").splitlines()]
        self.symbols = {name: int(address, 16) for address, _, name in lines}
        self.flash_bytes, self.ram_bytes = code + data, data + zeros
        self.core.place(image + bytes(zeros + 8))

    def call(self, function: str, *arguments: int) -> tuple[int, int]:
        """The result of `function`, and its cycles."""
        return self.core.call(self.symbols[function], *arguments)
