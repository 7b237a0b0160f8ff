import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from enose_deploy.taught_file import is_taught_file, read_taught
from enose_trainer.calibration import calibrate
from enose_trainer.errors import EnoseError
from enose_trainer.model_file import load_nose
from enose_trainer.recipe import Recipe
from enose_trainer.simulation import simulate
from enose_trainer.training import fit
from tests.device.instrument import install, live, pick
from tests.micropython import run_json
from tests.noses import sniff_nose, sniffs

RELEASED = Path(__file__).parents[1] / "formats" / "1"
# A board with the model in RELEASED wrote this file.
FORMAT_1 = (
    '{"sniffs": [["茶", 1126, [-145, -3562, -367, 14, -59, -45, 19, -41, 27]], '
    '["茶", 1126, [-176, -3593, -374, 14, -66, -56, 23, -41, 17]]], '
    '"embedding_id": 207852936, "format": 1}'
)
TEACH_TEA = """
yield from air(40)
say('teach "茶"')
yield from sniff("tea")
"""
OPEN = """
import json, os
from enose import taught as module
from enose.model import Model
from enose.taught import Taught, TeachingError
model = Model("model.bin")
taught = Taught("taught", model)
"""


def test_a_new_odour_is_known_after_a_restart_and_until_it_is_forgotten(tmp_path):
    install(tmp_path, sniff_nose())
    events = live(tmp_path, TEACH_TEA)
    assert (pick(events, "learned", "label"), pick(events, "verdict", "label")) == (["茶"], [])
    events = live(
        tmp_path,
        """
        yield from air(40)
        yield from sniff("tea")
        yield from sniff("gin")
        say("forget 茶")
        yield from sniff("tea")
        """,
    )
    tea, gin, forgotten = pick(events, "verdict", "label", "unknown", "taught", "confidence")
    assert tea == ("茶", False, True, None)
    assert gin[:3] == ("gin", False, False)
    assert forgotten[1:3] == (True, False)


def test_a_lesson_tells_which_known_odour_its_sniff_was_taken_for(tmp_path):
    install(tmp_path, sniff_nose())
    events = live(tmp_path, TEACH_TEA + "say('teach sloe')\nyield from sniff('gin')")
    assert pick(events, "learned", "label", "taken_for") == [("茶", None), ("sloe", "gin")]


def test_a_lesson_that_is_cancelled_or_meets_a_fault_teaches_nothing(tmp_path):
    install(tmp_path, sniff_nose())
    events = live(
        tmp_path,
        """
        yield from air(40)
        say("teach tea")
        say("cancel")
        yield from sniff("gin")
        say("teach tea")
        yield from SNIFFS["tea"][10:30]
        wiring.unplug(0)
        yield from air(3)
        wiring.plug(0)
        yield from air(60)
        yield from sniff("rum")
        """,
    )
    assert pick(events, "verdict", "label") == ["gin", "rum"]
    assert not (tmp_path / "taught.json").exists()


def test_a_lesson_waits_while_an_odour_comes_without_a_press(tmp_path):
    button = {"trigger": "button", "sniff_s": 20, "recovery_s": 1, "interval_s": None}
    install(tmp_path, sniff_nose(), sniff=button)
    events = live(tmp_path, TEACH_TEA + "say('sniff')\nyield from sniff('tea')")
    assert pick(events, "notice", "notice") == ["missed"]
    assert (pick(events, "learned", "label"), pick(events, "verdict", "label")) == (["茶"], [])


def test_a_lack_of_memory_is_not_called_damage_and_loses_nothing(tmp_path):
    install(tmp_path, sniff_nose())
    problem, refusal, kept = run_json(
        OPEN
        + """
taught.add("tea", {"values": [50_000] * 1024})
ballast = None
try:
    while True:
        ballast = [ballast, bytearray(2048)]
except MemoryError:
    ballast[0][0][1] = ballast[0][1] = None
short = Taught("taught", model)
ballast = None
try:
    short.add("tea")
except TeachingError as error:
    print(json.dumps([short.problem, str(error), Taught("taught", model).counts()]))
""",
        cwd=tmp_path,
    )
    assert "too little free memory" in problem
    assert "forget" not in refusal
    assert kept == {"tea": 1}


