"""Serial commands: a word, then perhaps an argument, bare or as a JSON string."""

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from enose.app import App
    from enose.taught import Taught


def obey(app: "App", line: bytes) -> None:
    """Carry out `line`, or say why not."""
    try:
        name, argument = (line.decode().strip().split(" ", 1) + [""])[:2]
        argument = argument.strip()
        if argument.startswith('"'):
            argument = json.loads(argument)
        if name in app.commands:
            app.commands[name](argument)
        elif name in COMMANDS:
            COMMANDS[name](app, argument)
        else:
            raise ValueError("the commands are " + ", ".join(sorted(COMMANDS) + list(app.commands)))
    except ValueError as error:
        app.emit("refused", text=str(error) or "the line is not UTF-8")


def status(app: "App", _: str) -> None:
    model = app.judge.model if app.judge else None
    channels = app.config["channels"]
    app.emit(
        "status",
        state=app.loop.state,
        trigger=app.loop.trigger,
        rate_hz=app.config["rate_hz"],
        baseline=app.loop.baseline,
        window=app.loop.readings,
        channels=[[c["name"], c["unit"], c["decimals"]] for c in channels],
        faults={c["name"]: fault for c, fault in zip(channels, app.faults) if fault},
        drifted=app.drifted,
        taught_problem=app.judge and app.judge.taught.problem,
        labels=model and model.labels,
        amount_unit=model and model.amount_unit,
        kernel=model and model.kernel,
    )


def readings(app: "App", argument: str) -> None:
    if argument not in ("on", "off"):
        raise ValueError("say `readings on` or `readings off`")
    app.streaming = argument == "on"


def teach(app: "App", label: str) -> None:
    _taught(app).check(label)
    app.next_lesson = label


def learn(app: "App", label: str, taken_for: "str | None") -> None:
    """Keep the sniff that has just been judged, and was `taken_for` that label or unknown."""
    try:
        _taught(app).add(label)
    except ValueError as error:
        app.emit("refused", text=str(error))
    else:
        app.emit("learned", label=label, taken_for=taken_for)


def list_taught(app: "App", _: str) -> None:
    taught = _taught(app)
    app.emit("taught", counts=taught.counts(), capacity=taught.capacity, problem=taught.problem)


def copy(app: "App", _: str) -> None:
    app.emit("copy", content=_taught(app).content())


def forget(app: "App", label: "str | None") -> None:
    _taught(app).forget(label)
    list_taught(app, "")


def _taught(app: "App") -> "Taught":
    if not app.judge:
        raise ValueError("teaching needs a model")
    return app.judge.taught


COMMANDS = {
    "status": status,
    "sniff": lambda app, _: app.start_sniff(),
    "baseline": lambda app, _: app.loop.renew_baseline(),
    "readings": readings,
    "teach": teach,
    "cancel": lambda app, _: app.cancel_lesson(),
    "taught": list_taught,
    "copy": copy,
    "forget": forget,
    "forget-all": lambda app, _: forget(app, None),
}
