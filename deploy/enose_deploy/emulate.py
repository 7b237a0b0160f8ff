"""Checking a bundle in real MicroPython against the integer reference and the float model."""

import logging
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

import numpy as np
from joblib import Parallel, delayed

from enose_deploy.emulators.runners import Runner, pico_runner, unix_runner
from enose_deploy.replay import differences, first_difference, parse
from enose_export.bundle import Bundle
from enose_export.fixed_model import Outputs
from enose_export.table import read_table
from enose_trainer.common.arrays import Ints
from enose_trainer.common.progress import track
from enose_trainer.data.dataset import Dataset
from enose_trainer.errors import EnoseError
from enose_trainer.evaluation import label_numbers, pool
from enose_trainer.features.windows import cut_windows

KERNELS = ("thumb", "viper", "portable")
MANY_VALUES = 200_000


@dataclass(frozen=True)
class Emulation:
    """What a bundle did on an emulator.

    A sample is a mismatch if any output of any of its windows differs from the integer reference
    on any kernel. `agreement` is the share of the board's labels that are the float model's.
    It is None for a model without classes, as is `accuracy`, which also needs labelled data.
    `heap_bytes` is held by the runtime and model once loaded, and `cycles` is the median from the
    last reading to the whole verdict, on the Pico only. All four are those of the first kernel.
    """

    board: str
    version: str
    kernels: tuple[str, ...]
    samples: int
    windows: int
    mismatches: int
    first_mismatch: str | None
    agreement: float | None
    accuracy: float | None
    heap_bytes: int
    cycles: int | None


@dataclass(frozen=True, eq=False)
class _Run:
    kernel: str
    heap_bytes: int
    outputs: Outputs
    cycles: Ints


def emulate(
    bundle: Bundle,
    dataset: Dataset,
    *,
    board: Literal["unix", "pico"] = "unix",
    limit: int | None = None,
    kernel: str | None = None,
    firmware: str | None = None,
) -> Emulation:
    """Feed the first `limit` samples of `dataset` to the bundle's own files on `board`.

    Unless `kernel` names one, the unix port runs each kernel that it can, and the Pico the one that
    the runtime picks. `firmware` is the Pico's: a MicroPython version or a .uf2 file.
    """
    if firmware and board != "pico":
        raise EnoseError("a firmware is for --board pico only")
    nose, model = bundle.nose, read_table(bundle.table)
    windows = cut_windows(dataset, nose.frontend.channels, nose.frontend.timing)
    samples = [dataset.samples[index] for index in windows.sample[windows.first][:limit]]
    kept = windows.verdict < len(samples)
    readings, verdict = windows.readings[kept], windows.verdict[kept]
    integers = model.to_integers(readings)

    if board == "pico" and limit is None and integers.size > MANY_VALUES:
        logging.getLogger("enose").info("This will take long on the Pico; --limit N runs fewer.")
    with pico_runner(bundle, firmware) if board == "pico" else unix_runner(bundle) as runner:
        runs = [_run(runner, name, integers) for name in _kernels(runner, board, kernel)]

    expected = model.run(integers)
    wrong = np.any([d for run in runs for d in differences(run.outputs, expected).values()], axis=0)
    first_mismatch = next(
        (
            f"{samples[verdict[found[0]]].source}, on the {run.kernel} kernel: {found[1]}"
            for run in runs
            if (found := first_difference(run.outputs, expected))
        ),
        None,
    )
    on_board = pool(nose, model.verdicts(runs[0].outputs), verdict)
    in_floats = pool(nose, nose.judge(readings), verdict)
    labelled = all(sample.label is not None for sample in samples)
    return Emulation(
        board=board,
        version=runner.version,
        kernels=tuple(run.kernel for run in runs),
        samples=len(samples),
        windows=len(integers),
        mismatches=len(set(verdict[wrong])),
        first_mismatch=first_mismatch,
        agreement=float(np.mean(on_board.best == in_floats.best)) if nose.labels else None,
        accuracy=float(np.mean(on_board.best == label_numbers(nose.labels, samples)))
        if labelled and nose.labels
        else None,
        heap_bytes=runs[0].heap_bytes,
        cycles=round(np.median(runs[0].cycles)) if board == "pico" else None,
    )


def _kernels(runner: Runner, board: str, wanted: str | None) -> list[str | None]:
    sent = {PurePosixPath(name).stem for name in runner.files if "/kernels/" in name}
    available = [name for name in KERNELS if name in sent]
    if wanted and wanted not in available:
        raise EnoseError(
            f"the {board} board has no kernel {wanted!r}; it has {', '.join(available)}"
        )
    return [*available] if board == "unix" and available and not wanted else [wanted]


def _run(runner: Runner, kernel: str | None, integers: Ints) -> _Run:
    step = max(1, runner.batch_values // integers[0].size)
    starts = range(0, len(integers), step)
    try:
        running = Parallel(runner.jobs, backend="threading", return_as="generator")(
            delayed(runner.run)(kernel, integers[start : start + step]) for start in starts
        )
        replies = list(track(running, f"Running the {kernel or 'fastest'} kernel", len(starts)))
    except EnoseError as error:
        cause = str(error).splitlines()[-1]
        raise EnoseError(f"the bundle does not run on the emulator: {cause}") from error
    outputs, cycles = parse("".join(reply.partition("\n")[2] for reply in replies), len(integers))
    name, heap_bytes = replies[0].split()[:2]
    return _Run(name, int(heap_bytes), outputs, cycles)
