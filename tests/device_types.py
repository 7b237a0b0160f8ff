"""Type-checks device/ against the stubs of MicroPython: `python -m tests.device_types`.

The stubs are installed among CPython's packages, where mypy would mix the two standard libraries,
so they are first gathered into a standard library of their own.
"""

import shutil
import sys
from importlib.metadata import files
from pathlib import Path

from mypy import api

ROOT = Path(__file__).parents[1]
CACHE = ROOT / ".mypy_cache" / "device"


def gather_stubs(typeshed):
    stdlib = typeshed / "stdlib"
    for distribution in ("micropython-stdlib-stubs", "micropython-rp2-stubs"):
        for file in files(distribution):
            if file.suffix == ".pyi":
                copy = (typeshed if file.parts[0] in ("stdlib", "stubs") else stdlib) / file
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file.locate(), copy)
    modules = {path.stem for path in stdlib.iterdir()} - {"VERSIONS"}
    (stdlib / "VERSIONS").write_text("".join(f"{m}: 3.0-\n" for m in modules), encoding="utf-8")


def main():
    gather_stubs(CACHE / "typeshed")
    report, errors, status = api.run(
        [
            *("--config-file", "", "--cache-dir", str(CACHE), "--disallow-untyped-defs"),
            *("--custom-typeshed-dir", str(CACHE / "typeshed"), "--no-site-packages"),
            str(ROOT / "device" / "enose"),
        ]
    )
    print(report + errors, end="")
    return status


if __name__ == "__main__":
    sys.exit(main())
