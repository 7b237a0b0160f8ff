import re
import tomllib
from pathlib import Path

from typer.testing import CliRunner

from enose_cli.main import COMMANDS, app


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    done = CliRunner().invoke(app, ["--version"])
    assert (done.exit_code, done.stdout) == (0, f"enose {project['project']['version']}\n")


def test_help_shows_each_summary_whole():
    listing = CliRunner().invoke(app, ["--help"], terminal_width=78).stdout.split("Commands:")[1]
    summaries = dict(re.findall(r"^  (\w+) +(.*)$", listing, re.MULTILINE))
    assert tuple(summaries) == COMMANDS
    assert [text for text in summaries.values() if not re.search(r"[^.]\.$", text)] == []
