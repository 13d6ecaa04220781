"""A graph's linear layers in int8, rounded as `Int8Linear` rounds them, so that the two engines answer alike.

ONNX Runtime's own dynamic quantisation has one scale for all tokens, and four times the error.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from actsure.engines.onnx_engine import INT8_CHECK_SIDE

OPSET = 18
_OPSETS = [helper.make_opsetid("", OPSET), helper.make_opsetid("com.microsoft", 1)]


def round_to_int8(model: ModelProto, rounded: Collection[str]) -> ModelProto:
    """Rewrites a graph that torch traced with no folding. `rounded` names the weights, (outputs, inputs)."""
    graph, rewritten = model.graph, _Nodes()
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    makers = {node.output[0]: node for node in graph.node}

    def weight_of(node: NodeProto | None) -> str | None:
        """Of a product with no bias, which torch writes as MatMul(x, Transpose(weight))."""
        turned = makers.get(node.input[1]) if node and node.op_type == "MatMul" else None
        return turned.input[0] if turned and turned.op_type == "Transpose" and turned.input[0] in rounded else None

    def replace(x: str, weight: str, bias: str | None, output: str) -> None:
        levels = numpy_helper.to_array(tensors[weight])
        rewritten.linear(x, levels, numpy_helper.to_array(tensors[bias]) if bias else np.zeros(len(levels)), output)

    # A layer is Gemm(x, weight, bias) on a matrix, and Add(bias, product) on more axes.
    adds = (node for node in graph.node if node.op_type == "Add" and node.input[0] in tensors)
    biased = {node.input[1]: node for node in adds if weight_of(makers.get(node.input[1]))}
    for node in graph.node:
        if node.op_type == "Gemm" and node.input[1] in rounded and node.input[2] in tensors:
            replace(node.input[0], node.input[1], node.input[2], node.output[0])
        elif weight := weight_of(node):
            add = biased.get(node.output[0])
            replace(node.input[0], weight, add.input[0] if add else None, (add or node).output[0])
        elif not (node.op_type == "Add" and node.input[1] in biased):
            rewritten.nodes.append(node)

    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(rewritten.nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    constants = [tensor for tensor in (*graph.initializer, *rewritten.constants) if tensor.name in needed]
    whole = helper.make_graph(kept[::-1], graph.name, graph.input, graph.output, constants)
    return helper.make_model(whole, opset_imports=_OPSETS, ir_version=model.ir_version)


def int8_check() -> ModelProto:
    """The layers' own product, with the largest weights."""
    nodes, shape = _Nodes(), (INT8_CHECK_SIDE,) * 2
    one = np.ones((), np.float32)
    sums = nodes.add("MatMulIntegerToFloat", "levels", np.full(shape, 127, np.int8), one, one, domain="com.microsoft")
    inputs = [helper.make_tensor_value_info("levels", TensorProto.UINT8, shape)]
    outputs = [helper.make_tensor_value_info(sums, TensorProto.FLOAT, shape)]
    graph = helper.make_graph(nodes.nodes, "check", inputs, outputs, nodes.constants)
    return helper.make_model(graph, opset_imports=_OPSETS, ir_version=8)


class _Nodes:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray, output: str = "", **attributes: Any) -> str:
        """Gives the name of its output."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [output or f"int8/{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def linear(self, x: str, weight: np.ndarray, bias: np.ndarray, output: str) -> None:
        add, last = self.add, np.array([-1], np.int64)
        scales = np.abs(weight).max(axis=1).clip(min=1e-12) / 127
        levels = (weight / scales[:, None]).round()
        sums_and_bias = np.stack([scales * levels.sum(axis=1), bias]).astype(np.float32)

        rows = add("Flatten", x, axis=-1)  # (tokens, inputs)
        lowest = add("ReduceMin", rows, last)  # (tokens, 1)
        extent = add("Max", add("Sub", add("ReduceMax", rows, last), lowest), np.array(1e-6, np.float32))
        step = add("Div", extent, np.array(255, np.float32))
        rounded = add("QuantizeLinear", add("Sub", rows, lowest), add("Squeeze", step, last), axis=0)
        product = add("MatMulIntegerToFloat", rounded, levels.T.astype(np.int8), step, scales, domain="com.microsoft")
        lowest_and_one = add("Pad", lowest, np.array([0, 0, 0, 1], np.int64), np.ones((), np.float32))
        shape = add("Concat", add("Shape", x, end=-1), np.array([len(weight)], np.int64), axis=0)
        add("Reshape", add("Gemm", lowest_and_one, sums_and_bias, product), shape, output=output)

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"int8/constant{len(self.constants)}"))
        return self.constants[-1].name
