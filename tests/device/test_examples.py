"""The programs in examples/board, each run as a board's main.py on fake chips."""

import csv
import json
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

import pytest

from enose_deploy.virtual.hardware import HARDWARE
from tests.device.instrument import clip_nose, install, pick
from tests.micropython import run
from tests.noses import sniff_nose

EXAMPLES = Path(__file__).parents[2] / "examples" / "board"

# The example gets the app from this stand-in for the launcher. The generator `day` gives the ohms
# of each reading, and the run ends with it.
BOARD = """
import clock
{prepare}
import json, machine, os, random, sys
from enose import app
from wiring import Wiring

wiring = Wiring(json.load(open("rig.json")))
SNIFFS = json.load(open("sniffs.json"))

def air(count, ohms=SNIFFS["gin"][0]):
    for _ in range(count):
        yield [value * random.uniform(0.99, 1.01) for value in ohms]

def sniff(odour):
    yield from SNIFFS[odour][10:]
    yield from air(50)

def note(value):
    print(json.dumps(dict(event="note", value=value)))

{day}

def breathe():
    ohms = next(script, None)
    if ohms is None:
        sys.exit()
    for channel, value in enumerate(ohms):
        wiring.set(channel, value)

class enose_board:
    def load(on_event):
        global nose
        def both(event):
            if event["event"] == "reading":
                breathe()
            on_event(event)
        nose = app.load(".", "taught", both)
        nose.command("readings on")
        return nose

    def start(on_event):
        enose_board.load(on_event).run()

sys.modules["enose_board"] = enose_board
script = day()
breathe()
exec(open("main.py").read(), dict(__name__="__main__"))
"""


def run_example(folder, name, day, settings=(), prepare="clock.install()"):
    """The events and other lines that are printed, after replacing some `settings` in the text."""
    text = (EXAMPLES / name).read_text(encoding="utf-8")
    for old, new in dict(settings).items():
        assert old in text
        text = text.replace(old, new)
    (folder / "main.py").write_text(text, encoding="utf-8")
    source = BOARD.format(day=dedent(day), prepare=dedent(prepare))
    lines = run(source, path=[*HARDWARE.modules, EXAMPLES], cwd=folder).splitlines()
    return [json.loads(x) if x[0] == "{" else {"event": "line", "text": x} for x in lines]


def test_the_display_shows_each_verdict_takes_it_back_and_may_be_unplugged(tmp_path):
    install(tmp_path, sniff_nose(amounts=True))
    day = """
        import framebuf
        plugged = True

        class SSD1306_I2C(framebuf.FrameBuffer):
            def __init__(self, width, height, bus):
                super().__init__(bytearray(width * height // 8), width, height, framebuf.MONO_VLSB)
                self.lines = []
            def text(self, line, x, y):
                assert 8 * len(line) <= 128 and y + 8 <= 64
                super().text(line, x, y)
                self.lines.append(line)
            def show(self):
                if not plugged:
                    raise OSError(5)
                note(self.lines)
                self.lines = []

        sys.modules["ssd1306"] = type("ssd1306", (), dict(SSD1306_I2C=SSD1306_I2C))

        def day():
            global plugged
            yield from air(40)
            yield from SNIFFS["gin"][10:]
            yield from air(6)
            yield from sniff("rum")
            yield from air(20)
            plugged = False
            yield from sniff("gin")
            plugged = True
            yield from sniff("tea")
    """
    events = run_example(tmp_path, "oled_display.py", day)
    screens = pick(events, "note", "value")
    gin = next(event for event in events if event["event"] == "verdict")
    after = screens.index(["Sniffing"]) + 1
    assert screens[after : after + 2] == [
        ["Take it away", "gin", f"{gin['confidence']:.0%} sure", f"amount {gin['amount']:.3g}"],
        ["Take it away", "Sample missed"],
    ]
    assert screens[-2:] == [["Keep air clean", "unknown odour"], ["Ready"]]


