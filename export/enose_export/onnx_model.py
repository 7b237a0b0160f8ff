"""A whole nose as one ONNX model, from raw readings to the verdict.

The graph takes and gives float32 and works in doubles, because squared distances cancel badly in
single precision.
"""

import json
from importlib.metadata import version
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, ValueInfoProto, helper

from enose_export.onnx_frontend import add_features, add_windows
from enose_export.onnx_graph import Graph
from enose_export.onnx_layers import add_network
from enose_trainer.common.arrays import Bools, Floats
from enose_trainer.features.onset import find_onset
from enose_trainer.nose.model import Nose

OPSET = 13
IR_VERSION = 7
INPUT = "readings"
_BATCH_VALUES = 2**21


def to_onnx(nose: Nose) -> bytes:
    """The content of `model.onnx`, passed by `onnx.checker`.

    Its input is [N, channels] for a table, and [N, time, channels] for recordings at the nose's
    rate, which it cuts and pools as `predict` does.
    """
    graph = Graph()
    windows = add_windows(graph, nose.frontend, INPUT)
    outputs = _add_verdict(graph, nose, windows)
    time = [] if nose.frontend.timing.shape == "table" else ["time"]
    shape: list[str | int] = ["N", *time, len(nose.frontend.channels)]
    inputs = [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, shape)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "enose", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="enose",
        producer_version=version("enose"),
        doc_string=nose.method,
    )
    helper.set_model_props(model, _metadata(nose))
    onnx.checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())


def run_onnx(model: bytes, readings: Floats) -> dict[str, NDArray[Any]]:
    """The outputs of `model` by name, as onnxruntime computes them."""
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    values = session.run(None, {INPUT: readings.astype(np.float32)})
    return dict(zip((output.name for output in session.get_outputs()), values, strict=True))


def onnx_agreement(nose: Nose, model: bytes) -> float:
    """The share of the training examples with the same label, unknown flag and amount from both."""
    frontend, levels = nose.frontend, nose.examples.levels
    values = len(levels) * frontend.timing.readings * len(frontend.channels)
    batches = np.array_split(levels, min(len(levels), 1 + values // _BATCH_VALUES))
    agreed = [_agrees(nose, model, frontend.steady_windows(batch)) for batch in batches]
    return float(np.concatenate(agreed).mean())


def _agrees(nose: Nose, model: bytes, windows: Floats) -> Bools:
    timing = nose.frontend.timing
    readings = windows = windows.astype(np.float32).astype(float)
    if timing.rate_hz is None:
        readings = windows[:, 0]
    elif timing.find_onset:
        # A steady window's onset need not be where it was, so leave room and cut it again.
        baseline, gas = timing.baseline_readings, nose.frontend.relative
        readings = np.pad(windows, ((0, 0), (0, timing.readings), (0, 0)), mode="edge")
        for window, sniff in zip(windows, readings, strict=True):
            onset = find_onset(sniff[:, gas], timing.rate_hz) or baseline
            window[:] = sniff[np.maximum(np.arange(timing.readings) + onset - baseline, 0)]
    expected, found = nose.judge(windows), run_onnx(model, readings)
    same: Bools = found["label"] == _labels(nose)[expected.best]
    same &= found["unknown"] == expected.unknown
    if expected.amount is not None:
        same &= np.abs(found["amount"] - expected.amount) <= 1e-4 * np.abs(expected.amount).max()
    return same


def _add_verdict(graph: Graph, nose: Nose, windows: str) -> list[ValueInfoProto]:
    """Run the network on `windows`, pool each sample's windows, and name the outputs."""
    add, labels = graph.add, _labels(nose)
    buffers = add_network(graph, nose.network, add_features(graph, nose.frontend, windows))
    samples = add("Gather", add("Shape", INPUT), [0])

    def pooled(values: str, *width: int) -> str:
        if nose.frontend.timing.shape != "clips":
            return add("Reshape", values, [-1, *width])
        by_sample = add("Reshape", values, add("Concat", samples, [-1, *width], axis=0))
        return add("ReduceMean", by_sample, axes=[1], keepdims=0)

    distances = buffers["distances"]
    probabilities = pooled(
        buffers.get("probabilities") or add("Softmax", distances, axis=1), len(labels)
    )
    best = add("ArgMax", probabilities, axis=1, keepdims=0)
    add("Gather", labels, best, name="label")
    add("Cast", probabilities, to=TensorProto.FLOAT, name="probabilities")

    far = add("Greater", add("ReduceMin", distances, axes=[1]), float(nose.threshold))
    mostly_far = add("Greater", pooled(add("Cast", far, to=TensorProto.DOUBLE)), 0.5)
    # x - x is NaN for a reading that is missing or infinite, which must not pass for known.
    not_finite = add("IsNaN", pooled(add("ReduceSum", add("Sub", windows, windows), [1, 2])))
    add("Or", mostly_far, not_finite, name="unknown")
    outputs = [
        helper.make_tensor_value_info("label", TensorProto.STRING, ["N"]),
        helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["N", len(labels)]),
        helper.make_tensor_value_info("unknown", TensorProto.BOOL, ["N"]),
    ]
    if "amount" in buffers:
        add("Cast", pooled(buffers["amount"]), to=TensorProto.FLOAT, name="amount")
        outputs.append(helper.make_tensor_value_info("amount", TensorProto.FLOAT, ["N"]))
    return outputs


def _labels(nose: Nose) -> NDArray[np.object_]:
    """A nose without classes has one nameless class."""
    return np.array(nose.labels or ("",), dtype=object)


def _metadata(nose: Nose) -> dict[str, str]:
    channels, timing = nose.frontend.channels, nose.frontend.timing
    facts = {
        "labels": nose.labels,
        "channels": [channel.name for channel in channels],
        "units": [channel.unit for channel in channels],
        "amount_unit": nose.amount_unit,
        "shape": timing.shape,
        "rate_hz": timing.rate_hz,
        "readings": timing.readings,
        "baseline_readings": timing.baseline_readings,
        "find_onset": timing.find_onset,
    }
    return {name: json.dumps(value, ensure_ascii=False) for name, value in facts.items()}
