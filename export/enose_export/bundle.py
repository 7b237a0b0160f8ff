"""The bundle: the folder that `export` writes, and that `emulate` and `flash` read."""

import hashlib
import json
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from enose_export.agreement import judge_examples, other_answer, other_verdict
from enose_export.answers import Answers, answers_from_json, answers_to_json, known_answers
from enose_export.fixed_model import FixedModel
from enose_export.onnx_model import onnx_agreement, to_onnx
from enose_export.quantiser import LEAST_AGREEMENT, quantise
from enose_export.table import ram_bytes, read_table, write_table
from enose_trainer.common.limits import MAX_FILE_BYTES, read_bounded
from enose_trainer.common.own_files import check_folder, is_whole, write_folder
from enose_trainer.errors import EnoseError
from enose_trainer.model_file import load_nose, nose_file
from enose_trainer.nose.model import Nose

ONNX, TABLE, ANSWERS, RUNTIME = "model.onnx", "model.bin", "known-answers.json", "enose"
NOSE = "exported.enose"  # Not model.enose, which is likely to be the name of the user's own.
NOVELTY_SLACK = 0.03


@dataclass(frozen=True, eq=False)
class Bundle:
    """A float nose, its fixed-point `table` (the content of model.bin) and known answers."""

    folder: Path
    nose: Nose
    table: bytes
    answers: Answers

    @property
    def runtime(self) -> Path:
        """The MicroPython package that runs the table."""
        return self.folder / RUNTIME


@dataclass(frozen=True)
class ExportSummary:
    """What a bundle needs of a board, and how well it agrees with the float model.

    `flash_bytes` is the most that a board stores: the table, and the whole runtime as source.
    `ram_bytes` is the table and its work space. Agreements are shares of the training examples.
    """

    table_bytes: int
    flash_bytes: int
    ram_bytes: int
    agreement: float
    onnx_agreement: float


def export_bundle(nose: Nose, folder: str | Path) -> ExportSummary:
    """Write the bundle of `nose` into `folder`, and say what it needs of a board.

    Files of an earlier export are replaced if nobody has changed them, and all other files in the
    folder stay. If any other file has a name that the bundle needs, `EnoseError` is raised before
    the work starts. Nothing is written unless both ONNX and fixed point agree with `nose`.
    """
    folder = Path(folder)
    if (folder / RUNTIME).exists() and not (folder / RUNTIME / "kernels").is_dir():
        raise EnoseError(f"{folder / RUNTIME} is in the way of the runtime; export elsewhere")
    runtime = _runtime_files()
    check_folder(folder, [TABLE, ONNX, NOSE, ANSWERS, *runtime])
    model, onnx = quantise(nose), to_onnx(nose)
    share = _checked_agreement(nose, model)
    if (onnx_share := onnx_agreement(nose, onnx)) < LEAST_AGREEMENT:
        raise EnoseError(
            f"ONNX agrees with the float model on only {onnx_share:.1%} of the training samples"
        )
    table, saved = write_table(model), nose_file(nose)
    answers = answers_to_json(known_answers(nose, model))
    sealed = {"sha256": _seal(table, saved, answers), "answers": answers}
    files = {ONNX: onnx, TABLE: table, NOSE: saved, ANSWERS: json.dumps(sealed).encode()}
    write_folder(folder, runtime | files)
    return ExportSummary(
        table_bytes=len(table),
        flash_bytes=len(table) + sum(map(len, runtime.values())),
        ram_bytes=ram_bytes(model),
        agreement=share,
        onnx_agreement=onnx_share,
    )


def load_bundle(folder: str | Path) -> Bundle:
    """Read a bundle, refusing one whose files are damaged or come from different exports."""
    folder = Path(folder)
    if not is_whole(folder):
        raise EnoseError(f"{folder}: an export into this folder did not finish; export again")
    for name in (TABLE, NOSE, ANSWERS, RUNTIME):
        if not (folder / name).exists():
            raise EnoseError(f"{folder}: holds no {name}; give a folder written by `enose export`")
    table, saved, text = (read_bounded(folder / n, MAX_FILE_BYTES) for n in (TABLE, NOSE, ANSWERS))
    model = read_table(table, str(folder / TABLE))
    nose = load_nose(folder / NOSE)
    try:
        sealed = json.loads(text)
        answers = answers_from_json(sealed["answers"], model)
        together = sealed["sha256"] == _seal(table, saved, sealed["answers"])
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise EnoseError(f"{folder / ANSWERS}: the file is damaged; export again") from None
    if not together:
        raise EnoseError(
            f"{folder}: {TABLE}, {NOSE} and {ANSWERS} do not belong together; export again"
        )
    return Bundle(folder, nose, table, answers)


def _checked_agreement(nose: Nose, model: FixedModel) -> float:
    """The agreement of the table on whole windows. Raises `EnoseError` if it is too low."""
    found, expected = judge_examples(nose, model)
    differs = other_verdict(found, expected)
    # A sample that lies on the threshold can fall on either side, however exact the table is.
    same_distance = np.abs(found.novelty - expected.novelty) < NOVELTY_SLACK
    excused = same_distance & ~other_answer(found, expected)
    share = 1 - float(differs.mean())
    if np.mean(differs & ~excused) > 1 - LEAST_AGREEMENT:
        raise EnoseError(
            f"fixed point gives the float model's label, unknown flag and amounts for only "
            f"{share:.1%} of the training samples, and {LEAST_AGREEMENT:.0%} is needed. Train the "
            "model again, with more regularisation or as another kind of model"
        )
    return share


def _seal(table: bytes, saved: bytes, answers: object) -> str:
    return hashlib.sha256(table + saved + json.dumps(answers).encode()).hexdigest()


def _runtime_files() -> dict[str, bytes]:
    """The source of the board's package, which is found but not imported: it needs MicroPython."""
    spec = find_spec(RUNTIME)
    assert spec is not None and spec.origin is not None
    package = Path(spec.origin).parent
    sources = sorted(package.rglob("*.py"))
    return {path.relative_to(package.parent).as_posix(): path.read_bytes() for path in sources}
