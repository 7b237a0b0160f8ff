"""A new driver is three files: its device file, its description and its fake."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.deploy.rigs import chip, rig_toml

ROOT = Path(__file__).parents[2]

NEW_FILES = {
    "device/enose/drivers/xy123.py": """
from enose.drivers import DONE

class Driver:
    def __init__(self, settings, bus):
        self.bus, self.address = bus, settings["address"]

    def run(self, values):
        while True:
            values[0] = int.from_bytes(self.bus.readfrom(self.address, 3), "big")
            yield DONE
""",
    "deploy/enose_deploy/rig/chips/xy123.py": """
from typing import Literal
from enose_deploy.rig.chip import I2cChip
from enose_deploy.rig.parts import Driver, RigChannel

class Description(I2cChip):
    driver: Literal["xy123"]
    address: int = 0x2A

    def on_board(self):
        return Driver(("xy123",), self.driver_settings(), (RigChannel("xy", "xy", "ohm"),))
""",
    "deploy/enose_deploy/virtual/micropython/fakes/xy123.py": """
from fakes import FakeChip

class Fake(FakeChip):
    def read_into(self, buffer):
        buffer[:] = round(self.values[0]).to_bytes(3, "big")
""",
}

USE_IT = """
from enose_deploy.rig import driver_files, load_rig
from tests.device.wired import run_wired
rig = load_rig("rig.toml")
print(driver_files(rig)["enose/drivers/xy123.py"].is_file())
print(run_wired(rig, "wiring.expose(0, 12345)\\nsee(read())", path=["device"]))
"""


def test_three_new_files_are_found_by_name(tmp_path):
    for folder in ("device/enose", "deploy/enose_deploy"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for name, source in NEW_FILES.items():
        (tmp_path / name).write_text(source, encoding="utf-8")
    (tmp_path / "rig.toml").write_text(rig_toml(chip("xy123")), encoding="utf-8")
    path = os.pathsep.join(map(str, (tmp_path / "device", tmp_path / "deploy", ROOT)))
    result = subprocess.run(
        [sys.executable, "-c", USE_IT],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert result.stdout.split() == ["True", "[[12345]]"], result.stderr
