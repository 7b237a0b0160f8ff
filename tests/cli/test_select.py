import json

import pytest

from enose_cli.select import _parse_costs, _with_settings
from enose_trainer.errors import EnoseError
from enose_trainer.model_file import load_nose, save_nose
from enose_trainer.recipe import Recipe
from enose_trainer.simulation import write_recordings
from tests.noses import sniffs, table_nose

QUICK = ("--model", "pnn", "--projection", "lda")


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    return write_recordings(sniffs(), tmp_path_factory.mktemp("sniffs"))


def test_json_gives_the_fronts_and_the_model_reads_only_its_sensors(enose, card, tmp_path):
    model = tmp_path / "few.enose"
    wishes = ("--max-sensors", 3, "--keep", "s2", "--cost", "0.8,s2=0.1", "--set", "niching=true")
    result = json.loads(enose("select", card, "-o", model, *QUICK, *wishes, "--json").stdout)
    assert "s2" in result["sensors"]
    assert tuple(result["sensors"]) == load_nose(model).sensors
    assert result["accuracy"] > 0.7
    assert [point["size"] for point in result["front"]] == [1, 2, 3]
    assert [point["cost"] for point in result["cost_front"]][:2] == [0.1, 0.9]
    assert result["frequency"]["s2"] == 1
    assert model.with_suffix(".html").is_file()


def test_the_table_marks_the_choice(enose, card, tmp_path):
    model = tmp_path / "few.enose"
    printed = enose("select", card, "-o", model, *QUICK, "--max-sensors", 2).stdout
    [marked] = [line for line in printed.splitlines() if line.startswith("*")]
    assert marked.strip().endswith(", ".join(load_nose(model).sensors))
    assert "Search's own" in printed


def test_a_refusal_leaves_the_earlier_model(enose, card, tmp_path):
    model = tmp_path / "few.enose"
    save_nose(table_nose(), model)
    earlier = model.read_bytes()
    done = enose("select", card, "-o", model, "--set", "populaton=9", ok=False)
    assert "no search setting 'populaton'" in done.stderr
    assert model.read_bytes() == earlier


def test_settings_go_to_the_search_or_to_the_named_model():
    recipe = _with_settings(Recipe("pnn", search={"elite": 2}), ["immune=true", "spread=0.5"])
    assert (recipe.search, recipe.settings) == ({"elite": 2, "immune": True}, {"spread": 0.5})


def test_a_bare_cost_stands_for_the_other_sensors():
    assert _parse_costs(["b=2", "0.5"], ["a", "b"]) == {"a": 0.5, "b": 2}
    with pytest.raises(EnoseError, match="'b=dear'"):
        _parse_costs(["b=dear"], ["a", "b"])
