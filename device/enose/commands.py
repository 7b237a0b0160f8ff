"""Serial commands. Each is a word, and perhaps an argument that is bare or a JSON string."""

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from enose.instrument import Instrument
    from enose.taught import Taught

    Commands = dict[str, Callable[[str], object]]


def obey(nose: "Instrument", line: bytes, own: "Commands | None" = None) -> None:
    """Carry out `line`, or say why not. `own` adds the user's commands, by their names."""
    own = own or {}
    try:
        name, argument = (line.decode().strip().split(" ", 1) + [""])[:2]
        argument = argument.strip()
        if argument.startswith('"'):
            argument = json.loads(argument)
        if name in own:
            _obey_own(nose, own[name], argument)
        elif name in COMMANDS:
            COMMANDS[name](nose, argument)
        else:
            raise ValueError("the commands are " + ", ".join(sorted(COMMANDS) + list(own)))
    except ValueError as error:
        nose.emit("refused", text=str(error) or "the line is not UTF-8")


def report_error(nose: "Instrument", source: str, error: Exception) -> None:
    """Turn an exception in the user's code into an event."""
    nose.emit("error", source=source, text="%s: %s" % (type(error).__name__, error))


def status(nose: "Instrument", _: str) -> None:
    model = nose.judge.model if nose.judge else None
    channels = nose.config["channels"]
    nose.emit(
        "status",
        state=nose.loop.state,
        trigger=nose.loop.trigger,
        rate_hz=nose.config["rate_hz"],
        duty_cycle=nose.config.get("duty_cycle"),
        baseline=nose.loop.window.baseline,
        window=nose.loop.window.readings,
        channels=[[c["name"], c["unit"], c["decimals"]] for c in channels],
        faults={c["name"]: fault for c, fault in zip(channels, nose.faults) if fault},
        drifted=nose.drifted,
        taught_problem=nose.judge and nose.judge.taught.problem,
        labels=model and model.labels,
        amount_unit=model and model.amount_unit,
        kernel=model and model.kernel,
    )


def readings(nose: "Instrument", argument: str) -> None:
    if argument not in ("on", "off"):
        raise ValueError("say `readings on` or `readings off`")
    nose.streaming = argument == "on"


def teach(nose: "Instrument", label: str) -> None:
    _taught(nose).check(label)
    nose.next_lesson = label


def list_taught(nose: "Instrument", _: str) -> None:
    taught = _taught(nose)
    nose.emit("taught", counts=taught.counts(), capacity=taught.capacity, problem=taught.problem)


def copy(nose: "Instrument", _: str) -> None:
    nose.emit("copy", content=_taught(nose).content())


def forget(nose: "Instrument", label: "str | None") -> None:
    _taught(nose).forget(label)
    list_taught(nose, "")


def _obey_own(nose: "Instrument", command: "Callable[[str], object]", argument: str) -> None:
    try:
        command(argument)
    except ValueError:
        raise  # This is how a command refuses its argument.
    except Exception as error:
        report_error(nose, "command", error)


def _taught(nose: "Instrument") -> "Taught":
    if not nose.judge:
        raise ValueError("teaching needs a model")
    return nose.judge.taught


COMMANDS = {
    "status": status,
    "sniff": lambda nose, _: nose.start_sniff(),
    "baseline": lambda nose, _: nose.loop.renew_baseline(),
    "readings": readings,
    "teach": teach,
    "cancel": lambda nose, _: nose.cancel_lesson(),
    "taught": list_taught,
    "copy": copy,
    "forget": forget,
    "forget-all": lambda nose, _: forget(nose, None),
}
