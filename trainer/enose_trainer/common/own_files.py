"""Replacing only the files that enose wrote and that nobody has changed since.

A page carries its own checksum in its last line. A folder of files, such as a bundle, keeps the
checksums in a manifest. Call a `check_` function before the work starts, so that a refusal comes
at once. The `write_` functions check again.
"""

import hashlib
import json
import os
import re
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from enose_trainer.common.atomic import check_writable, write_atomically
from enose_trainer.errors import EnoseError

MANIFEST = ".enose-files.json"
_SEAL = b"<!-- written by enose, sha256 %s -->\n"
_SEAL_BYTES = len(_SEAL % (b"0" * 64))
_MODEL_MEMBER = re.compile(r"nose\.json|\d+\.bin")


def check_model(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise `EnoseError` unless a model may be written at `path`.

    `inputs` are the files that the command reads. They are never replaced.
    """
    if path.is_dir():
        raise EnoseError(f"{path}: is a folder; name the model file, such as {path / 'nose.enose'}")
    if path.suffix.lower() == ".html":
        raise EnoseError(f"{path}: .html is for the report; let the model's name end in .enose")
    check_writable(path)
    if not path.exists():
        return
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise EnoseError(
            f"{path}: this is also the input, which would be lost; give -o another name"
        )
    if not _is_own_model(path):
        raise _not_ours([path])


def report_path(model: Path) -> Path:
    """Where the report of `model` goes. Only the ending `.enose` is taken off its name.

    >>> report_path(Path("nose.enose")).name, report_path(Path("run.1")).name
    ('nose.html', 'run.1.html')
    """
    return model.with_name(f"{model.stem if model.suffix == '.enose' else model.name}.html")


def check_page(path: Path) -> None:
    """Raise `EnoseError` unless `path` is free, or holds an unchanged page from `write_page`."""
    check_writable(path)
    if path.exists():
        content = path.read_bytes() if path.is_file() else b""
        if content != _sealed(content[:-_SEAL_BYTES]):
            raise _not_ours([path])


def write_page(path: Path, html: str) -> None:
    """Write `html` with its checksum, in one step."""
    check_page(path)
    write_atomically(path, _sealed(html.encode()))


def check_folder(folder: Path, patterns: Iterable[str]) -> None:
    """Raise `EnoseError` unless enose may replace all files in `folder` that match `patterns`.

    A pattern is a name or a glob, such as `model.bin` or `figures/*.svg`.
    """
    check_writable(folder / MANIFEST)
    found = {path for pattern in patterns for path in folder.glob(pattern)}
    _check_replaceable(folder, (path.relative_to(folder).as_posix() for path in sorted(found)), {})


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write `files`, whose names are paths with `/` below `folder`.

    Unchanged files that an earlier call wrote are replaced or, if they are not in `files`,
    removed. All other files stay. A full disk changes nothing. After a kill, `is_whole` is False
    until the next call has finished.
    """
    check_writable(folder / MANIFEST)
    _check_replaceable(folder, files, files)
    earlier = listed_files(folder)
    checksums = {name: [_checksum(content)] for name, content in files.items()}
    either = {name: earlier.get(name, []) + checksums.get(name, []) for name in earlier | checksums}
    steps = [
        (MANIFEST, _manifest_file(either, whole=False)),
        *files.items(),
        (MANIFEST, _manifest_file(checksums, whole=True)),
    ]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".enose-draft-", dir=folder) as drafts:
            moves = []
            for number, (name, content) in enumerate(steps):
                draft, target = Path(drafts, str(number)), folder / name
                draft.write_bytes(content)
                target.parent.mkdir(parents=True, exist_ok=True)
                moves.append((draft, target))
            for draft, target in moves[:-1]:
                os.replace(draft, target)
            _remove_unchanged(folder, {name: earlier[name] for name in earlier.keys() - files})
            os.replace(*moves[-1])
    except OSError as error:
        raise EnoseError(f"{folder}: cannot write the files: {error.strerror}") from error


def is_whole(folder: Path) -> bool:
    """False if `write_folder` was stopped half way, so that `folder` holds old and new files."""
    return _read_manifest(folder).get("whole") is not False


def _check_replaceable(folder: Path, names: Iterable[str], new: Mapping[str, bytes]) -> None:
    """A file that already has its `new` content loses nothing, whoever wrote it."""
    own, foreign = listed_files(folder), []
    for name in names:
        path = folder / name
        check_writable(path)
        same = [_checksum(new[name])] if name in new else []
        if path.exists() and not _has_checksum(path, own.get(name, []) + same):
            foreign.append(path)
    if foreign:
        raise _not_ours(foreign)


def _remove_unchanged(folder: Path, checksums: Mapping[str, list[str]]) -> None:
    for name, own in checksums.items():
        path = folder / name
        if path.resolve().is_relative_to(folder.resolve()) and _has_checksum(path, own):
            path.unlink()


def _read_manifest(folder: Path) -> dict[str, object]:
    """A missing or damaged manifest vouches for no file."""
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def listed_files(folder: Path) -> dict[str, list[str]]:
    """The files that `write_folder` wrote in `folder`, with the checksums that each may have."""
    files = _read_manifest(folder).get("sha256")
    if not isinstance(files, dict):
        return {}
    return {name: own for name, own in files.items() if isinstance(own, list)}


def _manifest_file(checksums: Mapping[str, list[str]], *, whole: bool) -> bytes:
    return json.dumps({"whole": whole, "sha256": checksums}, sort_keys=True).encode()


def _is_own_model(path: Path) -> bool:
    """enose gives no date to the members of a model, and a program that edits one does."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, OSError):
        return False
    no_date = zipfile.ZipInfo().date_time
    return bool(members) and all(
        _MODEL_MEMBER.fullmatch(member.filename) and member.date_time == no_date
        for member in members
    )


def _has_checksum(path: Path, checksums: list[str]) -> bool:
    return path.is_file() and _checksum(path.read_bytes()) in checksums


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _sealed(content: bytes) -> bytes:
    return content + _SEAL % _checksum(content).encode()


def _not_ours(paths: list[Path]) -> EnoseError:
    more = f" (and {len(paths) - 1} more)" if paths[1:] else ""
    return EnoseError(
        f"{paths[0]}{more}: this file exists already, and enose did not write it or it has been "
        "changed since. Nothing was replaced. Choose another name for the output, or move or "
        "delete the file."
    )
