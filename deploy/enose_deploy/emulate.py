"""Checking a bundle on an emulated board, against the integer reference and the float model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from enose_deploy.emulators.boards import BOARDS
from enose_deploy.emulators.runner import Request, Sniffs
from enose_deploy.replay import differences
from enose_export.agreement import other_verdict
from enose_export.bundle import Bundle
from enose_export.fixed_model import FixedModel
from enose_export.table import read_table
from enose_trainer.common.arrays import Ints
from enose_trainer.data.channels import match_channels
from enose_trainer.data.dataset import Dataset, Sample
from enose_trainer.errors import EnoseError
from enose_trainer.evaluation import label_numbers, pool
from enose_trainer.features.frontend import FrontEnd
from enose_trainer.features.onset import find_onset, onset_spans
from enose_trainer.features.resampling import stretches
from enose_trainer.features.sniffs import SniffFinder
from enose_trainer.features.windows import Cuts, find_cuts, window_batches
from enose_trainer.nose.model import Verdicts


@dataclass(frozen=True)
class Emulation:
    """What a bundle did on an emulated board. The figures are those of the first kernel.

    Attributes:
        board: The name of the board.
        version: The version of `system`.
        kernels: The kernels that ran.
        samples: The number of samples. A sample has one verdict, and can have several windows.
        windows: The number of windows.
        mismatches: The number of samples for which any output of any kernel, or the window that
            the sniff loop cut, differs from the integer reference.
        first_mismatch: The first of these in words, or None.
        agreement: The share of the samples that get the float model's label, unknown flag and
            amounts.
        accuracy: The share of the labelled samples that get their own label. It is None if no
            sample has one of the model's labels.
        heap_bytes: The MicroPython heap that the runtime and the model hold.
        cycles: The median number of cycles from the last reading to the verdict.
        system: What ran the model, such as "MicroPython".
        sniff_loop_verdicts: How many samples got a verdict from the board's own sniff loop. It is
            None where no onset is searched for.
        flash_bytes: The flash that a compiled program takes.
        ram_bytes: The RAM that a compiled program takes.
        aligned_accuracy: The accuracy when each window is moved to its onset, as a board does
            unless its pump times the odour. It is None unless the data states where its sniffs
            start.

    A figure that the board cannot measure is None.
    """

    board: str
    version: str
    kernels: tuple[str, ...]
    samples: int
    windows: int
    mismatches: int
    first_mismatch: str | None
    agreement: float
    accuracy: float | None
    heap_bytes: int | None
    cycles: int | None
    system: str
    sniff_loop_verdicts: int | None
    flash_bytes: int | None
    ram_bytes: int | None
    aligned_accuracy: float | None


@dataclass(frozen=True, eq=False)
class _Recording:
    """Integer `readings` [time, channels], and the reading at which their window must begin."""

    readings: Ints
    first: int | None


def emulate(
    bundle: Bundle,
    dataset: Dataset,
    *,
    board: str = "unix",
    limit: int | None = None,
    kernel: str | None = None,
    firmware: str | None = None,
) -> Emulation:
    """Feed the samples of `dataset` to the bundle's own files on an emulated board.

    Args:
        bundle: From `load_bundle`.
        dataset: From `read_data(..., model=bundle.nose)`. It needs no labels.
        board: One of `enose_deploy.emulators.boards.BOARDS`.
        limit: Run only this many samples, from the first on.
        kernel: The kernel to run. By default the unix port runs each kernel that it can, and the
            Pico runs the fastest.
        firmware: For the Pico, a MicroPython version or a .uf2 file.
    """
    if board not in BOARDS:
        raise EnoseError(f"there is no board {board!r}; choose one of {', '.join(BOARDS)}")
    if firmware and board != "pico":
        raise EnoseError("a firmware is for --board pico only")
    if limit is not None and limit < 1:
        raise EnoseError(f"the limit must be at least 1, not {limit}")
    nose, model = bundle.nose, read_table(bundle.table)
    frontend = nose.frontend
    cuts = find_cuts(dataset, frontend.channels, frontend.timing)
    if limit is not None:
        cuts = cuts.take(np.flatnonzero(cuts.verdict < limit))
    samples = [dataset.samples[index] for index in cuts.sample[cuts.first]]
    levels, integers = [], []
    for batch in window_batches(dataset, frontend.channels, frontend.timing, cuts):
        levels.append(frontend.levels(batch))
        integers.append(model.to_integers(batch))
    windows = np.concatenate(integers)
    finder = SniffFinder.of(dataset, frontend.channels, frontend.timing)
    recordings = _recordings(dataset, frontend, model, cuts) if model.onset_channels else []
    aligned_accuracy = None
    if recordings and finder.stated_s is not None:
        aligned = model.verdicts(model.run(_aligned(windows, recordings)))
        aligned_accuracy, recordings = _accuracy(nose.labels, aligned, samples), []
    # Rounding the readings can move an onset, so the windows are cut where the board must cut them.
    windows = _aligned(windows, recordings)

    with BOARDS[board](bundle, Request(board, kernel, firmware)) as runner:
        replays = {name: runner.run(name, windows) for name in runner.kernels}
        sniffs = None
        if recordings:
            sniffs = runner.sniff(runner.kernels[0], [each.readings for each in recordings])

    expected = model.run(windows)
    faults = [
        (int(cuts.verdict[window]), f"on the {name} kernel: {text}")
        for name, replay in replays.items()
        for window, text in differences(replay.outputs, expected)
    ]
    if sniffs:
        faults += _sniff_faults(sniffs, recordings, model, windows)
    first = min(faults, key=lambda fault: fault[0], default=None)
    replay = replays[runner.kernels[0]]
    on_board = pool(nose, model.verdicts(replay.outputs), cuts.verdict)
    in_floats = pool(nose, nose.judge_levels(np.concatenate(levels)), cuts.verdict)
    return Emulation(
        board=board,
        version=runner.version,
        kernels=runner.kernels,
        samples=len(samples),
        windows=len(windows),
        mismatches=len({sample for sample, _ in faults}),
        first_mismatch=first and f"{samples[first[0]].source}, {first[1]}",
        agreement=1 - float(other_verdict(on_board, in_floats).mean()),
        accuracy=_accuracy(nose.labels, on_board, samples),
        heap_bytes=replay.heap_bytes,
        cycles=None if replay.cycles is None else round(np.median(replay.cycles)),
        system=runner.system,
        sniff_loop_verdicts=len(sniffs.outputs.label) if sniffs else None,
        flash_bytes=replay.flash_bytes,
        ram_bytes=replay.ram_bytes,
        aligned_accuracy=aligned_accuracy,
    )


def _recordings(
    dataset: Dataset, frontend: FrontEnd, model: FixedModel, cuts: Cuts
) -> list[_Recording]:
    """The recording of each sniff, and where the model's onset rule places its window."""
    columns, factors = match_channels(dataset, frontend.channels)
    rate_hz = frontend.timing.rate_hz or 1.0
    spans, recordings = onset_spans(rate_hz), []
    for number, index in enumerate(cuts.sample):
        part = stretches(dataset, dataset.samples[index], rate_hz)[cuts.stretch[number]]
        # A file can hold further sniffs, so the recording stops soon after the trainer's window.
        raw = part.readings[cuts.searched_from[number] : cuts.start[number] + 2 * model.readings]
        readings = model.to_integers(raw[:, columns] * factors)
        if not frontend.timing.find_onset:
            # The rule needs some clean air. As in training, the first reading stands for more.
            missing = max(0, spans.earliest - model.baseline_readings)
            readings = np.pad(readings, ((missing, 0), (0, 0)), mode="edge")
        watched = readings[:, model.onset_channels].astype(float)
        onset, first = find_onset(watched, rate_hz, model.onset_share), None
        if onset is not None:
            first = onset - model.onset_delay - model.baseline_readings
            end = max(first + model.readings, onset + spans.lead + spans.hold)
            readings = readings.take(np.arange(end), axis=0, mode="clip")
        recordings.append(_Recording(readings, first))
    return recordings


