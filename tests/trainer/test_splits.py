from dataclasses import replace

import pytest

from enose_trainer.errors import EnoseError
from enose_trainer.recipe import Recipe
from enose_trainer.training import prepare
from enose_trainer.training.splits import outer_split
from tests.noses import blobs
from tests.trainer.test_windows import noisy_logs


def split_of(dataset, **fields):
    """The feature table and split of `dataset`, with its samples' fields set from their index."""
    samples = [
        replace(sample, **{name: value(i) for name, value in fields.items()})
        for i, sample in enumerate(dataset.samples)
    ]
    table = prepare(replace(dataset, samples=tuple(samples)), Recipe())
    return table, outer_split(table, 0)


def kept_whole(split, units):
    return all(not set(units[train]) & set(units[test]) for train, test in split.pairs)


def test_a_recording_stays_on_one_side_of_every_split():
    table, split = split_of(noisy_logs(4))
    assert split.unit == "recordings"
    assert kept_whole(split, table.sample)


def test_copies_of_a_row_stay_on_one_side():
    data = blobs(groups=0)
    _, split = split_of(replace(data, samples=data.samples * 2))
    assert split.fold[:90].tolist() == split.fold[90:].tolist()


def test_logs_that_each_hold_every_label_are_held_out_whole():
    table, split = split_of(noisy_logs(6), file=lambda i: f"{i // 4}.csv", line=lambda i: i)
    assert split.unit == "files"
    assert kept_whole(split, table.sample // 4)


def test_parallel_sensors_of_one_exposure_stay_on_one_side():
    table, split = split_of(noisy_logs(8), file=lambda _: "a", exposure=lambda i: i % 4)
    assert split.unit == "recordings"
    assert kept_whole(split, table.sample % 4)


def test_a_lone_exposure_is_cut_at_the_same_times_for_every_sensor():
    _, split = split_of(noisy_logs(3), file=lambda _: "a", exposure=lambda i: i % 2)
    assert split.unit == "stretches of recordings"
    first, *others = split.fold.reshape(3, -1).tolist()
    assert others == [first, first]


def test_samples_without_a_group_are_not_a_second_group():
    assert not split_of(blobs(), group=lambda i: "monday" if i < 40 else None)[1].grouped
    with pytest.raises(EnoseError, match=r"table\.csv:4: has no group"):
        split_of(blobs(), group=lambda i: ("monday", "tuesday", None)[i % 3])
