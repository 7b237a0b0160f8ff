"""Makes the unix port start like a board. It gets its own files, and runs boot.py and main.py."""

import json
import os
import sys
from time import sleep_ms

import vfs

BOOT_MS = 100  # As on a real board, a Ctrl-C this early keeps main.py from starting.


def power_on(folder: str, goal: str, boot: str, *modules: str) -> None:
    vfs.umount("/")
    vfs.mount(vfs.VfsPosix(folder), "/")
    os.chdir("/")
    sys.path[:] = ["", ".frozen", "/lib"]
    for number, source in enumerate(modules):
        vfs.mount(vfs.VfsPosix(source), f"/rom{number}", readonly=True)
        sys.path.append(f"/rom{number}")
    exec(boot, {})
    print("MPY: soft reboot\r")
    if goal == "main":
        sleep_ms(BOOT_MS)
    for name in ("boot.py", "main.py") if goal == "main" else ("boot.py",):
        if name in os.listdir():
            with open(name) as file:
                code = compile(file.read(), name, "exec")
            exec(code, globals())


try:
    power_on(*json.loads(os.getenv("POWER_ON")))
except SystemExit:
    pass
