"""Progress bars on standard error, drawn only on a terminal."""

import time
from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

Item = TypeVar("Item")
REDRAW_S = 0.1
_console = Console(stderr=True)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items` under a bar that disappears when they end.

    The bar is redrawn between items and not by a thread, because a process with threads cannot
    fork safely.
    """
    hidden, drawn = not _console.is_terminal, time.monotonic()
    with Progress(console=_console, auto_refresh=False, transient=True, disable=hidden) as bar:
        task = bar.add_task(description, total=total or length_hint(items) or None)
        for item in items:
            yield item
            bar.advance(task)
            if time.monotonic() - drawn > REDRAW_S:
                bar.refresh()
                drawn = time.monotonic()
