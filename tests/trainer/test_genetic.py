from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enose_trainer.errors import EnoseError
from enose_trainer.genetic import (
    SIMPLE,
    Binary,
    Real,
    Search,
    Subset,
    evolve,
    number_coding,
    operators,
    strategies,
)

LOW, HIGH = np.array([-1.0]), np.array([2.0])
WORTH = np.random.default_rng(0).normal(size=20)
STRATEGIES = ("adaptive", "hybrid", "niching", "immune", "single_parent")


def wave(x):
    return float(x[0] * np.sin(10 * np.pi * x[0]) + 2)


def worth(bits):
    return float(bits @ WORTH)


def recorded(fitness):
    calls = []
    return calls, lambda solution: calls.append(tuple(solution)) or fitness(solution)


@pytest.mark.parametrize(
    ("coding", "search"),
    [("binary", SIMPLE), ("gray", Search()), ("real", Search(hybrid=True, generations=40))],
)
def test_the_22_bit_example_reaches_its_maximum(coding, search):
    found = evolve(wave, number_coding(coding, LOW, HIGH, bits=22), search)
    assert found.fitness >= 3.85027
    assert found.best[0] == pytest.approx(1.850547, abs=1e-4)


def test_binary_and_gray_codes_decode_as_defined():
    binary, gray = (Binary(np.zeros(1), np.array([31.0]), 5, gray) for gray in (False, True))
    for number in range(32):
        plain, reflected = (np.array([*f"{n:05b}"], float) for n in (number, number ^ number >> 1))
        assert binary.decode(plain) == gray.decode(reflected) == pytest.approx(number)


@pytest.mark.parametrize(
    ("selection", "crossover"), list(product(operators.SELECTIONS, operators.CROSSOVERS))
)
def test_each_pair_of_operators_solves_a_separable_problem(selection, crossover):
    found = evolve(worth, Subset(20), Search(selection=selection, crossover=crossover, patience=40))
    assert found.best.tolist() == (WORTH > 0).tolist()


@pytest.mark.parametrize(
    "change", [*({name: True} for name in STRATEGIES), {"mutation": "inversion"}], ids=str
)
def test_each_strategy_finds_the_best_subset_by_a_path_of_its_own(change):
    plain, varied = recorded(worth), recorded(worth)
    evolve(plain[1], Subset(20, 5), Search(generations=3))
    found = evolve(varied[1], Subset(20, 5), Search(patience=30, **change))
    assert found.fitness == pytest.approx(np.sort(WORTH)[-5:].sum())
    assert varied[0][: len(plain[0])] != plain[0]


@settings(max_examples=60)
@given(
    st.sampled_from([Subset(1), Subset(9), Subset(9, 3), Binary(LOW, HIGH, 6), Real(LOW, HIGH)]),
    st.builds(
        Search,
        population=st.integers(2, 9),
        generations=st.integers(1, 6),
        selection=st.sampled_from(list(operators.SELECTIONS)),
        crossover=st.sampled_from(list(operators.CROSSOVERS)),
        mutation=st.sampled_from(list(operators.MUTATIONS)),
        budget=st.none() | st.integers(1, 30),
        **dict.fromkeys(STRATEGIES, st.booleans()),
    ),
    st.integers(0, 9),
)
def test_any_combination_keeps_the_best_and_scores_each_chromosome_once(coding, search, seed):
    def fitness(solution):
        return float(np.cos(solution @ WORTH[: len(solution)]))

    calls, counted = recorded(fitness)
    found = evolve(counted, coding, search, seed)
    assert len(calls) == len(set(calls)) == found.evaluations <= (search.budget or np.inf)
    assert all(earlier <= later for earlier, later in pairwise(found.history))
    assert fitness(found.best) == found.fitness == max(fitness(np.array(c)) for c in calls)
    if coding == Subset(9, 3):
        assert {sum(call) for call in calls} == {3}


def test_a_seed_gives_the_same_result_with_any_number_of_workers():
    search = Search(population=8, generations=4, hybrid=True, adaptive=True, budget=45)
    weights = WORTH.copy()
    alone, shared, other_seed = (
        evolve(lambda bits: float(bits @ weights), Subset(20), replace(search, workers=n), seed)
        for n, seed in ((1, 3), (2, 3), (1, 4))
    )
    assert (alone.history, alone.evaluations) == (shared.history, shared.evaluations)
    assert alone.solutions.tolist() == shared.solutions.tolist() != other_seed.solutions.tolist()


