"""Building an ONNX graph one operator at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

Operand: TypeAlias = str | float | Sequence[int] | NDArray[Any]
"""The name of a tensor, or a constant. Python floats become doubles, and ints int64."""


@dataclass(frozen=True)
class Graph:
    """The nodes and constants added so far."""

    nodes: list[NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)

    def add(self, operator: str, *operands: Operand, name: str = "", **attributes: Any) -> str:
        """Add a node and return the name of its result, which is `name` if given."""
        name = name or f"{operator}_{len(self.nodes)}"
        inputs = [self._tensor(operand) for operand in operands]
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def length(self, tensor: str, axis: int) -> str:
        """The size of one axis, as a scalar."""
        return self.add("Gather", self.add("Shape", tensor), axis)

    def _tensor(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(operand), name))
        return name
