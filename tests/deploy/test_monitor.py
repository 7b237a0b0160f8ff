"""`monitor` on the virtual board: its display, its log, the user's main.py and the hand."""

import csv
import logging
import shutil
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from enose_deploy.flash import flash
from enose_deploy.link import connect
from enose_deploy.monitor import monitor
from enose_deploy.monitor_log import csv_log
from enose_deploy.record import record
from enose_deploy.rig import rig_text
from enose_deploy.session import rig_session
from enose_trainer.data import read_data
from enose_trainer.errors import EnoseError
from enose_trainer.recipe import Recipe
from enose_trainer.training import fit
from tests.deploy.bundles import RIG, bundle_in, rig_in

LABELS = ["gin", "rum", "whisky"]
BUTTON_RIG = "button_pin = 14\n" + RIG.replace("[sniff]", '[sniff]\ntrigger = "button"')
OWN_MAIN = """\
import enose_board, time

time.sleep(5)

def on_event(event):
    if event["event"] == "verdict":
        print("I smell", event["label"])
        1 / 0

nose = enose_board.load(on_event=on_event)
"""
OWN_LOOP = "while True: time.sleep_ms(nose.step())"
OWN_TASKS = """\
import asyncio

async def blink():
    while True:
        await asyncio.sleep(1)

asyncio.run(asyncio.gather(blink(), nose.run_async()))
"""


def put_on_board(folder, nose, rig):
    with connect("virtual") as board:
        flash(bundle_in(folder / "bundle", nose), rig, board)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A folder with sniffs that the onset started, and a board that has their model."""
    folder = tmp_path_factory.mktemp("monitor")
    rig = rig_in(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENOSE_VIRTUAL_BOARD", str(folder / "board"))
        for _ in range(3):
            record(rig, folder / "sniffs", LABELS, rounds=3, port="virtual")
        put_on_board(folder, fit(read_data(folder / "sniffs"), Recipe("pnn", "lda")), rig)
    return folder


@pytest.fixture(autouse=True)
def board(first, tmp_path, monkeypatch):
    monkeypatch.setenv("ENOSE_VIRTUAL_BOARD", str(tmp_path / "board"))
    return shutil.copytree(first / "board", tmp_path / "board")


def test_a_short_model_is_right_with_early_and_late_presses(first, tmp_path):
    nose = fit(read_data(first / "sniffs"), Recipe("pnn", "lda", sniff=10))
    put_on_board(tmp_path, nose, rig_in(tmp_path, BUTTON_RIG))
    presses, offsets_s, lengths = [], [], set()

    def on_event(instrument, event):
        if event.get("state") == "sniffing":
            presses.append(event["reading"])
        elif event["event"] == "sniff":
            offsets_s.append((presses[-1] - event["first"] - instrument.status.baseline) / 2)
            lengths.add(event["count"])

    verdicts = monitor("virtual", count=30, on_event=on_event)
    assert len(presses) == 30 and min(offsets_s) < -3.5 and max(offsets_s) > 2
    assert lengths == {30}
    assert sum(v["label"] == v["presented"] and not v["unknown"] for v in verdicts) >= 27


@pytest.mark.parametrize("ending", [OWN_LOOP, OWN_TASKS], ids=["loop", "asyncio"])
def test_the_virtual_board_runs_the_users_main(board, caplog, ending):
    (board / "main.py").write_text(OWN_MAIN + ending, encoding="utf-8")
    with caplog.at_level(logging.INFO, "enose"):
        assert [v["label"] for v in monitor("virtual", odours=["rum", "gin"])] == ["rum", "gin"]
    assert "I smell rum" in caplog.text and "raised ZeroDivisionError" in caplog.text
    assert "without main.py" not in caplog.text


def test_a_main_that_fails_is_reported_and_none_is_needed(board, caplog):
    (board / "main.py").write_text("import missing", encoding="utf-8")
    with pytest.raises(EnoseError, match="stopped with ImportError"):
        monitor("virtual")
    (board / "main.py").unlink()
    assert monitor("virtual", odours=["rum"])[0]["label"] == "rum"
    assert "without main.py" in caplog.text


def test_a_log_has_the_date_and_can_be_added_to(tmp_path):
    log, before = tmp_path / "log.csv", datetime.now(UTC)
    monitor("virtual", odours=["gin"], log_file=log, append=True)
    with log.open("ab") as file:
        file.write(b"99.5,rea")
    monitor("virtual", odours=["rum"], log_file=log, append=True)
    rows = list(csv.DictReader(log.read_text(encoding="utf-8").splitlines()))
    assert [row["label"] for row in rows if row["label"]] == ["gin", "rum"]
    times = [datetime.fromisoformat(row["date_time"]) for row in rows if row["state"] != "rea"]
    assert before < times[0] and times == sorted(times) and times[-1] < datetime.now(UTC)

    log.write_bytes(b"my own table")
    with pytest.raises(EnoseError, match="other columns"):
        monitor("virtual", log_file=log, append=True)
    assert log.read_bytes() == b"my own table"


def test_the_times_of_a_log_include_the_sleeps_of_a_duty_cycle(tmp_path):
    text = rig_text("bme688", "pico") + "\n[duty_cycle]\nscans = 5\nsleeps = 10\n"
    rig = rig_in(tmp_path, text)
    events = []
    with rig_session("virtual", rig) as session:
        instrument = session.instrument
        with csv_log(tmp_path / "log.csv", instrument) as observer:
            instrument.observers += [observer, events.append]
            for _ in range(3):
                session.sniff("gin", "gin")
    numbers = [event["reading"] for event in events if event["event"] == "reading"]
    rows = csv.DictReader((tmp_path / "log.csv").read_text(encoding="utf-8").splitlines())
    scans = [round(float(row["time_s"]) * rig.rate_hz) for row in rows]
    steps = [later - earlier for earlier, later in pairwise(scans)]
    assert len(steps) > 10 and steps == [11 if number % 5 == 0 else 1 for number in numbers[1:]]
