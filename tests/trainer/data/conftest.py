import pytest


@pytest.fixture
def write(tmp_path):
    """Write a file below `tmp_path` exactly as given, and return its path."""

    def write_file(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write_file
