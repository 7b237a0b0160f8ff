"""Putting a bundle on a board, so that it starts by itself."""

from dataclasses import dataclass

from enose_deploy import install
from enose_deploy.link import Board, LinkLost
from enose_deploy.precompile import architecture_of, can_precompile
from enose_deploy.replay import board_code, first_difference, pack, parse
from enose_deploy.rig import Rig, check_fit
from enose_export.bundle import Bundle
from enose_export.table import ram_bytes, read_table
from enose_trainer.errors import EnoseError

ANSWER_READINGS = "readings.bin"


@dataclass(frozen=True)
class Flashed:
    """What is on the board now.

    `answers` counts the known-answer vectors that it got right, and `free_heap` is what is left
    with the app, the model and the taught sniffs loaded.
    """

    platform: str
    version: str
    architecture: str | None
    precompiled: bool
    kernel: str
    files: tuple[str, ...]
    flash_bytes: int
    free_heap: int
    answers: int
    starts_by_itself: bool
    warnings: tuple[str, ...]


def flash(bundle: Bundle, rig: Rig, board: Board, *, replace_main: bool = False) -> Flashed:
    """Install the model, the runtime and the rig's drivers, check them there, and start them.

    Until the check has passed, the board keeps starting what it had before. A main.py of the
    user's stays as it is; with `replace_main` it is kept under another name.

    >>> with connect() as board:  # doctest: +SKIP
    ...     flash(load_bundle(Path("bundle")), load_rig(Path("rig.toml")), board)
    """
    sources = [[source.channel, source.exponent] for source in check_fit(bundle.nose, rig)]
    with install.stopped(board):
        facts = install.ask(board)
        if (needed := ram_bytes(read_table(bundle.table))) > facts.free_heap:
            raise EnoseError(
                f"{board.name}: the model needs {needed:,} bytes of RAM, and the board has "
                f"{facts.free_heap:,} free. Train a smaller one with --max-bytes"
            )
        files = install.rig_files(rig, facts, bundle.runtime, sources=sources)
        files["model.bin"] = bundle.table
        install.write_draft(board, files | {ANSWER_READINGS: pack(bundle.answers.windows)})
        kernel, free_heap = _check_draft(board, bundle)
        warnings = [_unused_taught(board)]

        install.release_draft(board)
        starts = install.starts_nose(board)
        if replace_main and not starts:
            warnings.append(f"your main.py is now {install.set_main_aside(board)} on the board")
        elif not starts:
            warnings.append(
                "the board has a main.py of your own, which was left as it is, so the nose does "
                "not start by itself. Add `import enose_board; enose_board.start()` to it, or "
                "flash with --replace-main to keep it under another name"
            )
    return Flashed(
        platform=facts.platform,
        version=facts.version,
        architecture=architecture_of(facts.mpy),
        precompiled=can_precompile(facts.mpy),
        kernel=kernel,
        files=tuple(files),
        flash_bytes=sum(map(len, files.values())),
        free_heap=free_heap,
        answers=len(bundle.answers.windows),
        starts_by_itself=starts or replace_main,
        warnings=tuple(filter(None, warnings)),
    )


def _check_draft(board: Board, bundle: Bundle) -> tuple[str, int]:
    """Load the draft's whole app and run the known answers. Returns its kernel and free heap."""
    windows = bundle.answers.windows
    readings = f"{install.DRAFT}/{ANSWER_READINGS}"
    try:
        board.run(board_code("replay"))
        board.run(_LOAD.format(folder=install.DRAFT, taught=install.TAUGHT))
        printed = board.run(
            f"with open({readings!r}, 'rb') as file: replay(model, file.readinto, {len(windows)})"
        )
    except LinkLost:
        raise
    except EnoseError as error:
        raise EnoseError(f"{error}. The new model does not run, so nothing was changed") from error
    if difference := first_difference(parse(printed, len(windows))[0], bundle.answers.outputs):
        raise EnoseError(
            f"{board.name}: the board gets known answer {difference[0] + 1} wrong "
            f"({difference[1]}), so nothing was changed"
        )
    board.remove(readings)
    board.run("gc.collect()")
    kernel, free_heap = board.evaluate("(model.kernel, gc.mem_free())")
    return kernel, free_heap


def _unused_taught(board: Board) -> str | None:
    """A warning if the loaded draft cannot use the board's taught sniffs."""
    problem, counts = board.evaluate("(judge.taught.problem, judge.taught.counts())")
    if not problem:
        return None
    if not counts:
        return f"{problem}. It stays on the board until `enose teach --forget-all`"
    return (
        f"the board's {sum(counts.values())} taught sniffs ({', '.join(sorted(counts))}) belong to "
        "another model, so this one does not use them. They stay on the board, and count again "
        "when their model is flashed. To teach anew, use `enose teach --copy FILE` and then "
        "`enose teach --forget-all`"
    )


_LOAD = """\
import json
from enose.app import App
from enose.judge import Judge
from enose.sensors import Sensors
model = load({folder!r} + '/model.bin', None)[0]
with open({folder!r} + '/rig.json') as file:
    config = json.load(file)
judge = Judge(model, config['sources'], {taught!r})
app = App(config, Sensors(config), judge)
"""
