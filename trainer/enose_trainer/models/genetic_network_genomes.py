"""What a genetic network's chromosome can stand for: weights, a learning rule, or a structure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from enose_trainer.common.arrays import Floats
from enose_trainer.genetic import Coding, Subset, number_coding
from enose_trainer.models.bp import narrowed
from enose_trainer.models.descent import Descent
from enose_trainer.models.perceptron import Perceptron, Unit

WEIGHT_RANGE = 2.0
"""The limit of an evolved weight, before division by the square root of its unit's inputs."""
UNITS: tuple[Unit, ...] = ("tanh", "logistic", "relu")
MOST_LAYERS = 3
SYMBOLS = 8


@dataclass(frozen=True, eq=False)
class Plan:
    """A network and how to train it.

    `mask` is 1 for each weight that exists. Without starting `weights`, they are drawn at random.
    """

    network: Perceptron
    descent: Descent
    max_bytes: int | None = None
    mask: Floats | None = None
    weights: Floats | None = None

    @property
    def connections(self) -> int:
        """The number of weights, not counting the biases."""
        present = np.ones(self.network.size) if self.mask is None else self.mask
        return sum(int(matrix.sum()) for matrix, _ in self.network.split(present))

    def masked(self, matrices: list[Floats]) -> "Plan":
        """This plan with only the connections that are 1 in each layer's matrix."""
        mask = np.ones(self.network.size)
        for (view, _), matrix in zip(self.network.split(mask), matrices, strict=True):
            view[:] = matrix
        return replace(self, mask=mask)


@dataclass(frozen=True, eq=False)
class Genome:
    """A coding, the plan that a decoded chromosome stands for, and chromosomes to start with."""

    coding: Coding
    express: Callable[[Floats], Plan]
    start: tuple[Floats, ...] = ()


def weights(plan: Plan, coding: str) -> Genome:
    """Every weight and bias."""
    limit = np.ones(plan.network.size)
    for matrix, _ in plan.network.split(limit):
        matrix *= WEIGHT_RANGE / np.sqrt(len(matrix))
    return Genome(number_coding(coding, -limit, limit, 8), lambda w: replace(plan, weights=w))


def rule(plan: Plan, coding: str) -> Genome:
    """The log of the learning rate, the momentum, and the log of a factor on the weight decay."""

    def express(genes: Floats) -> Plan:
        log_rate, momentum, log_decay = genes.tolist()
        return replace(
            plan,
            network=replace(plan.network, decay=plan.network.decay * 10**log_decay),
            descent=replace(plan.descent, rate=10**log_rate, momentum=momentum),
        )

    low, high = np.array([[-3, -0.5], [0, 0.95], [-1, 1]]).T
    return Genome(number_coding(coding, low, high, 8), express)


def connections(plan: Plan, coding: str) -> Genome:
    """Direct coding with a bit per connection."""
    size = plan.network.size
    places = [matrix.astype(int) for matrix, _ in plan.network.split(np.arange(float(size)))]
    genes = np.concatenate([matrix.ravel() for matrix in places])

    def express(bits: Floats) -> Plan:
        mask = np.ones(size)
        mask[genes] = bits
        return replace(plan, mask=mask)

    return Genome(Subset(len(genes)), express, (np.ones(len(genes)),))


def neurons(plan: Plan, coding: str) -> Genome:
    """Direct coding with a bit per input and hidden neuron."""
    *widths, outputs = plan.network.widths

    def express(bits: Floats) -> Plan:
        layers = np.split(np.append(bits, np.ones(outputs)), np.cumsum(widths))
        return plan.masked([np.outer(*layers[k : k + 2]) for k in range(len(widths))])

    return Genome(Subset(sum(widths)), express, (np.ones(sum(widths)),))


def parametric(plan: Plan, coding: str) -> Genome:
    """The number of hidden layers, the activation, and each width up to the plan's widest."""
    inputs, *hidden, outputs = plan.network.widths
    choices = np.array([MOST_LAYERS + 1, len(UNITS), *[max(hidden, default=1)] * MOST_LAYERS])

    def express(genes: Floats) -> Plan:
        depth, unit, *widths = np.minimum(genes * choices, choices - 1).astype(int).tolist()
        wanted = [width + 1 for width in widths[:depth]]
        shape = (inputs, *narrowed(wanted, inputs, outputs, plan.max_bytes), outputs)
        return replace(plan, network=replace(plan.network, widths=shape, activation=UNITS[unit]))

    return Genome(number_coding(coding, np.zeros(len(choices)), np.ones(len(choices)), 6), express)


def growth(plan: Plan, coding: str) -> Genome:
    """Rules that grow the matrix of connections between all the neurons; see `grow`."""
    widths = plan.network.widths
    layers = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])

    def express(genes: Floats) -> Plan:
        rules = genes.round().astype(int).reshape(SYMBOLS, 2, 2)
        matrix = grow(rules, sum(widths))
        return plan.masked([matrix[np.ix_(*layers[k : k + 2])] for k in range(len(widths) - 1)])

    symbols = np.full(4 * SYMBOLS, SYMBOLS - 1.0)
    return Genome(number_coding(coding, 0 * symbols, symbols, 3), express)


def grow(rules: Floats, size: int) -> Floats:
    """Kitano's graph grammar: a matrix of zeros and ones with at least `size` rows.

    From the single symbol 0, each step rewrites every symbol `s` as the 2×2 block `rules[s]`. In
    the end an odd symbol is a connection.
    """
    matrix = np.zeros((1, 1), dtype=np.uint8)
    while len(matrix) < size:
        blocks = rules.astype(np.uint8)[matrix]
        matrix = blocks.transpose(0, 2, 1, 3).reshape(2 * len(matrix), -1)
    return (matrix % 2).astype(float)


GENOMES: Mapping[str, Callable[[Plan, str], Genome]] = {
    genome.__name__: genome for genome in (weights, rule, connections, neurons, parametric, growth)
}
