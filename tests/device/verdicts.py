"""Running tables on a board's kernels, and what the integer reference says they must give."""

import json
from dataclasses import fields

import numpy as np

from enose_export.fixed_model import Outputs
from enose_export.table import write_table
from tests.export.networks import windows
from tests.micropython import run

NAMES = [field.name for field in fields(Outputs)]
EXTREMES = [0, 1, -1, 2**29 - 1, 2**29, -(2**29), 2**30 - 1, -(2**30)]

# The heap is locked from the first reading to the verdict, so any allocation is an error.
REPLAY = f"""
import json, micropython
from array import array
from enose.model import Model

def replay(kernel):
    model = Model("model.bin", kernel)
    reading = array("i", [0] * len(model.channels))
    stored = array("i", [7] + [-1000] * len(model.embedding))
    with open("readings.bin", "rb") as file:
        while file.readinto(reading):
            micropython.heap_lock()
            full = model.feed(reading)
            if full:
                model.decide()
                taught = model.distance_to(stored, 1)
                model.drifted
                model.unclean
            micropython.heap_unlock()
            if full:
                values = [getattr(model, name) for name in {NAMES}]
                plain = [v if isinstance(v, (int, bool)) else list(v) for v in values]
                print(json.dumps(plain + [taught]))
                model.start()
"""


def trying_windows(nose, model, count, seed=0):
    """Integer windows: ordinary ones, ones far from training, and ones at the limits."""
    rng = np.random.default_rng(seed)
    raw = windows(len(model.channels), nose.frontend.timing, count, seed + 1)
    far = raw * 10 ** rng.uniform(-2, 2, (count, 1, raw.shape[2]))
    extreme = rng.choice(EXTREMES, raw.shape)
    aligned = np.full((2, *raw.shape[1:]), 2**30 - 1)
    aligned[0, : model.baseline_readings] *= -1
    aligned[1, model.baseline_readings :] *= -1
    return np.concatenate([model.to_integers(raw), model.to_integers(far), extreme, aligned])


def expected(model, integers):
    outputs = model.run(integers)
    columns = [getattr(outputs, name).tolist() for name in NAMES]
    taught = model.distance_between(outputs.embedding, -1000).tolist()
    return [list(row) for row in zip(*columns, taught, strict=True)]


def files(model, integers):
    return {"model.bin": write_table(model), "readings.bin": integers.astype("<i4").tobytes()}


def parse(printed):
    return [json.loads(line) for line in printed.splitlines()]


def on_unix(model, integers, kernel, folder):
    for name, content in files(model, integers).items():
        (folder / name).write_bytes(content)
    return parse(run(f"{REPLAY}\nreplay({kernel!r})", cwd=folder, heap_bytes=16 << 20))
