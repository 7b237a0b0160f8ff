"""Starts the nose that `enose flash` put here. On a board this is /enose_board/__init__.py.

Each numbered folder beside it is a release: a runtime, a rig and a model. A release gets its
number only when it is complete and checked, so the highest is always safe to start.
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
    """Sniff until Ctrl-C. Pass `on_event=function` to drive an LED or a relay."""
    folder = use()
    from enose.app import main

    main(folder, HOME + "/taught", **options)
