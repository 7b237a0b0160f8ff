"""The board's file of taught sniffs, as flashing must respect it."""

import json

from enose_deploy.link import Board
from enose_trainer.safe_text import printable

PREFIX = "/enose_board/taught"


def stranded(board: Board, embedding_id: int) -> str | None:
    """A warning if the stopped `board` holds taught sniffs that a model with this id cannot use."""
    content = board.read_file(f"{PREFIX}.json") or board.read_file(f"{PREFIX}.new")
    if content is None:
        return None
    try:
        taught = json.loads(content)
        labels = [printable(label) for label, _, _ in taught["sniffs"]]
        if not labels or taught["embedding_id"] == embedding_id:
            return None
    except (ValueError, TypeError, KeyError):
        return f"{PREFIX}.json cannot be read. It stays until `enose teach --forget-all`"
    return (
        f"the board's {len(labels)} taught sniffs ({', '.join(dict.fromkeys(labels))}) belong to "
        "another model, so this one does not use them. They stay on the board, and count again "
        "when their model is flashed. To teach anew, use `enose teach --copy FILE` and then "
        "`enose teach --forget-all`"
    )
