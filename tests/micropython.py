"""Running test code in real MicroPython, with the device package on its path."""

import json
from pathlib import Path
from textwrap import dedent

from enose_deploy.emulators.unix import run_script

DEVICE = Path(__file__).parents[1] / "device"


def run(source, *, path=(), **options):
    """What `source` prints. Modules in the folders of `path` replace built-in ones."""
    return run_script(dedent(source), path=[*path, DEVICE], timeout_s=300, **options)


def run_json(source, **options):
    """The last line that `source` prints, as JSON."""
    return json.loads(run(source, **options).splitlines()[-1])
