"""Do checkpoints saved from MMAction2's and PyTorchVideo's own models give the same logits here?

Each model gets random weights and batch-norm statistics, is saved as its trainer would save it, and is loaded through
the `weights` setting. With --time, each backbone's inference is timed against MMAction2's instead.

Neither library is a dependency. Install them apart, and without their own dependencies, which would replace torch:

    pip install --no-deps --target /tmp/mma mmaction2==1.2.0 mmengine==0.10.7 mmcv-lite==2.1.0 pytorchvideo==0.1.5 \
        fvcore iopath addict yapf termcolor einops portalocker tabulate yacs
    PYTHONPATH=/tmp/mma python benchmarks/mmaction2_check.py [--time]
"""

import argparse
import importlib.util
import statistics
import sys
import tempfile
import time
from importlib.machinery import ModuleSpec
from pathlib import Path
from unittest.mock import MagicMock

import torch
from torch import nn

from actsure.backbones.build import build_backbone
from actsure.backbones.find import find_backbone
from actsure.core.settings.groups import (
    FeatureSettings,
    RunSettings,
)
from actsure.engines.hardware import choose_hardware

TOLERANCE = 1e-4  # of the logits' standard deviation
MMACTION2_CONFIGS = {
    "i3d": "_base_/models/i3d_r50.py",
    "tsm": "_base_/models/tsm_r50.py",
    "slowfast": "recognition/slowfast/slowfast_r50_8xb8-8x8x1-256e_kinetics400-rgb.py",
    "tpn": "_base_/models/tpn_slowonly_r50.py",
    "resnet3d": "_base_/models/slowonly_r50.py",
    "resnet": "_base_/models/tsn_r50.py",
}
PYTORCHVIDEO_MODELS = {"i3d": "i3d_r50", "slowfast": "slowfast_r50", "resnet3d": "slow_r50"}


class StandIns:
    """Imports a mock for what these models never call, among it a package that MMAction2's wheel lacks."""

    PACKAGES = ("cv2", "torchvision", "matplotlib", "pandas", "decord", "importlib_metadata")
    PARTS = ("mmaction.models.localizers.drn", "mmaction.models.multimodal")

    def find_spec(self, name, path, target=None):
        if name.split(".")[0] in self.PACKAGES or name.startswith(self.PARTS):
            return ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec):
        return MagicMock(__version__="0", __path__=[], __all__=[])

    def exec_module(self, module):
        pass


@torch.no_grad()
def randomise(model):
    """Small last scales keep the activations near one through sixteen blocks."""
    for name, module in model.named_modules():
        if isinstance(module, nn.BatchNorm2d | nn.BatchNorm3d):
            module.weight.uniform_(0.5, 1.5).mul_(0.3 if name.endswith(("conv3.bn", "norm_c")) else 1)
            module.running_var.uniform_(0.5, 1.5)
            module.bias.normal_(std=0.2)
            module.running_mean.normal_(std=0.2)
        elif isinstance(module, nn.Conv2d | nn.Conv3d | nn.Linear):
            nn.init.kaiming_normal_(module.weight)
    return model.eval()


def mmaction2(family, path):
    """Saves a checkpoint at `path`. -> (pixels -> logits, the classifier, the model)"""
    from mmaction.registry import MODELS
    from mmaction.utils import register_all_modules
    from mmengine import Config, MessageHub

    register_all_modules()
    package = Path(importlib.util.find_spec("mmaction").origin).parent
    config = Config.fromfile(package / ".mim/configs" / MMACTION2_CONFIGS[family])
    config.model.backbone.pretrained = None
    model = randomise(MODELS.build(config.model))
    messages = MessageHub.get_current_instance()
    messages.update_scalar("train/loss", 1.0)
    optimiser = torch.optim.SGD(model.parameters())
    extras = {"meta": {"cfg": config.model}, "message_hub": messages.state_dict(), "optimizer": optimiser.state_dict()}
    torch.save({"state_dict": model.state_dict(), **extras}, path)

    def logits(pixels):
        flat = family in ("tsm", "resnet")
        views = pixels.permute(0, 1, 4, 2, 3) if flat else pixels.permute(0, 4, 1, 2, 3)[:, None]
        inputs = model.data_preprocessor({"inputs": list(views), "data_samples": None})["inputs"].flatten(0, 1)
        maps = model.backbone(inputs)
        if family == "tpn":
            maps, _ = model.neck(maps)
        return model.cls_head(maps, num_segs=pixels.shape[1]) if flat else model.cls_head(maps)

    return logits, model.cls_head.fc_cls, model


