"""Feeds whole recordings to the board's own sniff loop, and prints a line for each."""

from array import array


def replay_recordings(model, read, lengths: list, outputs) -> None:
    """`read(reading)` fills in the next reading, and `outputs` is that function of replay.py.

    A line holds the index of the window's first reading and the verdict, or "-" without a verdict.
    """
    from enose.instrument import Instrument
    from enose.judge import Judge

    # The readings are already the model's integers.
    judge = Judge(model, [[i, -exponent] for i, exponent in enumerate(model.exponents)], None)
    reading = array("i", [0] * len(model.channels))
    faults = [None] * len(reading)
    lines = []

    def on_event(event: dict) -> None:
        if event["event"] == "verdict":
            lines.append("%d %s" % (instrument.loop.first, outputs(model, 0)))

    for length in lengths:
        instrument = Instrument(_rig(model), judge, on_event)
        instrument.loop.skip_baseline()
        for _ in range(length):
            read(reading)
            if not lines:
                instrument.feed(reading, faults)
        print(lines.pop() if lines else "-")


def _rig(model) -> dict:
    """The settings of a rig that has just the model's channels."""
    channels = [
        {"name": name, "role": "sensor" if i in model.onset_channels else "environment"}
        for i, name in enumerate(model.channels)
    ]
    sniff = {
        "trigger": "onset",
        "baseline_s": model.baseline_readings / model.rate_hz,
        "sniff_s": (model.readings - model.baseline_readings) / model.rate_hz,
        "recovery_s": 0,
        "interval_s": None,
        "onset_percent": 100 / model.onset_share,
    }
    rig = {"rate_hz": model.rate_hz, "warm_up_s": 0, "stuck_s": 0, "clips": None}
    return dict(rig, channels=channels, sniff=sniff)
