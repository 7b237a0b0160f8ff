"""Keeps a log of verdicts, faults and notices in a CSV file on the board's flash.

Flash a model first, and then copy this file as main.py. Fetch the log whenever you like:

    mpremote cp csv_log.py :main.py
    mpremote cp :log.csv .

A board has no calendar, so the log counts seconds from the row `start` that each power-up writes.
"""

import os
import time

import enose_board

LOG, OLD_LOG = "log.csv", "log-old.csv"
# A full log becomes the old log, so the two together never fill the flash.
LARGEST_BYTES = 100_000
# A verdict that repeats the last one is logged at most this often, because flash wears out.
REPEAT_S = 60


def cell(value):
    """A value as a CSV cell. Text is quoted, and a spreadsheet cannot take it for a formula."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    if value.lstrip()[:1] in ("=", "+", "-", "@"):
        value = "'" + value
    return '"%s"' % value.replace('"', '""')


def size_of(path):
    try:
        return os.stat(path)[6]
    except OSError:
        return 0


class Log:
    def __init__(self):
        self._started_s = time.time()
        self._amount_names = None
        self._last_verdict = None
        self._last_verdict_s = 0

    def on_event(self, event):
        """If the flash is full, the nose reports this function's error and runs on."""
        name = event["event"]
        if name == "status" and self._amount_names is None:
            self._amount_names = sorted(event["amount_units"])
            if self._header() != self._header_in_file():
                self._start_new_file()
            self._write("start")
        elif name == "verdict":
            self._write_verdict(event)
        elif name in ("fault", "restored"):
            self._write(name, note="%s %s" % (event["channel"], event["cause"] or "works again"))
        elif name == "notice":
            self._write(event["notice"], note=event["text"])
        elif name == "cleared":
            self._last_verdict = None

    def _write_verdict(self, verdict):
        said = (verdict["label"], verdict["unknown"])
        if said == self._last_verdict and time.time() - self._last_verdict_s < REPEAT_S:
            return
        self._last_verdict, self._last_verdict_s = said, time.time()
        self._write("verdict", verdict, verdict["drifted"] and verdict["drifted"] + " has drifted")

    def _write(self, kind, verdict=None, note=None):
        verdict = verdict or {}
        row = [int(time.time() - self._started_s), kind]
        row += [verdict.get(key) for key in ("label", "unknown", "confidence")]
        amounts = verdict.get("amounts") or {}
        row += [amounts.get(name, verdict.get("amount")) for name in self._amount_names]
        if size_of(LOG) > LARGEST_BYTES:
            self._start_new_file()
        is_new = not size_of(LOG)
        # The file is closed after each row, so a power cut loses at most that row.
        with open(LOG, "a") as file:
            if is_new:
                file.write(self._header())
            file.write(",".join(map(cell, row + [note])) + "\n")

    def _header(self):
        names = ["seconds", "event", "label", "unknown", "confidence"] + self._amount_names
        return ",".join(map(cell, names + ["note"])) + "\n"

    def _header_in_file(self):
        if not size_of(LOG):
            return None
        with open(LOG) as file:
            return file.readline()

    def _start_new_file(self):
        if size_of(LOG):
            os.rename(LOG, OLD_LOG)


if __name__ == "__main__":
    enose_board.start(on_event=Log().on_event)
