import csv
import io
import json
from contextlib import suppress

import numpy as np
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from enose_trainer.common.safe_text import checked_name, spreadsheet_cell
from enose_trainer.data import Card, read_data, summarise
from enose_trainer.errors import EnoseError
from enose_trainer.health import health_warnings

pytestmark = pytest.mark.filterwarnings("error")
EXAMPLES = settings(max_examples=150)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def read_or_refuse(path):
    """Any input gives a sound data set or an `EnoseError`, and nothing else."""
    with suppress(EnoseError):
        dataset = read_data(path)
        gas = [channel.role == "sensor" for channel in dataset.channels]
        for sample in dataset.samples:
            assert sample.readings.shape[1] == len(gas)
            assert np.isfinite(sample.readings[:, gas]).all()
            if dataset.shape != "table":
                assert len(sample.time_s) == len(sample.readings)
                assert sample.time_s[0] == 0 and (np.diff(sample.time_s) >= 0).all()
        json.dumps([summarise(dataset), dataset.layout], allow_nan=False)
        health_warnings(dataset)
        assert Card(**dataset.layout).rate_hz == dataset.rate_hz


names = st.one_of(
    st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=8),
    st.sampled_from(["007", "1.0", "NaN", "none", "-5", "=1+1", "'=x", "#1", "total", "label"]),
    st.text("\"',;#= |:1a", min_size=1, max_size=6),
).filter(lambda name: name and name == checked_name(name, ""))
values = st.floats(-1e12, 1e12)


# Among more than five readings, a value that lies far from the others is asked about.
@EXAMPLES
@given(names, names, st.lists(st.tuples(values, values), min_size=2, max_size=5))
def test_a_recording_reads_back_exactly(folder, label, group, readings):
    text = io.StringIO()
    rows = [
        [i / 2, spreadsheet_cell(label), spreadsheet_cell(group), *row]
        for i, row in enumerate(readings)
    ]
    csv.writer(text).writerows([["time_s", "label", "group", "a", "b"], *rows])
    (folder / "a.csv").write_bytes(text.getvalue().encode("utf-8"))
    (sample,) = read_data(folder / "a.csv").samples
    assert (sample.label, sample.group) == (label, group)
    assert sample.readings.tolist() == [list(row) for row in readings]


SEEDS = [
    "Title\ntime,label,amount,temp,a\n"
    + "".join(f"{i},g{i // 5},2,20,{i % 3}.5\n" for i in range(10)),
    "date;a;b\n" + "".join(f"01.02.2024 10:00:0{i};1,5;{i * i},25\n" for i in range(9)),
    "".join(f"{i / 4}\t{i * i}\t3\n" for i in range(9)),
    "1;10 1:0.5 2:3\n2;20 1:4 2:1\n1;10 1:2 2:2\n",
    "".join(f"10:00:0{i}.000 -> a:{i * i},b:2\n" for i in range(4)),
    "".join(f'{{"t":{i},"g":{{"a":{i * i},"b":[1.5,{i % 2}]}}}}\n' for i in range(9)),
    "step,label,a\n" + "".join(f"{i % 3},g{i // 6},{10 ** (i % 3) + i} kΩ\n" for i in range(12)),
    "a,b,gin,rum\n"
    + "".join(f"{i * i},{-200 if i == 4 else i},{i // 5},{1 - i // 5}\n" for i in range(10)),
]
PIECES = [*'\n\n,;\t "#:.-09e\x00é', "", "nan", "inf", "1e999", "1e308", "label", "9" * 30, "12:00"]
edits = st.lists(
    st.tuples(st.integers(0, 300), st.integers(0, 12), st.sampled_from(PIECES)), max_size=6
)


@settings(EXAMPLES, max_examples=3 * EXAMPLES.max_examples)
@given(st.sampled_from(SEEDS), edits)
def test_damaged_text_is_read_or_refused(folder, text, edits):
    for position, length, piece in edits:
        position %= len(text) + 1
        text = text[:position] + piece + text[position + length :]
    (folder / "a.txt").write_bytes(text.encode("utf-8"))
    read_or_refuse(folder / "a.txt")


@EXAMPLES
@given(
    st.sampled_from([".csv", ".json", ".xlsx", ".xls", ".cbor", ".bmerawdata", ".toml"]),
    st.binary(),
)
def test_any_bytes_are_read_or_refused(tmp_path_factory, suffix, content):
    path = tmp_path_factory.mktemp("bytes") / f"a{suffix}"
    path.write_bytes(content)
    read_or_refuse(path)


words = st.sampled_from(
    [
        "a",
        "time",
        "label",
        "",
        "auto",
        "ms",
        "log",
        ",",
        "*",
        "(?P<amount>.)",
        "\x00",
        "day",
        "step",
    ]
)
numbers = st.sampled_from([0, 1, 2, -1, 0.5, 1e-5, 1e300, float("nan"), True])
anything = st.one_of(
    words, numbers, st.lists(words, max_size=5), st.dictionaries(words, words | numbers)
)


@settings(EXAMPLES, max_examples=2 * EXAMPLES.max_examples)
@given(
    st.sampled_from(SEEDS),
    st.dictionaries(st.sampled_from(list(Card.model_fields)), anything, max_size=2),
)
def test_any_card_is_obeyed_or_refused(tmp_path_factory, text, keys):
    folder = tmp_path_factory.mktemp("card")
    (folder / "a.txt").write_text(text, encoding="utf-8")
    (folder / "dataset.toml").write_text(tomli_w.dumps(keys), encoding="utf-8")
    read_or_refuse(folder)