def retrained():
    return fit(sniffs(), Recipe("pnn", "lda", sensors=("s2", "s3", "s4", "s5", "s6")))


def copy_of(folder):
    return read_taught(folder / "taught.json")


@pytest.mark.parametrize("change", ["retrained", "calibrated", "shortened"])
def test_taught_odours_are_carried_to_a_new_model_and_teaching_goes_on(tmp_path, change):
    install(tmp_path, fit(sniffs(), Recipe("pnn", "lda", sensors=("s1", "s2", "s3", "s4"))))
    live(tmp_path, TEACH_TEA)
    saved = (tmp_path / "taught.json").read_bytes()
    new = {
        "retrained": retrained,
        "calibrated": lambda: calibrate(sniff_nose(), simulate(days=1, seed=5)).nose,
        "shortened": lambda: fit(replace(sniffs(), window_s=8), Recipe("pnn", "lda")),
    }
    install(tmp_path, new[change]())
    events = live(tmp_path, "yield from air(40)\nyield from sniff('tea')\nyield from sniff('gin')")
    assert pick(events, "status", "taught_problem") == [None]
    assert pick(events, "verdict", "label", "unknown") == [("茶", False), ("gin", False)]
    assert (tmp_path / "taught.json").read_bytes() == saved
    events = live(tmp_path, TEACH_TEA + "say('taught')")
    assert pick(events, "taught", "counts") == [{"茶": 2}]


def test_a_carried_sniff_is_cut_at_the_onset_in_the_new_models_sensors(tmp_path):
    lagging = """
        tea = SNIFFS["tea"]
        SNIFFS["tea"] = [now[:1] + before[1:] for now, before in zip(tea, [tea[0]] * 4 + tea)]
        def air(count):
            yield from [tea[0]] * count
    """
    install(tmp_path, sniff_nose(), stuck_s=0)
    live(tmp_path, TEACH_TEA, lagging)
    pruned = fit(replace(sniffs(), window_s=8), Recipe("pnn", "lda", sensors=("s2", "s3", "s4")))
    install(tmp_path, pruned, stuck_s=0)
    day = TEACH_TEA + "note([judge.taught.sniffs[0][1], judge.model.threshold])"
    gap, threshold = pick(live(tmp_path, day, lagging), "note", "value")[0]
    assert gap < threshold / 100


def test_sniffs_that_a_model_cannot_use_are_kept_for_the_model_that_can(tmp_path):
    short = fit(replace(sniffs(), window_s=5), Recipe("pnn", "lda"))
    install(tmp_path, short)
    live(tmp_path, TEACH_TEA)
    install(tmp_path, sniff_nose())
    events = live(tmp_path, TEACH_TEA.replace("茶", "mint") + "say('taught')")
    assert "1 taught sniffs (茶)" in pick(events, "status", "taught_problem")[0]
    assert pick(events, "taught", "counts", "unused") == [({"mint": 1}, {"茶": 1})]
    install(tmp_path, short)
    events = live(tmp_path, "yield from air(1); say('taught'); say('forget 茶')")
    assert pick(events, "taught", "counts") == [{"茶": 1, "mint": 1}, {"mint": 1}]


def test_forgetting_in_the_middle_of_a_sniff_leaves_the_sniff_whole(tmp_path):
    install(tmp_path, sniff_nose())
    live(tmp_path, TEACH_TEA + TEACH_TEA.replace("茶", "mint"))
    install(tmp_path, retrained())
    day = """
        yield from air(40)
        yield from SNIFFS["gin"][10:25]
        say("forget mint")
        yield from SNIFFS["gin"][25:]
        yield from air(5)
    """
    assert pick(live(tmp_path, day), "verdict", "label", "unknown") == [("gin", False)]


