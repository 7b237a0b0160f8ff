import csv
import json
import os
import re
import shlex
from pathlib import Path

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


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
        if arguments[0] == "monitor":
            verdicts.append(re.findall(r" s  (\w+)", printed))
    assert verdicts == [["gin", "rum", "whisky", "unknown"], ["coffee", "gin"]]

    with (tmp_path / "watch.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["label"] for row in rows if row["unknown"] == "False"] == ["gin", "rum", "whisky"]
    assert {row["state"] for row in rows} >= {"baseline", "ready", "sniffing", "recovering"}
    assert [float(row["time_s"]) for row in rows] == [number / 2 for number in range(len(rows))]

    listed = enose("teach", "--list", "--json", "--port", "virtual", **options).stdout
    assert json.loads(listed) == {"counts": {"coffee": 5}, "capacity": 64, "problem": None}
