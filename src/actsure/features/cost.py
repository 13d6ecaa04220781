"""What costly backbones will download, and how long they will take here."""

import logging
import math
import time
from collections.abc import Sequence

import torch
from torch import nn

from actsure.backbones import hub
from actsure.backbones.base import families
from actsure.backbones.extractors.plain import BackboneExtractor
from actsure.backbones.spec import BackboneSpec
from actsure.core.text import counted
from actsure.engines.fast_linear import speed_up
from actsure.engines.hardware import Hardware
from actsure.extractors import GIGABYTES
from actsure.extractors.base import Extractor
from actsure.extractors.windows import Excerpts, Plan, Sliding

_OVERHEAD = 1.6  # a window's whole time, over that of its linear layers
_CLOSE_VIEWS = 0.5  # the share of windows that usually have one

log = logging.getLogger(__name__)


def announce_cost(extractors: Sequence[Extractor], videos: int, plan: Plan) -> None:
    backbones = [each for each in extractors if isinstance(each, BackboneExtractor) and each.spec.family in GIGABYTES]
    if missing := [each.spec for each in backbones if not (each.weights or hub.has_weights(each.spec))]:
        log.info("This downloads %s, once.", " and ".join(map(_download, missing)))
    seconds = _OVERHEAD * sum(
        operations(each.spec) * (1 + _CLOSE_VIEWS * (each.zoom > 1)) / _operations_per_second(each.hardware)
        for each in backbones
    )
    names = ", ".join(each.spec.family for each in backbones)
    if isinstance(plan, Excerpts):
        total = f"{_duration(videos * plan.count * seconds)} for the excerpts that timelines are learnt from"
    elif isinstance(plan, Sliding):
        total = f"{_duration(60 * seconds / plan.stride_seconds)} for each minute of video"
    else:
        total = f"{_duration(videos * seconds)} for {counted(videos, 'video')} of up to {plan.window_seconds:g} s"
    log.info("Reading with %s takes roughly %s on this machine.", names, total)


def operations(spec: BackboneSpec) -> float:
    """Multiplications and additions in a Transformer's layers, for one view of a window."""
    sizes = spec.config.get("vision_config", spec.config)
    width, patches = sizes["hidden_size"], (spec.crop_size // sizes["patch_size"]) ** 2
    tokens = patches * spec.frames // sizes.get("tubelet_size", 1)
    attended = tokens if "tubelet_size" in sizes else patches
    return float(sizes["num_hidden_layers"] * tokens * (24 * width**2 + 4 * attended * width))


def _download(spec: BackboneSpec) -> str:
    is_pinned = spec.source == families()[spec.family].source
    return spec.source + f" ({GIGABYTES[spec.family]} GB)" * is_pinned


def _duration(seconds: float) -> str:
    unit, name = next(
        each for each in ((3600, "hours"), (60, "minutes"), (1, "s")) if seconds >= 2 * each[0] or each[0] == 1
    )
    return f"{math.ceil(seconds / unit)} {name}"


@torch.inference_mode()
def _operations_per_second(hardware: Hardware, width: int = 1024) -> float:
    """The best of a few runs of one linear layer."""
    rows = 512 if hardware.device.type == "cpu" else 16_384
    with hardware.in_use(), torch.random.fork_rng([]):
        layer = nn.Sequential(nn.Linear(width, 4 * width)).to(hardware.device, hardware.dtype)
        speed_up(layer, hardware)
        x, times = torch.rand(rows, width).to(hardware.device, hardware.dtype), []
        for _ in range(5):
            start = time.perf_counter()
            layer(x)[0, 0].item()  # waits for a GPU
            times.append(time.perf_counter() - start)
    return 8 * rows * width**2 / min(times)
