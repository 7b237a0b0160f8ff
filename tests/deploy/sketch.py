"""A simulated Arduino sketch behind a pseudo-terminal. It runs much faster than real time.

    with Sketch(tmp_path / "tty") as sketch:
        sketch.run("record", "sniffs", "--labels", "gin,rum", "--stream", sketch.port)
        sketch.run("monitor", "--stream", sketch.port, "--model", "nose.enose", "--count", 2,
                   odours=["gin", "rum"])

Like an Uno, the sketch starts again whenever its port is opened, and each start is a new simulated
day. By default it prints a banner, and then `millis:500,mq2:212,mq3:187,...` in ADC counts. The
clock in the line tells enose the true rate. A `line` function without one needs `--rate`.
"""

import logging
import os
import re
import select
import subprocess
import sys
import threading
import time
import tty
from collections import deque
from contextlib import contextmanager

import numpy as np

from enose_trainer.simulation import NOISE, pour, random_day, sensor_array

NAMES = ("mq2", "mq3", "mq4", "mq6", "mq135")
PROMPT = re.compile(r"Sniff \d+ of \d+, (.+?): ")
LOAD_OHMS = 20_000
CLEAN_S, ODOUR_S = 50, 23
LINES_AT_ONCE, PAUSE_S = 8, 0.004


def plotter_line(millis, counts):
    return ",".join([f"millis:{millis}", *map("{}:{}".format, NAMES, counts)])


class Sketch:
    """`port` is a link to the pseudo-terminal, so that the name survives a pulled cable.

    `line(millis, counts)` gives the text of a reading. `mishaps` maps the number of an odour, from
    0, to a method that is called in the middle of it: `Sketch.reset` or `Sketch.pull_cable`.
    `pauses_s` maps it to the seconds of clean air after that odour, if they are to be too few.
    """

    def __init__(
        self,
        port,
        *,
        line=plotter_line,
        banner=("Nose ready",),
        rate_hz=2,
        seed=0,
        mishaps=(),
        pauses_s=(),
    ):
        self.port = str(port)
        self.presented = []
        self._line, self._banner, self._rate_hz = line, banner, rate_hz
        self._mishaps, self._pauses_s = dict(mishaps), dict(pauses_s)
        self._rng = np.random.default_rng(seed)
        self._array = sensor_array(len(NAMES))
        self._waiting = deque()
        self._off = threading.Event()
        self._thread = threading.Thread(target=self._play, daemon=True)

    def __enter__(self):
        self._plug_in()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._off.set()
        self._thread.join()
        self._unplug()

    def present(self, *odours):
        """Have these odours presented in turn, each after enough clean air."""
        self._waiting.extend(odours)

    def run(self, *arguments, odours=(), cwd=None):
        """Run an enose command, presenting `odours` and what it prompts for. Returns its output."""
        self.present(*odours)
        command = [sys.executable, "-m", "enose_cli", *map(str, arguments)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=cwd, encoding="utf-8", **pipes) as process:
            watchdog = threading.Timer(120, process.kill)
            watchdog.start()
            said = []
            for message in process.stderr:
                said.append(message)
                self.present(*PROMPT.findall(message))
            printed = process.stdout.read()
            watchdog.cancel()
        assert process.returncode == 0, printed + "".join(said)
        return printed

    @contextmanager
    def answering_prompts(self):
        """Present what `record` prompts for, when it is called in this process."""
        handler, log = logging.Handler(), logging.getLogger("enose.instrument")
        handler.emit = lambda record: self.present(*PROMPT.findall(record.getMessage()))
        level = log.level
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        try:
            yield
        finally:
            log.removeHandler(handler)
            log.setLevel(level)

    def reset(self):
        """Stop in the middle of a line, and start again."""
        self._write(self._line(0, [1] * len(NAMES))[:-3].encode() + b"\xfe\x00\r\n")
        self._start()

    def pull_cable(self):
        time.sleep(0.3)  # Closing a pseudo-terminal discards what the reader has not read yet.
        self._unplug()
        time.sleep(0.2)
        self._plug_in()
        self._await_opening()
        self._start()

    def _play(self):
        while self._await_opening():
            self._day = random_day(len(NAMES), self._rng)
            self._level = np.zeros(len(NAMES))
            self._start()
            self._print_readings(CLEAN_S, 0)
            while self._is_open() and not self._off.is_set():
                if self._waiting:
                    self._smell(self._waiting.popleft())
                else:
                    self._print_readings(1, 0)

    def _smell(self, odour):
        response = self._array.response(odour, pour(1.0, self._rng))
        goal = self._day.gain * np.log(response)
        self._print_readings(ODOUR_S / 2, goal)
        if mishap := self._mishaps.get(len(self.presented)):
            mishap(self)
        self.presented.append(odour)
        self._print_readings(ODOUR_S / 2, goal)
        self._print_readings(self._pauses_s.get(len(self.presented) - 1, CLEAN_S), 0)

    def _start(self):
        self._count = 0
        self._write("".join(f"{text}\r\n" for text in self._banner).encode())

    def _print_readings(self, seconds, goal):
        lag_s = self._array.rise_s if np.any(goal) else self._array.recovery_s
        for _ in range(round(seconds * self._rate_hz)):
            self._count += 1
            self._level = goal + (self._level - goal) * np.exp(-1 / self._rate_hz / lag_s)
            noise = self._rng.normal(0, NOISE, len(NAMES))
            ohms = self._array.clean_ohms * np.exp(self._day.baseline + self._level + noise)
            counts = np.rint(1023 * LOAD_OHMS / (LOAD_OHMS + ohms)).astype(int).tolist()
            millis = round(1000 * self._count / self._rate_hz)
            if not self._write(f"{self._line(millis, counts)}\r\n".encode()):
                return
            if self._count % LINES_AT_ONCE == 0:
                time.sleep(PAUSE_S)

    def _write(self, data):
        """Returns whether anybody is still listening."""
        while data and self._is_open() and not self._off.is_set():
            if select.select([], [self._cable], [], 0.02)[1]:
                data = data[os.write(self._cable, data) :]
        return not data

    def _is_open(self):
        poll = select.poll()
        poll.register(self._cable, select.POLLHUP)
        return not poll.poll(0)

    def _await_opening(self):
        while not self._is_open() and not self._off.wait(0.01):
            pass
        return not self._off.wait(0.1)  # pyserial discards what comes while it opens the port.

    def _plug_in(self):
        self._cable, terminal = os.openpty()
        tty.setraw(terminal)
        os.set_blocking(self._cable, False)
        os.symlink(os.ttyname(terminal), self.port)
        os.close(terminal)

    def _unplug(self):
        os.unlink(self.port)
        os.close(self._cable)
