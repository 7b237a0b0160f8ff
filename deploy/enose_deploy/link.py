"""Talking to a MicroPython board over mpremote's transport."""

import ast
import io
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport

from enose_deploy.ports import VIRTUAL, find_port, open_port
from enose_deploy.virtual.board import virtual_board
from enose_deploy.virtual.hardware import Hardware
from enose_trainer.common.safe_text import printable
from enose_trainer.errors import EnoseError

TIMEOUT_S = 30.0
STOP_TIMEOUT_S = 20.0
ANSWER_S = 3.0
CTRL_C_BURST = 100
PIECE_BYTES = 3072
FILE_FUNCTIONS = Path(__file__).parent / "micropython" / "files.py"

CTRL_A, CTRL_B, CTRL_C, CTRL_D = b"\x01", b"\x02", b"\x03", b"\x04"
RAW_PROMPT = b"raw REPL; CTRL-B to exit\r\n>"


class LinkLost(EnoseError):
    """The board is gone or no longer answers."""


class Board:
    """A board at the end of a cable.

    `read_line` and `write_line` talk to whatever program is running. Everything else needs the
    board stopped. Paths on the board start with a slash.
    """

    def __init__(self, transport: SerialTransport, name: str) -> None:
        self.name = name
        self._transport = transport
        self._unread = bytearray()

    def stop(self) -> None:
        """Interrupt the running program and soft-reset the board, without starting main.py."""
        with self._talking():
            self._interrupt()
            self._transport.enter_raw_repl(soft_reset=True, timeout_overall=TIMEOUT_S)
        self._unread.clear()
        self.run(FILE_FUNCTIONS.read_text(encoding="utf-8"))

    def restart(self) -> None:
        """Soft-reset the board and let main.py start."""
        with self._talking():
            self._interrupt()
            self._transport.exit_raw_repl()
            self._expect(b">>> ")
            self._transport.serial.write(CTRL_D)
            self._expect(b"soft reboot\r\n")

    def run(self, code: str) -> str:
        """Run `code` and return what it prints. Its globals stay until the next reset."""
        with self._talking():
            printed, traceback = self._transport.exec_raw(code, timeout=TIMEOUT_S)
        if traceback:
            reason = traceback.decode(errors="replace").strip().splitlines()[-1]
            raise EnoseError(f"{self.name}: the board reports {printable(reason)}")
        return str(printed.decode(errors="replace").replace("\r\n", "\n"))

    def evaluate(self, expression: str) -> Any:
        """The value of `expression`, which must be made of plain literals."""
        return ast.literal_eval(self.run(f"print(repr({expression}))").splitlines()[-1])

    def start(self, code: str) -> None:
        """Start `code`, and return as soon as it is running."""
        with self._talking():
            # The unix port ignores Ctrl-C in code that came by raw paste.
            paste, self._transport.use_raw_paste = self._transport.use_raw_paste, False
            self._transport.exec_raw_no_follow(f"print()\n{code}")
            self._transport.use_raw_paste = paste
            self._expect(b"\n")

    def read_line(self, timeout_s: float) -> str | None:
        """The next line that the board prints, or None if none is complete in time."""
        with self._talking():
            line = self._read_until(b"\n", timeout_s)
        return None if line is None else line.decode(errors="replace").rstrip("\r\n")

    def write_line(self, text: str) -> None:
        with self._talking():
            self._transport.serial.write(text.encode() + b"\n")

    def list_folder(self, path: str) -> list[str]:
        """The names in a folder, or none if there is no such folder."""
        return list(self.evaluate(f"os.listdir({path!r}) if _exists({path!r}) else []"))

    def read_file(self, path: str) -> bytes | None:
        """A file's content, or None if there is no such file."""
        if not self.evaluate(f"_exists({path!r})"):
            return None
        with self._talking():
            return bytes(self._transport.fs_readfile(path, chunk_size=1024))

    def holds(self, path: str, content: bytes) -> bool:
        """Whether the file at `path` has exactly this content."""
        return bool(self.evaluate(f"_digest({path!r})") == sha256(content).hexdigest())

    def write_file(self, path: str, content: bytes) -> None:
        """Write a file, with any folders that it needs, and check what arrived."""
        code = f"_create({path!r})"
        for start in range(0, len(content), PIECE_BYTES):
            if start:
                self.run(code)
                code = ""
            code += f"\n_append({b64encode(content[start : start + PIECE_BYTES])!r})"
        digest = self.run(f"{code}\n_file.close()\nprint(_digest({path!r}))").split()[-1]
        if digest != sha256(content).hexdigest():
            raise EnoseError(f"{self.name}: {path} did not arrive intact. Try another cable")

    def rename(self, old: str, new: str) -> None:
        self.run(f"os.rename({old!r}, {new!r})")

    def remove(self, path: str) -> None:
        """Remove a file or a whole folder, if it is there."""
        self.run(f"_remove({path!r})")

    def _interrupt(self) -> None:
        """Reach the raw REPL's prompt.

        The first Ctrl-C comes alone, so that the program can switch its heaters off. Later ones
        come in bursts, so that one may land outside the `try` of a loop that catches everything.
        """
        deadline = time.monotonic() + STOP_TIMEOUT_S
        for attempt in count():
            for _ in range(CTRL_C_BURST if attempt else 1):
                self._transport.serial.write(CTRL_C)
            self._transport.serial.write(CTRL_B)
            if self._read_until(b">>> ", 0.3 if attempt else 1.0) and self._enter_raw(attempt):
                return
            if time.monotonic() > deadline:
                break
        raise EnoseError(
            f"{self.name}: no MicroPython prompt, even after Ctrl-C. Is MicroPython installed on "
            "the board? If so, reset the board and try again at once"
        )

    def _enter_raw(self, attempt: int) -> bool:
        """Go from the REPL to the raw REPL, and read past the prompts of earlier attempts."""
        self._transport.serial.write(b"\r" + CTRL_A)
        if not self._read_until(RAW_PROMPT, ANSWER_S):
            return False
        self._transport.serial.write(b"print('attempt', %d, end='')" % attempt + CTRL_D)
        return bool(self._read_until(b"attempt %d\x04\x04>" % attempt, ANSWER_S))

    def _expect(self, ending: bytes) -> None:
        if self._read_until(ending, TIMEOUT_S) is None:
            raise TransportError("no answer")

    def _read_until(self, ending: bytes, timeout_s: float) -> bytes | None:
        port = self._transport.serial
        deadline = time.monotonic() + timeout_s
        while ending not in self._unread:
            waiting = port.in_waiting
            if waiting:
                self._unread += port.read(waiting)
            else:
                time.sleep(0.001)
            if time.monotonic() > deadline and ending not in self._unread:
                return None
        text, _, self._unread = self._unread.partition(ending)
        return bytes(text + ending)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            with redirect_stdout(io.StringIO()):  # mpremote prints what it did not expect.
                yield
        except (OSError, TransportError) as error:
            raise LinkLost(
                f"{self.name}: lost the link to the board ({error}). Check the cable"
            ) from error


@contextmanager
def connect(port: str | None = None, hardware: Hardware | None = None) -> Iterator[Board]:
    """Open a serial port, the only one if `port` is None, or the virtual board with `hardware`.

    A program that is running on the board goes on running.
    """
    name = port or find_port()
    with ExitStack() as cleanup:
        device = cleanup.enter_context(virtual_board(hardware)) if name == VIRTUAL else name
        transport = open_port(device, TIMEOUT_S)
        try:
            yield Board(transport, name)
        finally:
            with suppress(OSError):
                transport.close()
            transport.serial.close()
