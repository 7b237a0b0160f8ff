"""Putting a bundle on a board, so that it starts by itself."""

from dataclasses import dataclass

from enose_deploy import install
from enose_deploy.link import Board, LinkLost
from enose_deploy.precompile import architecture_of, can_precompile
from enose_deploy.replay import board_code, first_difference, pack, parse
from enose_deploy.rig import Rig, check_fit
from enose_deploy.taught import stranded
from enose_export.bundle import Bundle
from enose_export.table import ram_bytes, read_table
from enose_trainer.errors import EnoseError


@dataclass(frozen=True)
class Flashed:
    """What is on the board now.

    `answers` counts the known-answer vectors that it got right, and `free_heap` is what is left
    with the runtime and the model loaded.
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
        install.write_draft(board, files)
        kernel, embedding_id, free_heap = _check_draft(board, bundle)
        warnings = [stranded(board, embedding_id)]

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


def _check_draft(board: Board, bundle: Bundle) -> tuple[str, int, int]:
    """Load the draft and run the known answers. Returns its kernel, embedding and free heap."""
    windows = bundle.answers.windows
    readings = f"{install.DRAFT}/readings.bin"
    board.write_file(readings, pack(windows))
    try:
        board.run(board_code("replay"))
        board.run(_LOAD.format(folder=install.DRAFT))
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
    kernel, embedding_id, free_heap = board.evaluate(
        "(model.kernel, model.embedding_id, gc.mem_free())"
    )
    return kernel, embedding_id, free_heap


_LOAD = """\
import json, enose.app, enose.judge, enose.sensors
model = load({folder!r} + '/model.bin', None)[0]
with open({folder!r} + '/rig.json') as file:
    sensors = enose.sensors.Sensors(json.load(file))
"""
