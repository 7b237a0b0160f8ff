import pytest

from enose_export.quantiser import quantise
from enose_export.table import table_bytes
from enose_trainer.recipe import Recipe
from enose_trainer.training import fit
from tests.noses import blobs, sniffs


@pytest.mark.parametrize("model", ["bp", "rbf", "pnn"])
@pytest.mark.parametrize("projection", ["lda", "none"])
def test_the_real_table_obeys_max_bytes(model, projection):
    for data, limit in ((blobs(rows=60, sensors=20, noise=0.5), 4500), (sniffs(True), 10_500)):
        nose = fit(data, Recipe(model, projection, max_bytes=limit))
        assert table_bytes(quantise(nose)) <= limit
