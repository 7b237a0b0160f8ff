import csv
import json
import os
import re
import shlex
from pathlib import Path

from enose_deploy.rig import load_rig

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def unplug_all_but(sensors, rig):
    """Edit the rig file as the tutorial says."""
    lines = rig.read_text(encoding="utf-8").splitlines(keepends=True)
    kept = [line for line in lines if set(re.findall(r'{ name = "(\w+)"', line)) <= set(sensors)]
    empty_chip = r"\[\[chips\]\]\n(\w.*\n)*?sensors = \[\n\]\n"
    rig.write_text(re.sub(empty_chip, "", "".join(kept)), encoding="utf-8")


def test_the_tutorial_goes_from_a_rig_file_to_the_right_verdicts(enose, tmp_path):
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"ENOSE_VIRTUAL_BOARD": str(tmp_path / "board")},
    }
    blocks = re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL)
    verdicts = []
    for line in "".join(blocks).splitlines():
        program, *arguments = shlex.split(line)
        assert program == "enose"
        printed = enose(*arguments, timeout=300, **options).stdout
        if arguments[0] == "train":
            assert re.search(r"Trust: +good", printed)
        elif arguments[0] == "select":
            chosen = re.findall(r"s\d", re.search(r"^Sensors:.*", printed, re.MULTILINE)[0])
            unplug_all_but(chosen, tmp_path / "rig.toml")
        elif arguments[0] == "monitor":
            verdicts.append(re.findall(r" s  (\w+)", printed))
    liquors = ["gin", "rum", "whisky"]
    assert verdicts == [[*liquors, "unknown"], ["coffee", "gin"], [*liquors, "coffee"]]
    assert 0 < len(load_rig(tmp_path / "rig.toml").channels) == len(chosen) < 8

    with (tmp_path / "watch.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["label"] for row in rows if row["unknown"] == "False"] == ["gin", "rum", "whisky"]
    assert {row["state"] for row in rows} >= {"baseline", "ready", "sniffing", "recovering"}
    assert [float(row["time_s"]) for row in rows] == [number / 2 for number in range(len(rows))]

    listed = enose("teach", "--list", "--json", "--port", "virtual", **options).stdout
    assert (json.loads(listed)["counts"], json.loads(listed)["problem"]) == ({"coffee": 5}, None)
