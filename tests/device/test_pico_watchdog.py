"""The watchdog on the emulated Pico, whose real firmware has no call that stops it."""

from enose_deploy.emulators.pico import Pico
from enose_deploy.install import RUNTIME
from tests.pico import firmware


def test_the_watchdog_of_a_pico_can_be_stopped():
    pico = Pico(firmware())
    pico.put({"watchdog.py": (RUNTIME / "watchdog.py").read_bytes()})
    restarts = []
    pico.mcu.watchdog.on_watchdog_trigger = lambda: restarts.append(True)
    start = "import time, watchdog\nwatchdog.TIMEOUT_MS = 100\nwatchdog.start()\n"
    pico.run(start + "watchdog.stop()\ntime.sleep_ms(300)")
    assert not restarts
    pico.run(start + "time.sleep_ms(300)")
    assert restarts