def read_log(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_the_log_keeps_verdicts_and_faults_across_power_cuts(tmp_path):
    install(tmp_path, sniff_nose(amounts=True))
    day = """
        def day():
            yield from air(40)
            yield from sniff("gin")
            yield from sniff("gin")
            nose.command('teach =a,"b')
            yield from sniff("tea")
            yield from sniff("tea")
            wiring.unplug(1)
            yield from air(3)
    """
    events = run_example(tmp_path, "csv_log.py", day)
    run_example(tmp_path, "csv_log.py", "def day(): yield from air(3)")
    rows = read_log(tmp_path / "log.csv")
    assert [row["event"] for row in rows] == ["start", *["verdict"] * 3, "fault", "start"]
    assert [row["label"] for row in rows[1:4]] == ["gin", "gin", "'=a,\"b"]
    reading, amount = pick(events, "verdict", "reading", "amount")[0]
    assert float(rows[1]["amount"]) == pytest.approx(amount)
    assert int(rows[1]["seconds"]) == pytest.approx(reading / 2, abs=1)
    assert rows[4]["note"] == "s2 no signal"


def test_the_log_of_a_continuous_monitor_stays_small(tmp_path):
    install(tmp_path, clip_nose())
    day = "def day(): yield from air(1300)"
    events = run_example(tmp_path, "csv_log.py", day, {"100_000": "200"})
    assert len(pick(events, "verdict", "label")) > 120
    logs = [tmp_path / "log-old.csv", tmp_path / "log.csv"]
    assert all(log.stat().st_size < 300 for log in logs)
    seconds = [int(row["seconds"]) for log in logs for row in read_log(log)]
    assert seconds == list(range(seconds[0], 650, 60))


@contextmanager
def broker(folder, port):
    """A Mosquitto on 127.0.0.1 that keeps nothing when it stops, and asks for a password."""
    passwords, settings = folder / "passwords", folder / "mosquitto.conf"
    passwords.unlink(missing_ok=True)
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "nose", "sëcret"], check=True)
    # Started by root, Mosquitto would change to a user that cannot read this folder.
    text = f"listener {port} 127.0.0.1\npassword_file {passwords}\nuser root\n"
    settings.write_text(text, encoding="utf-8")
    with subprocess.Popen([MOSQUITTO, "-c", settings], stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def messages(port):
    """Subscribe to everything, and yield the latest text of each topic after each message."""

    def packet(kind, *parts):
        body = b"".join(p if isinstance(p, bytes) else text(p.encode()) for p in parts)
        return bytes([kind, len(body)]) + body

    def text(data):
        return len(data).to_bytes(2) + data

    for _ in range(200):
        try:
            connection = socket.create_connection(("127.0.0.1", port), timeout=60)
            break
        except ConnectionRefusedError:
            time.sleep(0.05)
    latest = {}
    with connection, connection.makefile("rb") as stream:
        connection.sendall(packet(0x10, "MQTT", b"\x04\xc2\0\0", "test", "nose", "sëcret"))
        connection.sendall(packet(0x82, b"\0\1", "#", b"\0"))
        while True:
            kind, length, shift = stream.read(1)[0], 0, 0
            while (byte := stream.read(1)[0]) & 0x80:
                length, shift = length | (byte & 0x7F) << shift, shift + 7
            body = stream.read(length | byte << shift)
            if kind >> 4 == 3:
                end = 2 + int.from_bytes(body[:2])
                latest[body[2:end].decode()] = body[end:].decode()
                yield latest


MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")

# Here asyncio keeps real time, as the broker does, and the nose runs 50 times as fast.
FAST_NOSE = """
    import asyncio, sys
    real_sleep_ms = asyncio.sleep_ms
    def sleep_ms(ms):
        clock.sleep_ms(ms)
        return real_sleep_ms(ms // 50)
    asyncio.sleep_ms = sleep_ms
    sys.modules["time"] = clock
"""


@pytest.mark.skipif(not MOSQUITTO, reason="mosquitto is not installed")
def test_home_assistant_finds_the_nose_again_after_the_broker_was_lost(tmp_path):
    install(tmp_path, sniff_nose(amounts=True))
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    settings = {
        'BROKER, PORT = "", 1883': f'BROKER, PORT = "127.0.0.1", {port}',
        'USER, PASSWORD = "", ""': 'USER, PASSWORD = "nose", "sëcret"',
        "CHECK_S = 0.2": "CHECK_S = 0.01",
        "PING_S = 20": "PING_S = 0.1",
        "= 1, 60": "= 0.05, 0.2",
    }
    day = """
        def day():
            yield from air(40)
            while (odour := open("odour").read()) != "stop":
                yield from sniff(odour or "gin")
    """
    odour = tmp_path / "odour"
    odour.write_text("gin", encoding="utf-8")

    def wait_for(label):
        for latest in messages(port):
            state = json.loads(latest.get("enose/enose/state", "{}"))
            if state.get("odour") == label and latest.get("enose/enose/availability") == "online":
                return dict(latest), state
        raise AssertionError

    with ThreadPoolExecutor() as pool:
        board = pool.submit(run_example, tmp_path, "home_assistant.py", day, settings, FAST_NOSE)
        try:
            with broker(tmp_path, port):
                before, _ = wait_for("gin")
            odour.write_text("rum", encoding="utf-8")
            time.sleep(1)
            with broker(tmp_path, port):
                after, state = wait_for("rum")
                odour.write_text("stop", encoding="utf-8")
                next(m for m in messages(port) if m.get("enose/enose/availability") == "offline")
        finally:
            odour.write_text("stop", encoding="utf-8")
            events = board.result()

    assert pick(events, "line", "text")[0].startswith("MQTT:")
    assert set(pick(events, "verdict", "label")) == {"gin", "rum"}
    configs = {t: json.loads(text) for t, text in after.items() if t.startswith("homeassistant/")}
    assert configs.keys() == {topic for topic in before if topic.startswith("homeassistant/")}
    assert len({config["unique_id"] for config in configs.values()}) == len(state) == 6
    for config in configs.values():
        assert {config["state_topic"], config["availability_topic"]} <= after.keys()
        assert config["value_template"].removeprefix("{{ value_json.").removesuffix(" }}") in state
    assert configs["homeassistant/sensor/enose/amount0/config"]["unit_of_measurement"] == "glasses"
    assert 0.5 < state["amount0"] < 2