def pytorchvideo(family, path):
    from pytorchvideo.models import hub

    model = randomise(getattr(hub, PYTORCHVIDEO_MODELS[family])())
    torch.save({"model_state": model.state_dict()}, path)

    def logits(pixels):
        video = (pixels.permute(0, 4, 1, 2, 3) / 255 - 0.45) / 0.225
        # SlowFast takes its pathways apart; these are the slow frames of PyTorchVideo's tutorial.
        slow = torch.linspace(0, video.shape[2] - 1, video.shape[2] // 4).long()
        return model([video[:, :, slow], video] if family == "slowfast" else video)

    return logits, model.blocks[-1].proj, model


def ours(family, path):
    spec = find_backbone(FeatureSettings(backbone=family, weights=str(path)))
    return build_backbone(spec), torch.randint(256, (1, spec.frames, 224, 224, 3), dtype=torch.uint8)


def check(path):
    print("| Library | Backbone | Largest difference | With batch norm folded |\n|---|---|---|---|")
    worst = 0.0
    for library, families in ((mmaction2, MMACTION2_CONFIGS), (pytorchvideo, PYTORCHVIDEO_MODELS)):
        for family in families:
            logits, classifier, _ = library(family, path)
            backbone, pixels = ours(family, path)
            expected = logits(pixels)
            answers = [classifier(form(pixels)["frames"].mean(dim=1)) for form in (backbone, backbone.for_inference())]
            errors = [float((answer - expected).abs().max() / expected.std()) for answer in answers]
            print(f"| {library.__name__} | {family} | {errors[0]:.1e} | {errors[1]:.1e} |", flush=True)
            worst = max(worst, *errors)
    return worst <= TOLERANCE


def milliseconds(run, pixels, repeats):
    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        run(pixels).cpu()  # waits for a GPU
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def compare_times(path, repeats):
    hardware = choose_hardware(RunSettings())
    print(f"Median milliseconds for one clip of 224 pixels on {hardware.device}, {torch.get_num_threads()} threads\n")
    print(f"| Backbone | MMAction2, float32 | actsure, float32 | actsure, {hardware.precision} |\n|---|---|---|---|")
    for family in MMACTION2_CONFIGS:
        logits, _, model = mmaction2(family, path)
        model.to(hardware.device)
        backbone, pixels = ours(family, path)
        pixels = pixels.to(hardware.device)
        row = [milliseconds(logits, pixels, repeats)]
        for dtype in (torch.float32, hardware.dtype):
            fast = backbone.for_inference().to(hardware.device, dtype)
            row.append(milliseconds(lambda x, fast=fast: fast(x)["frames"], pixels, repeats))
        print(f"| {family} | " + " | ".join(f"{value:.0f}" for value in row) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--time", action="store_true", help="time inference instead of comparing logits")
    parser.add_argument("--repeats", type=int, default=5, help="timed runs of each, after one to warm up")
    arguments = parser.parse_args()
    torch.optim.SGD([nn.Parameter()])  # torch's late imports must not meet the stand-ins
    sys.meta_path.insert(0, StandIns())
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        path = Path(folder, "checkpoint.pth")
        if arguments.time:
            compare_times(path, arguments.repeats)
        elif not check(path):
            sys.exit(f"The logits differ by more than {TOLERANCE} of their standard deviation.")


if __name__ == "__main__":
    main()
