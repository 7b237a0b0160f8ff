import json
import os
import re

import pytest

from enose_trainer.model_file import load_nose, save_nose
from enose_trainer.simulation import write_recordings
from tests.noses import sniffs, table_nose

QUICK = ("--model", "pnn", "--projection", "lda")


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    return write_recordings(sniffs(), tmp_path_factory.mktemp("sniffs"))


def test_json_gives_the_fronts_and_the_model_reads_only_its_sensors(enose, card, tmp_path):
    model = tmp_path / "few.enose"
    wishes = ("--max-sensors", 3, "--keep", "s2", "--cost", "0.8,s2=0.1", "--set", "niching=true")
    more = ("--sniff", 10, "--results", tmp_path / "paper", "--json")
    result = json.loads(enose("select", card, "-o", model, *QUICK, *wishes, *more).stdout)
    assert (result["trust"], result["sniff_s"]) == ("good", 10)
    assert {"sensor_sets.csv", "sensors_by_cost.svg"} <= set(os.listdir(tmp_path / "paper"))
    assert "s2" in result["sensors"]
    assert tuple(result["sensors"]) == load_nose(model).sensors
    assert result["accuracy"] > 0.7
    assert [point["size"] for point in result["front"]] == [1, 2, 3]
    assert [point["cost"] for point in result["cost_front"]][:2] == [0.1, 0.9]
    assert all(0 <= point["unknown_test"]["rejected"] <= 1 for point in result["front"])
    assert result["frequency"]["s2"] == 1
    assert model.with_suffix(".html").is_file()


def test_the_table_marks_the_choice(enose, card, tmp_path):
    model = tmp_path / "few.enose"
    printed = enose("select", card, "-o", model, *QUICK, "--exactly", 2).stdout
    [marked] = [line for line in printed.splitlines() if line.startswith("*")]
    assert marked.strip().endswith(", ".join(load_nose(model).sensors))
    assert marked.split()[1] == "2"
    assert re.search(r"^Stability: The choice is (un)?stable", printed, re.MULTILINE)
    assert len(re.findall(r"\d\.\d% of", printed)) == 1
    assert "Quote the Accuracy line" in printed


def test_a_refusal_leaves_the_earlier_model(enose, card, tmp_path):
    model = tmp_path / "few.enose"
    save_nose(table_nose(), model)
    earlier = model.read_bytes()
    done = enose("select", card, "-o", model, "--set", "populaton=9", ok=False)
    assert "unknown setting 'populaton'" in done.stderr
    assert model.read_bytes() == earlier
