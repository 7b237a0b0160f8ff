"""Running a bundle's runtime and table on windows of integer readings, on either emulator."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from enose_deploy.emulators.unix import run_script
from enose_deploy.precompile import read_runtime, runtime_for
from enose_deploy.replay import board_code, pack
from enose_export.bundle import Bundle
from enose_export.table import ram_bytes, read_table
from enose_trainer.common.arrays import Ints

RUNTIME_HEAP_BYTES = 256 << 10
"""The unix port's heap beyond the model's own needs: about what a Pico has in all."""

FOR_INFERENCE = ("enose/__init__.py", "enose/model.py", "enose/table.py", "enose/kernels/")
ASK_VERSION = (
    "import sys; about = sys.implementation\n"
    "print('%d.%d.%d' % tuple(about.version)[:3], getattr(about, '_mpy', 0))"
)


@dataclass(frozen=True)
class Runner:
    """An emulator with the bundle's files on it, precompiled as `flash` would send them.

    `run(kernel, windows)` returns what the board prints: the kernel's name and the heap in use on
    one line, then a line for each window. A kernel of None leaves the choice to the runtime.
    `batch_values` is how many values a call can take and still return within a second or two.
    `jobs` is how many calls may run at once, with -1 for one on each core.
    """

    version: str
    files: tuple[str, ...]
    batch_values: int
    jobs: int
    run: Callable[[str | None, Ints], str]


@contextmanager
def unix_runner(bundle: Bundle) -> Iterator[Runner]:
    version, mpy = run_script(ASK_VERSION).split()
    files = _files(bundle, int(mpy))
    heap_bytes = RUNTIME_HEAP_BYTES + ram_bytes(read_table(bundle.table))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

        def run(kernel: str | None, windows: Ints) -> str:
            code = f"replay(model, open('readings.bin', 'rb').readinto, {len(windows)})"
            script = "\n".join([board_code("replay"), _load(kernel, "../model.bin"), _ABOUT, code])
            with tempfile.TemporaryDirectory(dir=folder) as own:
                Path(own, "readings.bin").write_bytes(pack(windows))
                return run_script(script, path=[folder], heap_bytes=heap_bytes, cwd=Path(own))

        yield Runner(version, tuple(files), 100_000, -1, run)


@contextmanager
def pico_runner(bundle: Bundle, firmware: str | None = None) -> Iterator[Runner]:
    # Imported here because rp2040py is slow to import, and the unix port does without it.
    from enose_deploy.emulators.firmware import find_firmware
    from enose_deploy.emulators.pico import CYCLE_COUNTER, Pico

    pico = Pico(find_firmware(firmware))
    version, mpy = pico.run(ASK_VERSION).split()
    files = _files(bundle, int(mpy))
    pico.put(files)
    loaded: list[str | None] = []

    def run(kernel: str | None, windows: Ints) -> str:
        if loaded != [kernel]:
            if loaded:
                pico.reset()
            pico.run(board_code("replay"))
            pico.run(board_code("pico_replay"))
            pico.run(_load(kernel, "model.bin"))
            loaded[:] = [kernel]
        return pico.run(
            f"{_ABOUT}\ncursor[0] = {pico.share(pack(windows))}\n"
            f"replay(model, read_memory, {len(windows)}, timed_finish({CYCLE_COUNTER}))"
        )

    yield Runner(version, tuple(files), 2_000, 1, run)


def _files(bundle: Bundle, mpy: int) -> dict[str, bytes]:
    sources = read_runtime(bundle.runtime)
    needed = {name: code for name, code in sources.items() if name.startswith(FOR_INFERENCE)}
    return runtime_for(needed, mpy) | {"model.bin": bundle.table}


def _load(kernel: str | None, table: str) -> str:
    return f"model, heap_bytes = load({table!r}, {kernel!r})"


_ABOUT = "print(model.kernel, heap_bytes)"
