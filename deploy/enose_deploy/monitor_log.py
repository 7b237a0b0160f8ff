"""The CSV file of `monitor --log`, which has one row for each reading."""

import csv
import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from enose_deploy.instrument import Event, Instrument, describe_news
from enose_trainer.common.atomic import check_writable
from enose_trainer.common.safe_text import spreadsheet_cell
from enose_trainer.errors import EnoseError

VERDICT_KEYS = ("label", "unknown", "confidence")


def check_log(path: Path, append: bool) -> None:
    """Raise EnoseError if the log cannot be written, or if it exists and `append` is false."""
    check_writable(path)
    if path.exists() and not append:
        raise EnoseError(f"{path} exists. Choose another name, or add to it with --append")


@contextmanager
def csv_log(path: Path, instrument: Instrument) -> Iterator[Callable[[Event], None]]:
    """Yield an observer that adds the instrument's readings and verdicts to the file at `path`."""
    rows = _Rows(instrument)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b", buffering=0) as file:
        _continue_or_start(file, path, _line(rows.header))

        def write_row() -> None:
            if row := rows.finish():
                _append(file, path, _line(row))

        def observe(event: Event) -> None:
            # A reading's state and verdict come after it, so its row waits for the next reading.
            if event["event"] == "reading":
                write_row()
            rows.add(event)

        try:
            yield observe
        finally:
            write_row()


class _Rows:
    """Collects the events that belong to one reading."""

    def __init__(self, instrument: Instrument) -> None:
        units = instrument.status.amount_units or {}
        self._instrument = instrument
        self._mixture = list(units) if len(units) > 1 else []
        amounts = [f"{name} ({units[name]})" if units[name] else name for name in self._mixture]
        channels = [name for name, _, _ in instrument.status.channels]
        self.header = ["time_s", "state", *channels, *VERDICT_KEYS, *(amounts or ["amount"])]
        self.header += ["note", "date_time"]
        self._reading: Event = {}
        self._verdict: Event = {}
        self._notes: list[str] = []

    def add(self, event: Event) -> None:
        if event["event"] == "reading":
            now = datetime.now().astimezone().isoformat(timespec="milliseconds")
            self._reading = event | {"values": self._instrument.reading, "date_time": now}
        elif event["event"] == "verdict":
            self._verdict = event
        elif news := describe_news(event):
            self._notes.append(news)

    def finish(self) -> list[object]:
        """Return the row of the latest reading, or an empty list if it was returned before."""
        reading, verdict, notes = self._reading, self._verdict, self._notes
        if not reading:
            return []
        self._reading, self._verdict, self._notes = {}, {}, []
        amounts = [verdict.get("amounts", {}).get(name) for name in self._mixture]
        return [
            round(self._instrument.status.seconds(reading["reading"]), 3),
            self._instrument.state,
            *reading["values"],
            *map(verdict.get, VERDICT_KEYS),
            *(amounts or [verdict.get("amount")]),
            "; ".join(notes),
            reading["date_time"],
        ]


def _line(cells: Sequence[object]) -> bytes:
    text = io.StringIO()
    safe = [spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    csv.writer(text, lineterminator="\n").writerow(safe)
    return text.getvalue().encode()


def _continue_or_start(file: io.FileIO, path: Path, header: bytes) -> None:
    """Write the header of a new log, or check that an old log has the same one."""
    file.seek(0)
    first_line = file.readline(len(header) + 8)
    if not first_line:
        _append(file, path, header)
        return
    if first_line.decode("utf-8-sig", "replace").strip() != header.decode().strip():
        raise EnoseError(f"{path} has other columns than this log would have. Choose another name")
    file.seek(-1, os.SEEK_END)
    if file.read(1) != b"\n":  # A power cut may have torn the last row.
        _append(file, path, b"\n")


def _append(file: io.FileIO, path: Path, line: bytes) -> None:
    """Add a whole line, or nothing if the disk is full."""
    size = file.seek(0, os.SEEK_END)
    try:
        while line:
            line = line[file.write(line) :]
    except OSError as error:
        file.truncate(size)
        raise EnoseError(f"{path}: cannot add to the log: {error.strerror}") from error
