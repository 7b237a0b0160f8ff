"""The package.json that `mpremote mip` reads. `python -m tests.mip_package` rewrites it."""

import json
import tomllib
from pathlib import Path

from enose_deploy.precompile import read_runtime

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "package.json"


def package_text():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    urls = [json.dumps([name, f"device/{name}"]) for name in read_runtime(ROOT / "device/enose")]
    listed = ",\n    ".join(urls)
    return f'{{\n  "version": "{project["version"]}",\n  "urls": [\n    {listed}\n  ]\n}}\n'


if __name__ == "__main__":
    PACKAGE.write_text(package_text(), encoding="utf-8")
