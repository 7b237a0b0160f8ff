"""Each of the trainer's layers as standard ONNX operators on doubles [windows, width]."""

from itertools import accumulate, pairwise
from typing import assert_never

import numpy as np

from enose_export.onnx_graph import Graph
from enose_trainer.nose.layers import (
    EXPM1_LIMIT,
    Activation,
    ClassMin,
    ClassSum,
    Dense,
    Distance,
    Function,
    Layer,
    Network,
    Select,
    Softmax,
    UnitLength,
)


def add_network(graph: Graph, network: Network, features: str) -> dict[str, str]:
    """Add every layer, and return the tensors of the outputs that `Network.run` gives."""
    buffers = [features]
    for layer in network.layers:
        buffers.append(_add_layer(graph, layer, buffers))
    found: dict[str, str] = {name: buffers[number] for name, number in network.outputs.items()}
    if network.amounts:
        found["amounts"] = graph.add("Concat", *(buffers[n] for n in network.amounts), axis=1)
    return found


def _add_layer(graph: Graph, layer: Layer, buffers: list[str]) -> str:
    add = graph.add
    x = buffers[layer.source]
    match layer:
        case Dense():
            return add("Add", add("MatMul", x, layer.weights.T), layer.bias)
        case Distance():
            return add(
                "Add", add("Mul", _squared_distances(graph, layer, x), layer.gain), layer.offset
            )
        case Activation():
            return add("Mul", _activate(graph, layer.function, x), float(layer.gain))
        case ClassSum():
            return _reduce_runs(graph, "ReduceLogSumExp", add("Neg", x), layer.counts)
        case ClassMin():
            return _reduce_runs(graph, "ReduceMin", x, layer.counts)
        case Softmax():
            return add("Softmax", add("Mul", x, float(layer.inverse_temperature)), axis=1)
        case UnitLength():
            length = add("Sqrt", add("ReduceSumSquare", x, axes=[1]))
            return add("Div", x, add("Max", length, 1e-12))
        case Select():
            return add("GatherElements", x, add("ArgMax", buffers[layer.by], axis=1), axis=1)
    assert_never(layer)


def _squared_distances(graph: Graph, layer: Distance, x: str) -> str:
    """The square is expanded into products, so no [windows, centres, inputs] tensor is made."""
    add = graph.add
    if layer.weights is None:
        pull = layer.centres
        squares = add("ReduceSumSquare", x, axes=[1])
    else:
        pull = layer.weights * layer.centres
        squares = add("MatMul", add("Mul", x, x), layer.weights.T)
    crossed = add("Add", add("MatMul", x, -2 * pull.T), (pull * layer.centres).sum(axis=1))
    return add("Max", add("Add", squares, crossed), 0.0)


def _activate(graph: Graph, function: Function, x: str) -> str:
    add = graph.add
    match function:
        case "logistic":
            return add("Sigmoid", x)
        case "tanh":
            return add("Tanh", x)
        case "relu":
            return add("Max", x, 0.0)
        case "ramp":
            return add("Clip", x, 0.0, 1.0)
        case "step":
            return add("Where", add("Less", x, 0.0), -1.0, 1.0)
        case "gaussian":
            return add("Exp", add("Neg", add("Max", x, 0.0)))
        case "expm1":
            return add("Sub", add("Exp", add("Clip", x, 0.0, EXPM1_LIMIT)), 1.0)
    assert_never(function)


def _reduce_runs(graph: Graph, operator: str, x: str, counts: tuple[int, ...]) -> str:
    runs = [
        graph.add(operator, graph.add("Gather", x, np.arange(start, stop), axis=1), axes=[1])
        for start, stop in pairwise((0, *accumulate(counts)))
    ]
    return graph.add("Concat", *runs, axis=1)
