import json
import shutil
from dataclasses import replace

import pytest

from enose_deploy import install
from enose_deploy.flash import flash
from enose_deploy.link import LinkLost, connect
from enose_deploy.monitor import monitor
from enose_deploy.record import record
from enose_deploy.rig import rig_text
from enose_deploy.virtual.hardware import HARDWARE, Hardware
from enose_export.table import read_table
from enose_trainer.data.dataset import DutyCycle
from enose_trainer.errors import EnoseError
from enose_trainer.recipe import Recipe
from enose_trainer.simulation import simulate
from enose_trainer.training import fit
from tests.deploy.bundles import OFF_BY_ONE, RIG, bundle_in, nose_of, rig_in, spoil

OLD, NEW = ["gin", "rum"], ["brandy", "gin", "whisky"]
OWN_MAIN = b"# import enose_board\nwhile True:\n    print('mine')\n"

# Runs on the board: before each change to its files, it saves what a power cut would leave.
PHOTOGRAPHER = """
import builtins, os, sys
def photograph():
    os.system('cp -R "{board}/." "$(mktemp -d "{album}/XXXXXX")"')
def after_photograph(function):
    return lambda *arguments: (photograph(), function(*arguments))[1]
def open_and_photograph(path, mode='r', open=open):
    file = open(path, mode)
    if 'w' in mode:
        photograph()
    return file
class Watched:
    def __getattr__(self, name):
        changes = name in ('mkdir', 'remove', 'rename', 'rmdir')
        return after_photograph(getattr(os, name)) if changes else getattr(os, name)
sys.modules['os'] = Watched()
builtins.open = open_and_photograph
"""


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return rig_in(tmp_path_factory.mktemp("rig"))


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return bundle_in(tmp_path_factory.mktemp("old"), nose_of(*OLD))


@pytest.fixture
def new(tmp_path):
    return bundle_in(tmp_path / "new", nose_of(*NEW))


@pytest.fixture
def empty(tmp_path, monkeypatch):
    """The files of an empty virtual board."""
    monkeypatch.setenv("ENOSE_VIRTUAL_BOARD", str(tmp_path / "board"))
    (tmp_path / "board").mkdir()
    return tmp_path / "board"


@pytest.fixture
def flashed(empty, old, rig):
    flash_virtual(old, rig)
    return empty


def flash_virtual(bundle, rig, hardware=HARDWARE, **options):
    with connect("virtual", hardware) as board:
        return flash(bundle, rig, board, **options)


def labels_at_power_on():
    with connect("virtual") as board:
        board.write_line("status")
        while line := board.read_line(30):
            assert "Traceback" not in line
            if line.startswith("{") and (event := json.loads(line))["event"] == "status":
                return event["labels"]
    return None


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def test_the_board_starts_the_newest_model_by_itself(flashed, new, rig):
    assert labels_at_power_on() == OLD
    result = flash_virtual(new, rig)
    assert labels_at_power_on() == NEW
    assert result.starts_by_itself and result.answers > 0 and not result.warnings
    assert {path.name for path in (flashed / "enose_board").iterdir()} == {"__init__.py", "2"}
    stored = {name for name, content in contents(flashed / "enose_board/2").items() if content}
    assert stored == set(result.files)
    drivers = {name.rpartition("/")[2] for name in stored if "/drivers/" in name}
    assert "adc.mpy" in drivers and "ads1115.mpy" not in drivers
    assert not any(name.endswith(".py") for name in stored)


def test_another_mpy_version_runs_from_source(empty, new, rig, monkeypatch):
    ask = install.ask
    monkeypatch.setattr(install, "ask", lambda board: replace(ask(board), mpy=5))
    result = flash_virtual(new, rig)
    assert not result.precompiled and "enose/model.py" in result.files
    assert labels_at_power_on() == NEW


def test_a_power_cut_at_any_step_leaves_the_old_model_or_the_new(
    flashed, new, rig, tmp_path, monkeypatch
):
    album = tmp_path / "album"
    album.mkdir()
    launcher = flashed / "enose_board/__init__.py"
    launcher.write_bytes(launcher.read_bytes() + b"# An earlier version.\n")
    watch = PHOTOGRAPHER.format(board=flashed, album=album)
    flash_virtual(new, rig, Hardware(HARDWARE.modules, f"{HARDWARE.boot}\n{watch}"))
    states = {frozenset(contents(state).items()): state for state in album.iterdir()}
    assert len(states) > 50
    booted = []
    for state in states.values():
        monkeypatch.setenv("ENOSE_VIRTUAL_BOARD", str(state))
        booted.append(labels_at_power_on())
    assert set(map(tuple, booted)) == {tuple(OLD), tuple(NEW)}