def test_a_file_of_format_1_opens_whole_and_survives_another_model(tmp_path):
    def install_released():
        install(tmp_path, load_nose(RELEASED / "nose.enose"))
        shutil.copy(RELEASED / "model.bin", tmp_path)

    smell_tea = "yield from air(40)\nyield from sniff('tea')\nsay('taught')"
    (tmp_path / "taught.json").write_text(FORMAT_1, encoding="utf-8")
    install_released()
    events = live(tmp_path, smell_tea + "\nnote([gap for _, gap, _ in judge.taught.sniffs])")
    assert pick(events, "verdict", "label", "unknown", "taught") == [("茶", False, True)]
    assert pick(events, "note", "value")[0] == [1126, 1126]
    with pytest.raises(EnoseError, match="holds no readings, because an earlier enose"):
        copy_of(tmp_path)

    install(tmp_path, sniff_nose())
    assert pick(live(tmp_path, TEACH_TEA), "learned", "label") == ["茶"]
    install_released()
    assert pick(live(tmp_path, smell_tea), "taught", "counts", "unused") == [({"茶": 3}, {})]


def test_calibrate_takes_the_readings_that_the_board_taught(tmp_path):
    install(tmp_path, sniff_nose())
    events = live(
        tmp_path, TEACH_TEA * 3 + TEACH_TEA.replace('tea")', 'gin")').replace("茶", "gin")
    )
    assert is_taught_file(tmp_path / "taught.json")
    assert not is_taught_file(tmp_path / "rig.json")
    data = copy_of(tmp_path)
    first, count = pick(events, "sniff", "first", "count")[0]
    seen = pick(events, "reading", "values")[first : first + count]
    np.testing.assert_array_equal(data.samples[0].readings, seen)
    result = calibrate(sniff_nose(), data)
    assert (result.samples, result.added) == (4, ("茶",))
    (tmp_path / "taught.json").unlink()
    install(tmp_path, result.nose)
    events = live(tmp_path, "yield from air(40)\nyield from sniff('tea')\nyield from sniff('rum')")
    assert pick(events, "verdict", "label", "taught") == [("茶", False), ("rum", False)]


def test_a_long_window_is_kept_in_fewer_readings_and_without_a_faulty_channel(tmp_path):
    install(tmp_path, retrained())
    extra = "import enose.recording\nenose.recording.MOST_VALUES = enose.recording.FEWEST_ROWS = 17"
    live(tmp_path, "wiring.unplug(0)" + TEACH_TEA, extra)
    [entry] = json.loads((tmp_path / "taught.json").read_bytes())["sniffs"]
    assert (entry["recording"]["step"], len(entry["recording"]["values"])) == (3, 17 * 7)
    assert copy_of(tmp_path).samples[0].readings.shape == (50, 7)
    install(tmp_path, fit(sniffs(), Recipe("pnn", "lda", sensors=("s3", "s4", "s5", "s7"))))
    events = live(tmp_path, "yield from air(40)\nyield from sniff('tea')")
    assert pick(events, "verdict", "label") == ["茶"]
    install(tmp_path, sniff_nose())
    assert "cannot use" in pick(live(tmp_path, "yield from air(1)"), "status", "taught_problem")[0]


def test_teaching_clears_the_drift_warning_until_the_sniffs_are_forgotten(tmp_path):
    install(tmp_path, sniff_nose())
    drifted = """
        for odour in SNIFFS.values():
            for reading in odour:
                reading[4] *= 0.3
    """
    events = live(tmp_path, TEACH_TEA + "yield from sniff('gin')", drifted)
    assert pick(events, "notice", "notice") == ["drifted", "undrifted"]
    assert pick(events, "verdict", "drifted") == [None]
    day = "yield from air(40)\nnote(nose.drifted)\nsay('forget-all')\nyield from air(20)"
    events = live(tmp_path, day, drifted)
    assert pick(events, "note", "value")[0] is None
    assert pick(events, "notice", "notice", "channel") == [("drifted", "s5")]


def test_a_copy_that_an_editor_has_laid_out_again_still_opens(tmp_path):
    install(tmp_path, sniff_nose())
    live(tmp_path, TEACH_TEA)
    path = tmp_path / "taught.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()), indent=2), encoding="utf-8")
    assert pick(live(tmp_path, "yield from air(1); say('taught')"), "taught", "counts") == [
        {"茶": 1}
    ]


