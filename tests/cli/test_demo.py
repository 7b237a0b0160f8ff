import re
import shlex

import pytest

from enose_cli import demo
from enose_deploy.emulators import unix
from enose_trainer.errors import EnoseError


def shown_commands(output):
    return [shlex.split(line) for line in re.findall(r"^\$ enose (.*)", output, re.MULTILINE)]


def test_the_demo_goes_from_recordings_to_micropython(enose, tmp_path):
    done = enose("demo", "my demo", cwd=tmp_path)
    commands = shown_commands(done.stdout)
    assert [command[0] for command in commands] == ["train", "select", "export", "emulate"]
    assert "simulated" in done.stdout
    assert "warning" not in done.stderr
    assert re.search(r"mismatches.* 0\b", done.stdout)
    for name in ("all-sensors.html", "few-sensors.html"):
        page = (tmp_path / "my demo" / name).read_text(encoding="utf-8")
        assert 'class="verdict good"' in page
    assert re.search(r"<dd>[2-5] of 8</dd>", page)
    assert enose(*commands[-1], cwd=tmp_path).stdout in done.stdout


@pytest.fixture
def commands_only_shown(monkeypatch):
    monkeypatch.setattr(demo, "_run", demo._show)


def test_a_folder_in_use_is_never_overwritten(commands_only_shown, tmp_path, capsys):
    demo.command(tmp_path)
    card = tmp_path / "simulated-liquors" / "dataset.toml"
    card.write_text("edited", encoding="utf-8")
    capsys.readouterr()
    demo.command(tmp_path)
    assert card.read_text(encoding="utf-8") == "edited"
    arguments = [part for command in shown_commands(capsys.readouterr().out) for part in command]
    paths = [argument for argument in arguments if argument.startswith(str(tmp_path))]
    assert paths
    assert all(path.startswith(str(tmp_path / "demo-2")) for path in paths)


def test_without_the_unix_board_it_points_to_the_pico(
    commands_only_shown, tmp_path, monkeypatch, capsys
):
    def unavailable():
        raise EnoseError("no unix port here")

    monkeypatch.setattr(unix, "find_micropython", unavailable)
    demo.command(tmp_path)
    printed = capsys.readouterr()
    assert "skipped: no unix port here" in printed.err
    assert shown_commands(printed.out)[-1][-2:] == ["--board", "pico"]
