"""The card's `name_pattern`: a regular expression that finds a label, group or amount in a path."""

import json
import re
import subprocess
import sys
import warnings
from collections.abc import Sequence

from enose_trainer.errors import EnoseError

TIMEOUT_S = 10.0
_SEARCH = """
import json, re, sys
pattern, paths = json.load(sys.stdin)
json.dump([m and m.groupdict() for m in map(re.compile(pattern).search, paths)], sys.stdout)
"""


def checked_pattern(pattern: str) -> str:
    """`pattern` as Python writes it, or a `ValueError`. `(?<label>...)` is `(?P<label>...)`."""
    pattern = re.sub(r"\(\?<(?=\w)", "(?P<", pattern)
    try:
        with warnings.catch_warnings(action="error"):  # `[[:alpha:]]` gives only a warning.
            groups = set(re.compile(pattern).groupindex)
    except (re.error, RecursionError, OverflowError, Warning) as error:
        raise ValueError(f"not a regular expression of Python's `re`: {error}") from error
    if unknown := groups - {"label", "group", "amount"}:
        raise ValueError(f"the named groups are label, group and amount, not {min(unknown)!r}")
    return pattern


def search_paths(pattern: str, paths: Sequence[str]) -> list[dict[str, str] | None]:
    """The named groups of `pattern` in each path, or None where it does not match.

    Some patterns take years to fail, and Python cannot stop a search. So the search runs in a
    second process, which can be stopped.
    """
    try:
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _SEARCH],
            input=json.dumps([pattern, paths]).encode(),
            capture_output=True,
            timeout=TIMEOUT_S,
            check=True,
        )
    except subprocess.SubprocessError as error:
        raise EnoseError(
            f"name_pattern takes too long to match, so please simplify it: {pattern}"
        ) from error
    return [
        found and {role: text for role, text in found.items() if text}
        for found in json.loads(done.stdout)
    ]
