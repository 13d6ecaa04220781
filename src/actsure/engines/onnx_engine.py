"""Running an export's networks with ONNX Runtime, on the CPU. Nothing here needs torch."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from actsure.core.errors import ActsureError, missing_extra
from actsure.core.files import content_hash
from actsure.core.settings.groups import RunSettings
from actsure.engines.base import Arrays, Engine, count_cores

# One product of uint8 with int8 weights, all 127. Without VNNI, x86 clips its partial sums at 16 bits.
INT8_CHECK, INT8_CHECK_SIDE = "int8-check.onnx", 64
# Takes arrays in the order of the graph's inputs.
Graph = Callable[..., Arrays]


def onnxruntime() -> ModuleType:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as it loads; it would otherwise send usage data
    try:
        import onnxruntime
    except ImportError:
        raise missing_extra("An exported model", "export") from None
    return onnxruntime


def session_options() -> Any:
    options = onnxruntime().SessionOptions()
    options.intra_op_num_threads = 1  # an engine has a worker to a core
    options.log_severity_level = 3  # errors
    return options


def load_graph(path: Path, options: Any = None) -> Graph:
    session = onnxruntime().InferenceSession(path, options or session_options(), providers=["CPUExecutionProvider"])
    inputs, outputs = ([each.name for each in side] for side in (session.get_inputs(), session.get_outputs()))
    return lambda *arrays: dict(zip(outputs, session.run(None, dict(zip(inputs, arrays, strict=True))), strict=True))


def graph_file(network: str, precision: str) -> str:
    return f"{network}-{precision}.onnx"


def weights_file(graph: Path) -> Path:
    """Of a network that is too large for one ONNX file."""
    return graph.with_suffix(".data")


class Graphs:
    """The files of an export's networks, by name, with the SHA-256 that each is checked against as it is read."""

    def __init__(self, folder: Path, checksums: Mapping[str, str]) -> None:
        self.folder, self.checksums = folder.absolute(), dict(checksums)

    def check(self, run: RunSettings) -> None:
        """Refuses what an export cannot do, before any work."""
        if run.device not in ("auto", "cpu") or run.cluster or run.precision not in ("auto", "int8", "float32"):
            raise ActsureError(
                f"{self.folder} is an export, which runs on this machine's CPU, in int8 or float32. "
                "Leave out --device, --precision and the setting cluster, or give the model that it was made from."
            )
        if run.precision == "int8" and INT8_CHECK in self.checksums and not self._is_int8_exact:
            raise ActsureError("The device cpu has no native int8. Choose --precision from: auto, float32.")

    def precision(self, network: str, run: RunSettings) -> str:
        has_int8 = graph_file(network, "int8") in self.checksums
        return "int8" if run.precision != "float32" and has_int8 and self._is_int8_exact else "float32"

    def load(self, network: str, run: RunSettings) -> Graph:
        graph = self.path(graph_file(network, self.precision(network, run)))
        if (weights := weights_file(graph).name) in self.checksums:
            self.path(weights)
        return load_graph(graph)

    def engine(self, network: str, run: RunSettings, load: Callable[[], Graph]) -> Engine:
        """For what `load` builds around that network. A graph takes one window at a time."""
        key = self.folder, self.checksums.get(graph_file(network, self.precision(network, run)))
        return Engine(load, count_cores(), batch_size=1).shared(key)

    def path(self, name: str) -> Path:
        path = self.folder / name
        if not path.is_file() or content_hash(path) != self.checksums.get(name):
            raise ActsureError(f"{path} is missing or damaged. Copy the export again, or export the model again.")
        return path

    @cached_property
    def _is_int8_exact(self) -> bool:
        [sums] = load_graph(self.path(INT8_CHECK))(np.full((INT8_CHECK_SIDE,) * 2, 255, np.uint8)).values()
        return bool((sums == 255 * 127 * INT8_CHECK_SIDE).all())
