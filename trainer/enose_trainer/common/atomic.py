"""Writing a file so that a failed run leaves the earlier one as it was."""

import os
from pathlib import Path

from enose_trainer.errors import EnoseError


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content` in one step, creating its folder if need be."""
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