def _aligned(windows: Ints, recordings: Sequence[_Recording]) -> Ints:
    """`windows`, in which each one whose recording has an onset is cut again."""
    windows = windows.copy() if recordings else windows
    for window, recording in zip(windows, recordings, strict=False):
        if recording.first is not None:
            places = recording.first + np.arange(len(window))
            window[:] = recording.readings.take(places, axis=0, mode="clip")
    return windows


def _sniff_faults(
    sniffs: Sniffs, recordings: Sequence[_Recording], model: FixedModel, windows: Ints
) -> Iterator[tuple[int, str]]:
    """Each sample for which the sniff loop gave another window or verdict, and how."""
    for number, (found, recording) in enumerate(zip(sniffs.first, recordings, strict=True)):
        if found != recording.first:
            wanted = _window_text(recording.first)
            yield (
                number,
                f"in the sniff loop: it cut {_window_text(found)}, and should cut {wanted}",
            )
    judged = [number for number, first in enumerate(sniffs.first) if first is not None]
    if judged:
        for row, text in differences(sniffs.outputs, model.run(windows[judged])):
            yield judged[row], f"in the sniff loop: {text}"


def _window_text(first: int | None) -> str:
    return "no window" if first is None else f"the window from reading {first}"


def _accuracy(labels: tuple[str, ...], verdicts: Verdicts, samples: list[Sample]) -> float | None:
    if not any(sample.label in labels for sample in samples):
        return None
    labelled = [sample.label is not None for sample in samples]
    return float(np.mean((verdicts.best == label_numbers(labels, samples))[labelled]))
