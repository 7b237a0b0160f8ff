import json

import pytest

from enose_trainer.recipe import Recipe
from enose_trainer.training import fit
from tests.device.instrument import install, live, pick
from tests.micropython import run_json
from tests.noses import sniff_nose, sniffs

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


def test_another_models_sniffs_are_kept_but_neither_used_nor_added_to(tmp_path):
    install(tmp_path, sniff_nose())
    live(tmp_path, TEACH_TEA)
    saved = (tmp_path / "taught.json").read_bytes()
    install(tmp_path, fit(sniffs(), Recipe("pnn", "lda", sensors=("s1", "s2", "s3", "s4", "s5"))))
    events = live(tmp_path, TEACH_TEA + "say('copy')")
    assert "another model" in pick(events, "status", "taught_problem")[0]
    assert "another model" in pick(events, "refused", "text")[0]
    assert pick(events, "verdict", "taught") == [False]
    assert pick(events, "copy", "content") == [json.loads(saved)]
    assert (tmp_path / "taught.json").read_bytes() == saved
    events = live(tmp_path, "yield from air(1); say('forget-all')" + TEACH_TEA)
    assert pick(events, "learned", "label") == ["茶"]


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

def step():
    global steps_left
    steps_left -= 1
    if steps_left < 0:
        raise PowerCut

class File(io.IOBase):
    def __init__(self, path):
        step()
        self.file = open(path, "wb")
    def write(self, data):
        for byte in bytes(data):
            step()
            self.file.write(bytes([byte]))
        return len(data)
    def __enter__(self):
        return self
    def __exit__(self, *_):
        self.file.close()

class Flash:
    def rename(old, new):
        step()
        if {deleting_rename} and new in os.listdir():
            os.remove(new)
            step()
        os.rename(old, new)
        step()

counts, done = [], False
while not done:
    module.open, module.os = open, os
    taught.forget(None)
    os.remove("taught.json")
    for _ in range({earlier}):
        taught.add("茶")
    steps_left = len(counts)
    module.open, module.os = lambda path, mode: File(path), Flash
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
        lambda text: text.replace('"format": 1', '"format": 2'),
        lambda text: text.replace("]]]", ", 1]]]"),
        lambda text: text.replace("null", '"far"'),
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
