"""Starts the nose that `enose flash` put here. On a board this is /enose_board/__init__.py.

Each numbered folder beside this file is a release, which holds a runtime, a rig and a model. A
release gets its number only when it is complete and checked, so the highest is safe to start.
"""

import os
import sys

HOME = "/enose_board"


def use() -> str:
    """Make `import enose` find the newest release, and return its folder."""
    numbers = [int(name) for name in os.listdir(HOME) if name.isdigit()]
    if not numbers:
        raise OSError("no model is on this board: run `enose flash`")
    folder = f"{HOME}/{max(numbers)}"
    sys.path.insert(0, folder)
    return folder


def start(**options) -> None:
    """Sniff until Ctrl-C. The options are `on_event` and `commands`, as for `load`."""
    folder = use()
    from enose.app import main

    main(folder, HOME + "/taught", **options)


def load(**options):
    """Return the nose as an `enose.app.App`, to be run from your own loop or from asyncio.

    `on_event` is a function that gets each event, and `commands` maps the names of new serial
    commands to their functions.
    """
    folder = use()
    from enose import app

    return app.load(folder, HOME + "/taught", **options)
