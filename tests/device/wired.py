"""Running a script in real MicroPython, on a rig of fake chips."""

import json
from pathlib import Path
from textwrap import dedent

import enose_deploy
from enose_deploy.rig import board_config
from tests.micropython import run_json

FAKES = Path(enose_deploy.__file__).parent / "virtual" / "micropython"

_SET_UP = """
import json, clock, machine
{boot}
from wiring import Wiring
from enose.sensors import Sensors

config = json.loads({config!r})
wiring = Wiring(config)
sensors = Sensors(config)
seen = []

def read():
    "Wait for a reading, and give each channel's value or fault."
    while wait := sensors.poll():
        clock.sleep_ms(wait)
    return [fault or value for value, fault in zip(sensors.reading, sensors.faults)]

def read_for(seconds):
    "Read for so long, and give the last reading."
    end_us = clock.now_us + int(seconds * 1e6)
    reading = read()
    while clock.now_us < end_us:
        reading = read()
    return reading

def see(*things):
    seen.extend(things)
"""


def run_wired(rig, script, path=(), boot="clock.install()", **options):
    """Return everything that `script` passes to `see`. The code in `boot` runs first."""
    set_up = _SET_UP.format(boot=boot, config=json.dumps(board_config(rig)))
    source = f"{set_up}\n{dedent(script)}\nprint(json.dumps(seen))"
    return run_json(source, path=[FAKES, *path], **options)