@pytest.mark.parametrize("last_words", ["model.bin", "file.readinto", "os.rename"])
def test_flashing_again_mends_a_pulled_cable(last_words, flashed, new, rig):
    with pytest.raises(LinkLost), connect("virtual") as board:
        run = board.run

        def run_and_pull(code):
            printed = run(code)
            if last_words in code:
                board._transport.serial.close()
            return printed

        board.run = run_and_pull
        flash(new, rig, board)
    flash_virtual(new, rig)
    assert labels_at_power_on() == NEW
    assert len(list((flashed / "enose_board").iterdir())) == 2


@pytest.mark.parametrize(
    ("module", "addition", "message"),
    [
        ("model.py", OFF_BY_ONE.format(when=True, output="scores[0]"), "answer 1 wrong .scores"),
        ("ring.py", "Ring = lambda *_: bytes(1 << 24)", "MemoryError.*nothing was changed"),
    ],
)
def test_a_runtime_that_fails_on_the_board_changes_nothing(
    module, addition, message, flashed, new, rig
):
    before = contents(flashed)
    spoil(new, module, addition)
    with pytest.raises(EnoseError, match=message):
        flash_virtual(new, rig)
    assert contents(flashed) == before


def test_the_users_files_stay(empty, new, rig):
    own = {"main.py": OWN_MAIN, "boot.py": b"", "model.bin": b"mine", "rig.json": b"mine"}
    for name, content in own.items():
        (empty / name).write_bytes(content)
    result = flash_virtual(new, rig)
    assert own.items() <= contents(empty).items()
    assert not result.starts_by_itself and "--replace-main" in result.warnings[0]


def test_a_replaced_main_is_kept_under_a_free_name(empty, new, rig):
    (empty / "main.py").write_bytes(OWN_MAIN)
    (empty / "main_old1.py").write_bytes(b"older")
    assert "main_old2.py" in flash_virtual(new, rig, replace_main=True).warnings[0]
    assert contents(empty).items() >= {("main_old1.py", b"older"), ("main_old2.py", OWN_MAIN)}
    assert labels_at_power_on() == NEW


def test_a_main_that_starts_the_nose_its_own_way_stays(empty, new, rig):
    main = b"import enose_board\nenose_board.start(on_event=lambda event: None)\n"
    (empty / "main.py").write_bytes(main)
    assert not flash_virtual(new, rig, replace_main=True).warnings
    assert (empty / "main.py").read_bytes() == main
    assert labels_at_power_on() == NEW


def test_taught_odours_stay_and_a_model_that_cannot_use_them_says_so(flashed, old, new, rig):
    taught = flashed / "enose_board/taught.json"
    model = read_table(old.table)
    sniffs = [["tea", 0, old.answers.outputs.embedding[0].tolist()]]
    content = {"format": 1, "embedding_id": model.embedding_id, "sniffs": sniffs}
    taught.write_text(json.dumps(content), encoding="utf-8")
    assert not flash_virtual(old, rig).warnings
    assert "another model" in flash_virtual(new, rig).warnings[0]
    assert json.loads(taught.read_bytes()) == content
    taught.write_text(json.dumps(content | {"format": 2}), encoding="utf-8")
    assert "damaged" in flash_virtual(old, rig).warnings[0]


def test_a_rig_that_does_not_fit_is_refused_untouched(empty, new, tmp_path):
    faster = rig_in(tmp_path, RIG.replace("rate_hz = 2", "rate_hz = 4"))
    with pytest.raises(EnoseError, match="needs rate_hz = 2"):
        flash_virtual(new, faster)
    assert not contents(empty)


def test_the_mismatches_of_the_rig_and_the_board_are_listed_together(
    empty, new, tmp_path, monkeypatch
):
    ask, facts = install.ask, {"free_heap": 100, "machine": "ESP32C3 module with ESP32C3"}
    monkeypatch.setattr(install, "ask", lambda board: replace(ask(board), **facts))
    rig = replace(rig_in(tmp_path, RIG.replace("rate_hz = 2", "rate_hz = 4")), board="esp32")
    with pytest.raises(EnoseError, match=r'(?s)needs rate_hz = 2.*is "esp32-c3".*--max-bytes'):
        flash_virtual(new, rig)
    with pytest.raises(EnoseError, match='is "esp32-c3"'):
        record(rig, tmp_path / "sniffs", ["gin"], port="virtual")
    assert not contents(empty)


