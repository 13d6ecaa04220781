"""Each extractor's networks as ONNX graphs, checked against torch."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from actsure.backbones.build import build_backbone
from actsure.backbones.clip_layers import load_part
from actsure.backbones.extractors.exported_names import MATCHER, NAMES
from actsure.backbones.extractors.names import as_words, kinetics_names
from actsure.backbones.extractors.plain import BackboneExtractor
from actsure.backbones.extractors.xclip import XClipExtractor
from actsure.backbones.resnet18 import EarlyStages
from actsure.backbones.spec import BackboneSpec
from actsure.backbones.xclip_text import NameMatcher, embed_names
from actsure.core.errors import ActsureError
from actsure.core.files import scratch_in
from actsure.engines.onnx_engine import INT8_CHECK, graph_file, load_graph, onnxruntime, session_options, weights_file
from actsure.extractors.base import Extractor
from actsure.model.export.int8 import OPSET, int8_check, round_to_int8
from actsure.streams.extractors import ImageStream

_TOLERANCE = 1e-3  # of a float32 graph's error, as a share of the output's length
_MOST_BYTES = 1.5 * 2**30  # of weights inside an ONNX file, which holds 2 GiB in all

log = logging.getLogger(__name__)


def write_networks(extractors: Sequence[Extractor], labels: tuple[str, ...], folder: Path) -> None:
    """`labels` are the names that the model scores, beside those of Kinetics."""
    folder.mkdir()
    for extractor in extractors:
        if isinstance(extractor, BackboneExtractor):
            spec = extractor.spec
            window = _noise(spec.frames, spec.crop_size, spec.crop_size)
            write_graphs(folder, spec.family, build_backbone(spec).for_inference(), {"pixels": window}, int8=True)
            if isinstance(extractor, XClipExtractor):
                _write_names(folder, spec, labels)
        elif isinstance(extractor, ImageStream):
            pictures = {"pixels": _noise(2, 48, 64)}
            write_graphs(folder, extractor.network, EarlyStages(), pictures, free={"pixels": [1, 2, 3]})


def _write_names(folder: Path, spec: BackboneSpec, labels: tuple[str, ...]) -> None:
    words = [*map(as_words, (*kinetics_names(), *labels))]
    embeddings = embed_names(spec, words, torch.device("cpu")).clone()
    np.savez(folder / NAMES, words=words, embeddings=embeddings.numpy())
    vision = spec.config["vision_config"]
    shape = 1, (vision["image_size"] // vision["patch_size"]) ** 2, embeddings.shape[1]
    patches = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    inputs = {"names": embeddings[:3], "embeddings": embeddings[3:4], "patches": patches}
    write_graphs(folder, MATCHER, load_part(NameMatcher, spec), inputs, free={"names": [0]}, int8=True)


@torch.no_grad()
def write_graphs(
    folder: Path,
    name: str,
    network: nn.Module,
    inputs: Mapping[str, Tensor],
    *,
    free: Mapping[str, Sequence[int]] | None = None,
    int8: bool = False,
) -> None:
    """`inputs` are an example, whose sizes the graph keeps but for the `free` axes. A lone output is `logits`."""
    log.info("Converting %s.", name)
    expected = network(*inputs.values())
    expected = expected if isinstance(expected, dict) else {"logits": expected}
    is_large = sum(x.nbytes for x in network.state_dict().values()) > _MOST_BYTES
    with scratch_in(folder) as scratch:  # torch writes a file for each weight of a large network
        scratch.mkdir()
        with warnings.catch_warnings(action="ignore"):  # of sizes that become constants, as they are meant to
            torch.onnx.export(
                *(network, tuple(inputs.values()), str(traced := scratch / "traced.onnx")),
                dynamo=False,
                opset_version=OPSET,
                do_constant_folding=False,  # keeps the weights' names
                input_names=[*inputs],
                output_names=[*expected],
                dynamic_axes=free,
            )
        _write_simplified(traced, exact := folder / graph_file(name, "float32"), is_large=is_large)
        found = load_graph(exact)(*(x.numpy() for x in inputs.values()))
        for output, x in expected.items():
            if not np.linalg.norm(found[output] - x.numpy()) <= _TOLERANCE * x.norm().item():
                raise ActsureError(
                    f"{name} does not give torch's answers in ONNX. Install the versions of torch, transformers "
                    "and onnxruntime in constraints.txt."
                )
        if int8:
            linears = (item for item in network.named_modules() if isinstance(item[1], nn.Linear))
            rounded = {f"{key}.weight" for key, layer in linears if not getattr(layer, "needs_float", False)}
            onnx.save(round_to_int8(onnx.load(traced), rounded), traced, save_as_external_data=is_large)
            _write_simplified(traced, folder / graph_file(name, "int8"), is_large=is_large)
            onnx.save(int8_check(), folder / INT8_CHECK)


def _write_simplified(traced: Path, target: Path, *, is_large: bool) -> None:
    """With its constants folded, so that it loads quickly. Only the higher levels depend on the processor."""
    options = session_options()
    options.graph_optimization_level = onnxruntime().GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    options.add_session_config_entry("session.disable_prepacking", "1")
    if is_large:
        entry = "session.optimized_model_external_initializers_file_name"
        options.add_session_config_entry(entry, weights_file(target).name)
    load_graph(traced, options)


def _noise(frames: int, height: int, width: int) -> Tensor:
    shape = 1, frames, height, width, 3
    return torch.randint(256, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
