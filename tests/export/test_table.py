from dataclasses import astuple

import numpy as np
import pytest

from enose_export.quantiser import quantise_at
from enose_export.table import read_table, table_bytes, write_table
from enose_trainer.errors import EnoseError
from tests.export.damage import mutations, sealed, with_word, wrong_sizes
from tests.export.networks import CLASSIFIERS, SNIFF, random_nose, windows

RAW = windows(6, SNIFF, 20, seed=1)


@pytest.fixture(scope="module")
def table():
    return write_table(quantise_at(random_nose("everything", timing=SNIFF), 8))


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_the_table_alone_rebuilds_the_reference(kind, bits):
    model = quantise_at(random_nose(kind, timing=SNIFF), bits)
    content = write_table(model)
    again = read_table(content)
    assert (write_table(again), table_bytes(again)) == (content, len(content))
    assert (again.labels, again.rate_hz, again.amount_unit) == (model.labels, 10.0, "ppm")
    np.testing.assert_equal(*(astuple(m.run(m.to_integers(RAW))) for m in (again, model)))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: b"", "not an enose model table"),
        (lambda table: b"PK" + table, "not an enose model table"),
        (lambda table: with_word(table, 4, 2), "format 2.*upgrade enose"),
        (lambda table: table[:-1], "damaged"),
        (lambda table: table[:2000] + bytes([table[2000] ^ 1]) + table[2001:], "damaged"),
        (lambda table: sealed(table[:12]), "malformed"),
        (lambda table: sealed(table + b"\0"), "malformed"),
        (lambda table: sealed(table.replace(b'"labels"', b'"lobels"')), "malformed"),
    ],
)
def test_a_bad_table_is_refused_by_name(table, spoil, message):
    with pytest.raises(EnoseError, match=f"^old.bin: .*{message}"):
        read_table(spoil(table), "old.bin")


def test_every_wrong_size_is_refused(table):
    for content in wrong_sizes(table):
        with pytest.raises(EnoseError, match="malformed"):
            read_table(content)


def test_a_hostile_table_is_refused_or_runs_within_range(table):
    refused = 0
    for content in mutations(table, 500):
        try:
            model = read_table(content)
        except EnoseError:
            refused += 1
            continue
        levels = model.frontend.transform(model.to_integers(RAW[:, : len(model.frontend.edges)]))
        assert all(np.abs(values).max() < 2**29 for values in astuple(model.run_levels(levels)))
    assert 250 < refused < 500