def test_a_kernel_that_is_wrong_for_only_the_last_of_many_labels_is_caught(empty, rig, tmp_path):
    bundle = bundle_in(tmp_path / "many", nose_of(*(f"odour {letter}" for letter in "abcdefghij")))
    spoil(bundle, "model.py", OFF_BY_ONE.format(when="self.label == 9", output="confidence"))
    with pytest.raises(EnoseError, match=r"known answer \d+ wrong"):
        flash_virtual(bundle, rig)


def test_a_bundle_with_an_earlier_runtime_gets_the_present_one(empty, new, rig):
    (new.runtime / "instrument.py").unlink()
    spoil(new, "sensors.py", "raise ImportError")
    assert "earlier enose" in flash_virtual(new, rig).warnings[0]
    assert labels_at_power_on() == NEW


def test_the_models_duty_cycle_reaches_the_board(empty, tmp_path):
    rig = rig_in(tmp_path, rig_text("bme688"))
    clips = simulate(OLD, days=2, repeats=3, sensors=3)
    clips = replace(clips, shape="clips", baseline_s=None, window_s=2 / rig.rate_hz)
    samples = [replace(s, time_s=s.time_s * 2 / rig.rate_hz) for s in clips.samples]
    clips = replace(clips, samples=tuple(samples), rate_hz=rig.rate_hz)
    nose = replace(fit(clips, Recipe("pnn", "lda")), duty_cycle=DutyCycle(2, 3))
    channels = {f"s{number}": f"bme688_{number}" for number in (1, 2, 3)}
    result = flash_virtual(bundle_in(tmp_path / "bundle", nose), rig, channels=channels)
    assert "2 scans and then 3 sleeps" in result.warnings[0]
    config = json.loads((empty / "enose_board/1/rig.json").read_bytes())
    assert config["duty_cycle"] == {"scans": 2, "sleeps": 3}
    assert [channel for channel, _ in config["sources"]] == [1, 2, 3]
    monitor("virtual", count=2, log_file=tmp_path / "log.csv")
    rows = (tmp_path / "log.csv").read_text(encoding="utf-8").splitlines()[1:5]
    scans = [round(float(row.split(",")[0]) * rig.rate_hz) for row in rows]
    assert [scan - scans[0] for scan in scans] == [0, 1, 5, 6]


def test_a_full_flash_is_refused(empty, new, rig, monkeypatch):
    monkeypatch.setattr(install, "SPARE_BLOCKS", shutil.disk_usage(empty).total)
    with pytest.raises(EnoseError, match="KB is free"):
        flash_virtual(new, rig)


def test_a_trial_leaves_the_flashed_model_as_it_was(flashed, rig):
    before = contents(flashed)
    with connect("virtual") as board:
        board.stop()
        assert install.flashed_config(board)["sources"]
        with install.trial(board, rig) as folder:
            assert board.evaluate("__import__('enose.app').app.__file__").startswith(folder)
    assert contents(flashed) == before


def test_the_command(enose, empty, new, tmp_path):
    text = RIG.replace('"s2"', '"mq3"') + "[outputs]\nlabels = { gin = 2, Whisky = 3 }\n"
    options = ["--rig", rig_in(tmp_path, text).path, "--map", "s2=mq3", "--timeout", 60]
    done = enose("flash", new.folder, *options, "--port", "virtual")
    assert "has a pin for Whisky, but" in done.stderr
    assert "known answers are right" in done.stdout
    assert labels_at_power_on() == NEW


@pytest.mark.parametrize(("pump", "stays"), [("pump_pin = 15\n", True), ("", False)])
def test_a_pump_keeps_the_window_of_a_fixed_time_model_at_the_press(empty, old, pump, stays):
    text = pump + RIG.replace("[sniff]", '[sniff]\ntrigger = "serial"')
    flash_virtual(old, rig_in(empty.parent, text))
    [config] = empty.glob("enose_board/*/rig.json")
    assert json.loads(config.read_text("utf-8"))["stays_at_press"] is stays
