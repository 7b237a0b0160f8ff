"""Makes the unix port start like a board: a file system of its own, then boot.py and main.py."""

import os
import sys

import vfs


def power_on(folder: str, mode: str, boot: str, *modules: str) -> None:
    print("MPY: soft reboot\r")
    vfs.umount("/")
    vfs.mount(vfs.VfsPosix(folder), "/")
    os.chdir("/")
    sys.path[:] = ["", ".frozen", "/lib"]
    for number, source in enumerate(modules):
        vfs.mount(vfs.VfsPosix(source), f"/rom{number}", readonly=True)
        sys.path.append(f"/rom{number}")
    exec(boot, {})
    for name in ("boot.py", "main.py") if mode == "main" else ("boot.py",):
        if name in os.listdir():
            with open(name) as file:
                code = compile(file.read(), name, "exec")
            exec(code, globals())


try:
    power_on(*sys.argv[1:])
except SystemExit:
    pass
