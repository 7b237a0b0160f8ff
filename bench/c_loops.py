"""The cycles of loops.c, compiled for a Cortex-M0+ and run on the emulator's bare core."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from bench.bare_core import BareCore

COMPILER = "arm-none-eabi-gcc"
OPTIONS = ("-O2", "-O3 -funroll-loops") if shutil.which(COMPILER) else ()


def c_cycles(function: str, options: str, rows: int, inputs: int) -> int:
    """The cycles of `dense` or `distance` on 8-bit weights, whose results are checked."""
    random = np.random.default_rng(0)
    weights, x = random.integers(-127, 128, (rows, inputs)), random.integers(-999, 999, inputs)
    core = BareCore()
    out = core.place(bytes(4 * rows))
    _, cycles = core.call(
        core.place(_compile(function, options)),
        core.place(np.array([rows, inputs])),
        core.place(weights.astype(np.int8).tobytes()),
        core.place(x.astype("<i2").tobytes()),
        out,
    )
    expected = weights @ x if function == "dense" else ((x - weights) ** 2).sum(axis=1)
    np.testing.assert_array_equal(core.words(out, rows), expected)
    return cycles


@cache
def _compile(function: str, options: str) -> bytes:
    source = Path(__file__).with_name("loops.c")
    target = ["-mcpu=cortex-m0plus", "-mthumb", "-ffreestanding", "-ffunction-sections"]
    extract = ["arm-none-eabi-objcopy", "-O", "binary", "-j", f".text.{function}"]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([COMPILER, *target, *options.split(), "-c", source], cwd=folder, check=True)
        subprocess.run([*extract, "loops.o", "code"], cwd=folder, check=True)
        return Path(folder, "code").read_bytes()
