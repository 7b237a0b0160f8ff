"""Writing a file in one step, so that a full disk or a kill never leaves half of it."""

import os
from pathlib import Path

from enose_trainer.errors import EnoseError


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content` in one step. Its folder is created if it does not exist."""
    draft = path.parent / f".{path.name}.{os.getpid()}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise EnoseError(f"{path}: cannot write the file: {error.strerror}") from error


def check_writable(path: Path) -> None:
    """Raise `EnoseError` if no file can be written at `path`. Call this before a long task."""
    if path.is_dir():
        raise EnoseError(f"{path}: this is a folder, and enose needs to write a file of that name")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise EnoseError(f"{path}: cannot be written, because {folder} is not a folder")
    if not os.access(folder, os.W_OK):
        raise EnoseError(f"{path}: cannot be written, because {folder} is read-only")
