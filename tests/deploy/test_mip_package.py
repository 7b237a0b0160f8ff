import subprocess
import sys

from enose_deploy.link import connect
from enose_deploy.precompile import read_runtime
from enose_deploy.virtual.board import virtual_board
from tests.mip_package import PACKAGE, ROOT, package_text


def test_package_lists_every_device_file():
    assert PACKAGE.read_text(encoding="utf-8") == package_text(), "run python -m tests.mip_package"


def test_mpremote_installs_a_runtime_that_imports(tmp_path, monkeypatch):
    monkeypatch.setenv("ENOSE_VIRTUAL_BOARD", str(tmp_path))
    with virtual_board() as port:
        with connect(port) as board:
            board.stop()
        command = [sys.executable, "-m", "mpremote", "connect", port, "mip", "install", PACKAGE]
        subprocess.run(command, check=True, capture_output=True, timeout=120)
        with connect(port) as board:
            board.stop()
            assert board.evaluate("__import__('enose.model').model.__file__").startswith("/lib/")
    assert read_runtime(tmp_path / "lib/enose") == read_runtime(ROOT / "device/enose")
