"""The desktop's side of a running `enose.app`: its events, and commands to it."""

import json
import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeAlias

from enose_deploy.link import Board, LinkLost
from enose_trainer.common.safe_text import printable
from enose_trainer.errors import EnoseError

log = logging.getLogger("enose.instrument")
"""Prompts, faults and notices. Each is news, even in the words of an earlier one."""

Event: TypeAlias = dict[str, Any]
Reading: TypeAlias = tuple[Decimal | None, ...]

SILENCE_S = 30.0
GLANCE_S = 0.05
ADVICE = {
    "drifted": "Verdicts may be wrong: let the sensors warm up in clean air, and if it stays so, "
    "use `enose teach` or `enose calibrate`",
    "new_baseline": "If the odour is still there, take it away",
}


@dataclass(frozen=True)
class Status:
    """What a board says of itself. `labels` is None without a model, and `baseline` 0 for clips.

    `baseline` and `window` count readings. Each of `channels` is (name, unit, decimals).
    """

    trigger: str
    rate_hz: float
    baseline: int
    window: int
    channels: list[tuple[str, str, int]]
    labels: list[str] | None
    amount_unit: str | None


class Instrument:
    """Follows the app on `board`, from the `status` event that it has just given.

    `state` and `reading` are the latest. Faults and notices are logged as they come, and every
    event goes to each of `observers`.
    """

    def __init__(self, board: Board, status: Event) -> None:
        self.board = board
        self.status = Status(**{key: status[key] for key in Status.__dataclass_fields__})
        self.state: str = status["state"]
        self.reading: Reading = ()
        self.observers: list[Callable[[Event], None]] = []
        # An onset is announced late, but never by more than a window and a few seconds.
        kept = 2 * self.status.window + round(10 * self.status.rate_hz) + 10
        self._history: deque[tuple[int, Reading]] = deque(maxlen=kept)
        self._heard_at = time.monotonic()
        for channel, cause in status["faults"].items():
            _log({"event": "fault", "channel": channel, "cause": cause})
        if channel := status["drifted"]:
            text = "the baseline is outside the trained range"
            _log({"event": "notice", "notice": "drifted", "channel": channel, "text": text})
        if problem := status["taught_problem"]:
            log.warning("%s, so none is used", printable(problem))
        self.send("readings", "on")

    def send(self, command: str, argument: str | None = None) -> None:
        """The argument goes as a JSON string, which is no code even to a board at its prompt."""
        quoted = "" if argument is None else " " + json.dumps(argument, ensure_ascii=False)
        self.board.write_line(command + quoted)

    def ask(self, command: str, answer: str, argument: str | None = None) -> Event:
        """Send a command and wait for the event called `answer`."""
        self.send(command, argument)
        deadline = time.monotonic() + SILENCE_S
        while time.monotonic() < deadline:
            event = self.listen()
            if event.get("event") == answer:
                return event
            if event.get("event") == "refused":
                raise self.refusal(event)
        raise LinkLost(f"{self.board.name}: the board does not answer `{command}`")

    def refusal(self, event: Event) -> EnoseError:
        return EnoseError(f"{self.board.name}: {printable(event['text'])}")

    def listen(self) -> Event:
        """The next event, or an empty one if none comes at once."""
        event = read_event(self.board, GLANCE_S)
        if event is None:
            if time.monotonic() - self._heard_at > SILENCE_S + 2 / self.status.rate_hz:
                raise LinkLost(f"{self.board.name}: the board has fallen silent. Check the cable")
            return {}
        self._heard_at = time.monotonic()
        if event["event"] == "status":  # The board has started again.
            self._history.clear()
            self.send("readings", "on")
        if "state" in event:
            self.state = event["state"]
        if event["event"] == "reading" and len(event["values"]) == len(self.status.channels):
            self.reading = tuple(
                None if value is None else Decimal(value).scaleb(-decimals)
                for value, (_, _, decimals) in zip(
                    event["values"], self.status.channels, strict=True
                )
            )
            self._history.append((event["reading"], self.reading))
        _log(event)
        for observer in self.observers:
            observer(event)
        return event

    def window(self, sniff: Event) -> list[Reading] | None:
        """The readings of a `sniff` event in the channels' units, or None if a line was lost."""
        wanted = range(sniff["first"], sniff["first"] + sniff["count"])
        readings = [reading for number, reading in self._history if number in wanted]
        return readings if len(readings) == len(wanted) else None


def read_event(board: Board, timeout_s: float) -> Event | None:
    """The board's next event. Other lines, torn or printed by the user's code, are passed over."""
    deadline = time.monotonic() + timeout_s
    while (line := board.read_line(max(deadline - time.monotonic(), 0))) is not None:
        if "Traceback (most recent call last)" in line:
            while (more := board.read_line(1.0)) is not None and more.startswith(" "):
                pass
            raise EnoseError(
                f"{board.name}: the board stopped with {printable(more or 'an error')}"
            )
        try:
            event = json.loads(line)
        except ValueError:
            event = None
        if isinstance(event, dict) and {"event", "reading"} <= event.keys():
            return event
        if time.monotonic() > deadline:
            break
    return None


def await_status(board: Board, timeout_s: float) -> Event | None:
    deadline = time.monotonic() + timeout_s
    while (left_s := deadline - time.monotonic()) > 0:
        event = read_event(board, left_s)
        if event and event["event"] == "status":
            return event
    return None


def describe_trouble(event: Event) -> str | None:
    """A fault, its end or a notice in words."""
    words = {
        "fault": f"fault: {event.get('cause')}",
        "restored": "working again",
        "notice": event.get("text"),
    }.get(event["event"])
    return f"{event['channel']}: {words}" if words and "channel" in event else words


def _log(event: Event) -> None:
    if trouble := describe_trouble(event):
        advice = ADVICE.get(event.get("notice", ""))
        good_news = event["event"] == "restored" or event.get("notice") == "undrifted"
        level = logging.INFO if good_news else logging.WARNING
        log.log(level, "%s", printable(f"{trouble}. {advice}" if advice else trouble))
