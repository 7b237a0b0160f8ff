"""A session with a board: its app runs, and the user or a simulated hand presents odours."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from enose_deploy.install import flashed_config, trial
from enose_deploy.instrument import SILENCE_S, Event, Instrument, await_status, log
from enose_deploy.link import Board, LinkLost, connect
from enose_deploy.ports import VIRTUAL
from enose_deploy.rig import Rig, board_config
from enose_deploy.virtual.hand import SimulatedHand
from enose_trainer.errors import EnoseError

HANDSHAKE_S = 3.0
PROMPTS = {
    "onset": "present it now (or press Enter, if it is too faint to start the sniff)",
    "button": "present it and press the button",
    "timer": "put it in place for the timer's next sniff",
    "serial": "present it and press Enter",
    "clips": "present it, let the readings settle, and press Enter",
}


class Hand(Protocol):
    """Whoever brings odours to the sensors."""

    def connect(self, board: Board, config: dict[str, Any]) -> str:
        """Prepare a stopped board, and return the keywords with which to start its app."""

    def attend(self, instrument: Instrument) -> None:
        """The app has started."""

    def present(self, instrument: Instrument, odour: str, strength: float, title: str) -> None:
        """The board is ready for `odour`."""

    def tick(self, instrument: Instrument) -> None:
        """Called between events."""


@dataclass(frozen=True)
class User:
    """Prompts go to the log. Setting `enter` starts a sniff, or ends the warm-up."""

    enter: threading.Event = field(default_factory=threading.Event)

    def connect(self, board: Board, config: dict[str, Any]) -> str:
        return ""

    def attend(self, instrument: Instrument) -> None:
        def on_event(event: Event) -> None:
            if event["event"] == "sniff" and instrument.status.baseline:
                log.info("Take the odour away, and let the sensors recover.")

        instrument.observers.append(on_event)
        if instrument.state == "warming":
            self.enter.clear()
            log.info("The sensors are warming up in clean air. If they are warm, Enter skips this.")

    def present(self, instrument: Instrument, odour: str, strength: float, title: str) -> None:
        status = instrument.status
        self.enter.clear()
        log.info("%s: %s.", title, PROMPTS[status.trigger if status.baseline else "clips"])

    def tick(self, instrument: Instrument) -> None:
        if self.enter.is_set():
            self.enter.clear()
            instrument.send("baseline" if instrument.state == "warming" else "sniff")


@dataclass(frozen=True)
class Session:
    instrument: Instrument
    hand: Hand

    def listen(self) -> Event:
        self.hand.tick(self.instrument)
        return self.instrument.listen()

    def sniff(
        self, odour: str, title: str, *, strength: float = 1.0, until: str = "sniff"
    ) -> Event:
        """Have `odour` presented until a sniff ends in the event `until`, and return that.

        If that is `learned`, the board is told to learn the odour.
        """
        instrument = self.instrument
        # A clip in progress can start over.
        free = ("ready", "sniffing") if instrument.status.trigger == "continuous" else ("ready",)
        while True:
            while instrument.state not in free:
                self.listen()
            if until == "learned":
                instrument.send("teach", odour)
            self.hand.present(instrument, odour, strength, title)
            while instrument.state in ("ready", "sniffing"):
                event = self.listen()
                if event.get("event") == "refused":
                    raise instrument.refusal(event)
                if event.get("event") == until:
                    return event
            log.warning("that sniff did not count. Take the odour away, and wait for the prompt")


@contextmanager
def flashed_session(
    port: str | None, enter: threading.Event | None = None, day: str = "today"
) -> Iterator[Session]:
    """Join the flashed instrument, starting it only if it is not running. It runs on afterwards.

    `day` seeds the virtual board's simulated day.
    """
    hand = _hand(port, enter, day)
    with connect(port) as board:
        status = None if port == VIRTUAL else _handshake(board)
        if status is None or status["labels"] is None:
            board.stop()
            config = flashed_config(board)
            if config is None:
                board.restart()
                raise EnoseError(f"{board.name}: the board has no model. Run `enose flash` first")
            if port != VIRTUAL:
                log.warning("the nose was not running, so it runs without main.py until a reset")
            keywords = hand.connect(board, config)
            status = _start(board, f"import enose_board\nenose_board.start({keywords})")
        instrument = Instrument(board, status)
        try:
            hand.attend(instrument)
            yield Session(instrument, hand)
        finally:
            with suppress(LinkLost):
                instrument.send("cancel")
                instrument.send("readings", "off")


@contextmanager
def rig_session(
    port: str | None, rig: Rig, enter: threading.Event | None = None, day: str = "today"
) -> Iterator[Session]:
    """Run the sniff loop on `rig` with no model. What was flashed stays as it is."""
    hand = _hand(port, enter, day)
    with connect(port) as board:
        board.stop()
        with trial(board, rig) as folder:
            keywords = hand.connect(board, board_config(rig))
            status = _start(board, f"from enose import app\napp.main({folder!r}, '', {keywords})")
            instrument = Instrument(board, status)
            hand.attend(instrument)
            yield Session(instrument, hand)


def _hand(port: str | None, enter: threading.Event | None, day: str) -> Hand:
    return SimulatedHand(day) if port == VIRTUAL else User(enter or threading.Event())


def _handshake(board: Board) -> Event | None:
    board.write_line("\nstatus")
    with suppress(EnoseError):  # At its prompt, the board answers with a traceback.
        return await_status(board, HANDSHAKE_S)
    return None


def _start(board: Board, code: str) -> Event:
    board.start(code)
    status = await_status(board, SILENCE_S)
    if status is None:
        raise LinkLost(f"{board.name}: the instrument did not start")
    return status
