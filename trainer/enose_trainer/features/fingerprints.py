"""Recognising samples that a model was trained on, without keeping the samples."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from enose_trainer.common.arrays import Ints
from enose_trainer.data.channels import match_channels
from enose_trainer.data.dataset import Channel, Dataset

# Dropping the last 16 bits of a float keeps 11 digits, and removes the rounding of a unit's factor.
_DROPPED_BITS = 16


def fingerprints(dataset: Dataset, channels: Sequence[Channel]) -> Ints:
    """A 64-bit hash of the readings of each sample in `dataset`.

    Only `channels` count, in their own order and units. So a sample keeps its fingerprint when its
    file gets another name, another label or more columns.
    """
    columns, factors = map(np.asarray, match_channels(dataset, channels))
    hashes = bytearray()
    for sample in dataset.samples:
        bits = (sample.readings[:, columns] * factors + 0.0).view(np.int64)  # + 0.0 removes -0.0.
        rounded = (bits + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS
        hashes += blake2b(rounded.astype("<i8").tobytes(), digest_size=8).digest()
    return np.frombuffer(hashes, "<i8").astype(np.int64)
