import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enose_trainer.common.safe_text import (
    checked_name,
    file_stem,
    from_spreadsheet_cell,
    printable,
    spreadsheet_cell,
)
from enose_trainer.errors import EnoseError


@given(st.text("'=+-@ \ta1") | st.text())
def test_a_cell_is_never_a_formula_and_reads_back(text):
    cell = spreadsheet_cell(text)
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert from_spreadsheet_cell(cell) == text


def test_ordinary_text_is_left_alone():
    for text in ("gin", "白酒", "'t Bier", "a=b"):
        assert spreadsheet_cell(text) == printable(text) == checked_name(text, "") == text


@pytest.mark.parametrize(
    ("text", "stem"),
    [("白酒", "白酒"), ("../../a b", "a_b"), ("..", "unnamed"), ("NUL", "NUL_"), ("-rf", "rf")],
)
def test_file_stems(text, stem):
    assert file_stem(text) == stem


@given(st.text(max_size=300))
def test_a_stem_is_one_short_harmless_part_of_a_path(text):
    stem = file_stem(text)
    assert 0 < len(stem.encode("utf-8")) < 200
    assert not set(stem) & set('/\\:*?"<>|. \x00')


@given(st.text())
def test_printable_text_has_no_control_character(text):
    assert all(unicodedata.category(c) != "Cc" for c in printable(text))


def test_names_are_trimmed_composed_and_checked():
    assert checked_name(" cafe\u0301 ", "") == "café"
    with pytest.raises(EnoseError, match="--label: the name 'a\\\\nb' holds a control"):
        checked_name("a\nb", "--label")