@pytest.mark.parametrize("deleting_rename", [False, True], ids=["littlefs", "fat"])
@pytest.mark.parametrize("earlier", [0, 2])
def test_a_power_cut_at_any_byte_leaves_the_old_sniffs_or_the_new(
    tmp_path, deleting_rename, earlier
):
    install(tmp_path, sniff_nose())
    counts = run_json(
        OPEN
        + f"""
import io

class PowerCut(BaseException):
    pass

def step(count=1):
    global steps_left
    steps_left -= count
    if steps_left < 0:
        raise PowerCut

class File(io.IOBase):
    def __init__(self, path):
        step()
        self.path, self.written = path, b""
    def write(self, data):
        content = data.encode() if isinstance(data, str) else bytes(data)
        self.written += content[:steps_left]
        step(len(content))
        return len(data)
    def __enter__(self):
        return self
    def __exit__(self, *_):
        with open(self.path, "wb") as file:
            file.write(self.written)

class Flash:
    def rename(old, new):
        step()
        if {deleting_rename} and new in os.listdir():
            os.remove(new)
            step()
        os.rename(old, new)
        step()

for _ in range({earlier}):
    taught.add("茶")
before = open("taught.json", "rb").read() if {earlier} else None
counts, done = [], False
while not done:
    if len(taught.sniffs) > {earlier}:
        for name in ("taught.json", "taught.new"):
            if name in os.listdir():
                os.remove(name)
        if before:
            with open("taught.json", "wb") as file:
                file.write(before)
        taught = Taught("taught", model)
    steps_left = len(counts)
    module.open, module.os = lambda path, mode, encoding: File(path), Flash
    try:
        taught.add("茶")
        done = True
    except PowerCut:
        pass
    module.open, module.os = open, os
    taught = Taught("taught", model)
    assert taught.problem is None
    counts.append(len(taught.sniffs))
print(counts)
""",
        cwd=tmp_path,
    )
    assert len(counts) > 60
    assert counts == sorted(counts)
    assert set(counts) == {earlier, earlier + 1}


def test_the_cap_and_a_full_flash_refuse_and_lose_nothing(tmp_path):
    install(tmp_path, sniff_nose())
    refusals, kept = run_json(
        OPEN
        + """
refusals = []
def add():
    try:
        taught.add("tea")
    except TeachingError as error:
        refusals.append(str(error))
for _ in range(63):
    add()
os.mkdir("taught.new")
add()
os.rmdir("taught.new")
add()
add()
print(json.dumps([refusals, Taught("taught", model).counts()]))
""",
        cwd=tmp_path,
    )
    assert len(refusals) == 2
    assert "cannot write" in refusals[0]
    assert "limit of 64" in refusals[1]
    assert kept == {"tea": 64}


def test_the_threshold_follows_the_spread_of_the_taught_sniffs_but_not_one_stray(tmp_path):
    install(tmp_path, sniff_nose())
    trained, close, spread, gap = run_json(
        OPEN
        + """
from array import array
def after(places):
    taught.forget(None)
    for place in places:
        model.embedding[0] = place
        taught.add("tea")
    return Taught("taught", model).threshold
origin = array("i", model.embedding)
step = 1
while model.distance_to(origin) < model.threshold:
    step *= 2
    model.embedding[0] = step
gap = model.distance_to(origin)
print([model.threshold, after([0, 1, 2, 9 * step]), after([0, step, 2 * step]), gap])
""",
        cwd=tmp_path,
    )
    assert close == trained
    assert spread == 4 * gap


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-5],
        lambda text: "[1]",
        lambda text: "",
        lambda text: text.removesuffix("]}\n"),
        lambda text: text.replace('"format": 2', '"format": 3'),
        lambda text: text.replace('"embedding": [', '"embedding": [1, '),
        lambda text: text.replace('"levels": [', '"levels": [1, '),
        lambda text: text.replace('"tea"', "7"),
    ],
)
def test_a_damaged_file_is_reported_and_left_alone(tmp_path, damage):
    install(tmp_path, sniff_nose())
    run_json(OPEN + "taught.add('tea'); print(0)", cwd=tmp_path)
    path = tmp_path / "taught.json"
    damaged = damage(path.read_text(encoding="utf-8"))
    path.write_text(damaged, encoding="utf-8")
    events = live(tmp_path, TEACH_TEA)
    assert "damaged" in pick(events, "status", "taught_problem")[0]
    assert pick(events, "verdict", "taught") == [False]
    assert path.read_text(encoding="utf-8") == damaged
    with pytest.raises(EnoseError, match=r"damaged|holds no readings"):
        read_taught(path)
