"""Watching a flashed board: its channels, its state and its verdicts."""

import csv
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from enose_deploy.instrument import Event, Instrument, describe_trouble
from enose_deploy.ports import VIRTUAL
from enose_deploy.session import flashed_session
from enose_trainer.common.safe_text import checked_name, spreadsheet_cell
from enose_trainer.errors import EnoseError

VERDICT_COLUMNS = ("label", "unknown", "confidence", "amount")


def monitor(
    port: str | None = None,
    *,
    count: int | None = None,
    odours: Sequence[str] | None = None,
    log_file: Path | None = None,
    on_event: Callable[[Instrument, Event], None] | None = None,
    seed: int = 0,
    enter: threading.Event | None = None,
) -> list[Event]:
    """Follow the board until it has given `count` verdicts or until Ctrl-C, and return them.

    The virtual board is given `odours` in turn, by default each that its model knows, and stops
    after the last unless there is a `count`. Its verdicts say which was `presented`. `log_file`
    gets a CSV row for each reading. Setting `enter` starts a sniff.
    """
    if odours is not None and port != VIRTUAL:
        raise EnoseError(f"--odours is for --port {VIRTUAL}: a real board smells what you give it")
    if log_file and log_file.exists():
        raise EnoseError(f"{log_file} exists, and a log is never overwritten: choose another name")
    odours = [checked_name(odour, "--odours") for odour in odours or ()]
    verdicts: list[Event] = []
    with suppress(KeyboardInterrupt), ExitStack() as cleanup:
        session = cleanup.enter_context(flashed_session(port, enter, f"{seed} monitor"))
        instrument = session.instrument
        if log_file:
            instrument.observers.append(cleanup.enter_context(_csv_log(log_file, instrument)))
        if on_event:
            instrument.observers.append(lambda event: on_event(instrument, event))
        if port == VIRTUAL:
            odours = odours or instrument.status.labels or ["odour"]
            for number in range(count or len(odours)):
                odour = odours[number % len(odours)]
                verdicts.append(session.sniff(odour, odour, until="verdict") | {"presented": odour})
        else:
            while len(verdicts) != count:
                event = session.listen()
                if event.get("event") == "verdict":
                    verdicts.append(event)
    return verdicts


def describe_verdict(verdict: Event, amount_unit: str | None) -> str:
    """A verdict in words.

    >>> describe_verdict({"label": "gin", "unknown": False, "confidence": 0.98}, None)
    'gin, 98% sure'
    """
    label = verdict["label"]
    if verdict["unknown"]:
        return "unknown" if label is None else f"unknown (nearest: {label})"
    parts = [] if label is None else [label]
    if label is not None:
        confidence = verdict["confidence"]
        parts.append("as taught" if confidence is None else f"{confidence:.0%} sure")
    if verdict.get("amount") is not None:
        beyond = " (outside the trained range)" if verdict["outside_range"] else ""
        parts.append(f"{verdict['amount']:.3g} {amount_unit or ''}".rstrip() + beyond)
    return ", ".join(parts)


@contextmanager
def _csv_log(path: Path, instrument: Instrument) -> Iterator[Callable[[Event], None]]:
    """Each row waits for the next reading, since its state and verdict come after it."""
    names = [spreadsheet_cell(name) for name, _, _ in instrument.status.channels]
    row: list[object] = []
    verdict: Event = {}
    notes: list[str] = []

    def flush() -> None:
        if row:
            cells = [verdict.get(key) for key in VERDICT_COLUMNS] + ["; ".join(notes)]
            safe = [spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in cells]
            writer.writerow([row[0], instrument.state, *row[1:], *safe])
            for pending in (row, verdict, notes):
                pending.clear()

    def observe(event: Event) -> None:
        if event["event"] == "reading":
            flush()
            row.extend(
                [round(event["reading"] / instrument.status.rate_hz, 3), *instrument.reading]
            )
        elif event["event"] == "verdict":
            verdict.update(event)
        elif trouble := describe_trouble(event):
            notes.append(trouble)

    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", buffering=1, encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["time_s", "state", *names, *VERDICT_COLUMNS, "note"])
        try:
            yield observe
        finally:
            flush()
