"""Drift and the re-zero of a model of clips. A clip is 10 readings."""

import pytest

from tests.device.instrument import clip_nose, install, live, pick
from tests.noses import sniff_nose

SMELL = """
def smell(odour, factor=1, clips=2):
    ohms = SNIFFS["gin"][0] if odour == "air" else SNIFFS[odour][36]
    yield from air(3, [factor * x for x in ohms])
    say("sniff")
    yield from air(10 * clips + 1, [factor * x for x in ohms])
    note(nose.verdict)
"""


def verdicts(folder, day):
    """The label and the drift flag at the end of each `smell`, and all the events."""
    events = live(folder, day, SMELL)
    notes = pick(events, "note", "value")[:-1]
    return [(note["label"], bool(note["drifted"])) for note in notes], events


def test_a_healthy_clip_model_reports_no_drift(tmp_path):
    install(tmp_path, clip_nose())
    day = "for odour in ('air', 'gin', 'rum', 'air'): yield from smell(odour)"
    seen, events = verdicts(tmp_path, day)
    assert seen == [("air", False), ("gin", False), ("rum", False), ("air", False)]
    assert not pick(events, "notice", "notice")


@pytest.mark.parametrize("factor", [0.5, 2])
def test_drifted_clean_air_is_flagged_and_one_step_corrects_it_for_good(tmp_path, factor):
    install(tmp_path, clip_nose())
    day = f"""
        yield from smell("air", {factor})
        say("zero")
        for odour in ("air", "gin", "rum"):
            yield from smell(odour, {factor})
    """
    seen, events = verdicts(tmp_path, day)
    assert seen[0][1]
    assert seen[1:] == [("air", False), ("gin", False), ("rum", False)]
    assert pick(events, "notice", "notice") == ["drifted", "undrifted"]
    assert pick(events, "zeroed", "active") == [True]

    day = f"yield from smell('air', {factor})\nsay('unzero')\nyield from smell('air')"
    assert verdicts(tmp_path, day)[0] == [("air", False)] * 2
    assert verdicts(tmp_path, day)[0][0][1]


def test_clean_air_with_30_percent_less_resistance_is_flagged(tmp_path):
    install(tmp_path, clip_nose())
    assert verdicts(tmp_path, "yield from smell('air', 0.7)")[0][0][1]


def test_drift_that_looks_like_an_odour_is_flagged_when_no_clean_air_comes(tmp_path):
    install(tmp_path, clip_nose())
    day = """
        yield from smell("air")
        yield from smell("gin", clips=8)
        yield from smell("gin", clips=8)
        yield from smell("air", clips=5)
    """
    events = live(tmp_path, day, SMELL + "import enose.drift\nenose.drift.LONGEST_ODOUR_S = 60")
    assert [bool(note["drifted"]) for note in pick(events, "note", "value")[:-1]] == [0, 0, 1, 0]
    assert pick(events, "notice", "notice") == ["drifted", "undrifted"]


def test_a_re_zero_belongs_to_its_model(tmp_path):
    install(tmp_path, clip_nose())
    verdicts(tmp_path, "yield from air(5)\nsay('zero')\nyield from smell('air', 0.5)")
    saved = (tmp_path / "taught-zero.json").read_text(encoding="utf-8")
    for text in (saved.replace('"embedding_id": ', '"embedding_id": 1'), saved[:-9], "[]"):
        (tmp_path / "taught-zero.json").write_text(text, encoding="utf-8")
        assert verdicts(tmp_path, "yield from smell('air')")[0] == [("air", False)]


def test_an_odour_taught_before_or_during_the_drift_is_known_after_the_re_zero(tmp_path):
    install(tmp_path, clip_nose())
    day = """
        yield from smell("air")
        say("teach tea")
        yield from smell("tea")
        yield from smell("air", 3)
        say("teach sloe")
        yield from smell("gin", 3)
        yield from smell("air", 3)
        say("zero")
        for odour in ("air", "tea", "gin"):
            yield from smell(odour, 3)
    """
    extra = SMELL + "import enose.drift\nenose.drift.LONGEST_ODOUR_S = 1"
    events = live(tmp_path, day, extra)
    assert [note["label"] for note in pick(events, "note", "value")[-4:-1]] == [
        "air",
        "tea",
        "sloe",
    ]


def test_an_odour_taught_after_a_re_zero_is_known_after_the_next_models_re_zero(tmp_path):
    zero = "yield from smell('air', 3)\nsay('zero')\nyield from smell('air', 3)\n"
    install(tmp_path, clip_nose())
    verdicts(tmp_path, zero + "say('teach tea')\nyield from smell('tea', 3)")
    install(tmp_path, clip_nose(sensors=("s1", "s2", "s3", "s4", "s5", "s6")))
    assert verdicts(tmp_path, zero + "yield from smell('tea', 3)")[0][-1] == ("tea", False)
    assert verdicts(tmp_path, "yield from smell('tea', 3)")[0] == [("tea", False)]


@pytest.mark.parametrize(
    ("nose", "reason"), [(sniff_nose, "no re-zero"), (lambda: clip_nose("x"), "labelled `air`")]
)
def test_a_re_zero_needs_a_clip_model_that_knows_clean_air(tmp_path, nose, reason):
    install(tmp_path, nose())
    events = live(tmp_path, "yield from air(40)\nsay('zero')\nsay('unzero')")
    assert [reason in text for text in pick(events, "refused", "text")] == [True, True]