def test_selection_chances_match_their_closed_forms():
    fitness = np.array([3.0, 1.0, 2.0, 2.0])
    assert operators.roulette(fitness) == pytest.approx([0.5, 0, 0.25, 0.25])
    assert operators.roulette(np.full(4, -2.0)) == pytest.approx([0.25] * 4)
    assert operators.rank(fitness) == pytest.approx([0.4, 0.1, 0.25, 0.25])
    winners = [max(draw, key=fitness.__getitem__) for draw in product(range(4), repeat=3)]
    assert operators.tournament(fitness) == pytest.approx(np.bincount(winners) / 64)


def test_single_point_crossover_cuts_once_and_inside():
    exchanged = operators.single_point(200, 6, np.random.default_rng(0))
    assert {tuple(row) for row in exchanged} == {tuple(np.arange(6) >= k) for k in range(1, 6)}


def test_inversion_reverses_one_stretch():
    genes = np.tile(np.arange(8.0), (50, 1))
    mutated = operators.inversion(genes, genes == 3, Subset(8), np.random.default_rng(0))
    for row in mutated:
        moved = np.flatnonzero(row != genes[0])
        stretch = slice(min([3, *moved]), max([3, *moved]) + 1)
        assert row[stretch].tolist() == genes[0, stretch][::-1].tolist()
    assert len(np.unique(mutated, axis=0)) == 8


def test_a_single_parent_keeps_its_count_of_ones():
    calls, counted = recorded(worth)
    start = [np.roll(np.arange(20) < 7, shift).astype(float) for shift in range(4)]
    evolve(counted, Subset(20), Search(population=4, single_parent=True), start=start)
    assert len(calls) > 50
    assert {sum(call) for call in calls} == {7}


def test_adaptive_rates_spare_the_fit_and_rise_as_the_population_becomes_alike():
    varied, alike = np.array([0.0, 4.0, 6.0, 10.0]), np.array([6.0, 8.0, 8.0, 10.0])
    assert operators.adaptive_share(varied, varied) == pytest.approx([1, 1, 0.8, 0.1])
    assert operators.adaptive_share(np.array([9.0]), varied) == pytest.approx(0.2)
    assert operators.adaptive_share(np.array([9.0]), alike) == pytest.approx(0.5)
    assert operators.adaptive_share(np.ones(3), np.ones(3)).tolist() == [1, 1, 1]


@pytest.mark.parametrize("strategy", ["niching", "immune"])
def test_niching_and_immunity_hold_on_to_a_lower_peak(strategy):
    def two_peaks(x):
        return float(max(1 - abs(x[0] + 0.5), 0.98 - abs(x[0] - 1.5)))

    def on_lower_peak(search):
        runs = [evolve(two_peaks, Real(LOW, HIGH), search, seed) for seed in range(3)]
        return np.mean([np.abs(run.solutions - 1.5) < 0.1 for run in runs])

    plain = Search(generations=40, mutation_rate=0.2)
    assert on_lower_peak(plain) < 0.05 < 0.15 < on_lower_peak(replace(plain, **{strategy: True}))


def test_immune_memory_holds_the_best_that_are_unlike():
    population = np.array([0.0, 0.01, 0.5, 0.51, *[0.9] * 6])[:, None]
    fitness = np.array([8.0, 9.0, 7.0, 6.0, *[1.0] * 6])
    assert strategies.memory_cells(population, fitness, radius=0.1).tolist() == [1, 2]


def test_patience_ends_a_search_that_gains_nothing():
    assert len(evolve(lambda bits: 1.0, Subset(20), Search(patience=3)).history) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"population": 1}, "'population'.* 2, not 1"),
        ({"selection": "lottery"}, "'roulette'.*not 'lottery'"),
        ({"mutation_rate": 1.5}, "'mutation_rate'.* 1, not 1.5"),
        ({"elite": 40}, "no room"),
        ({"populaton": 9}, "'populaton'; did you mean 'population'"),
    ],
)
def test_a_bad_setting_is_named(change, message):
    with pytest.raises(EnoseError, match=message):
        Search().changed(change)


def test_a_fitness_must_be_finite():
    with pytest.raises(EnoseError, match="nan"):
        evolve(lambda bits: np.nan, Subset(4), Search())
