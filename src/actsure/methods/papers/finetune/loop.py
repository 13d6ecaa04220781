"""The loop over epochs and steps."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from actsure.backbones.base import Backbone, residual_names
from actsure.backbones.spec import BackboneSpec
from actsure.core.errors import ActsureError
from actsure.core.progress import track
from actsure.core.recording import Recording
from actsure.core.settings.networks import NeuralOptions
from actsure.engines.hardware import choose_hardware, training_device
from actsure.methods.optimising import check_finite, follow_schedule, make_optimiser, memory_reported, seeded
from actsure.methods.papers.finetune.checkpoint import Checkpoint, capture, restore, run_key
from actsure.methods.papers.finetune.clips import Clips
from actsure.methods.papers.finetune.learner import Learner
from actsure.methods.papers.finetune.processes import join
from actsure.methods.papers.network import Network

if TYPE_CHECKING:
    from accelerate import Accelerator

log = logging.getLogger(__name__)


def check_finetune(spec: BackboneSpec, settings: NeuralOptions) -> None:
    """Refuse what cannot work, before any video is read."""
    if not settings.crop_scales or not all(0 < scale <= 1 for scale in settings.crop_scales):
        raise ActsureError(
            f"The setting crop_scales cannot be {list(settings.crop_scales)}. "
            "Give shares of the short side, above 0 and at most 1, such as 1,0.8."
        )
    if spec.family == "xclip" and settings.train_crop_size not in (None, spec.crop_size):
        raise ActsureError(f"This X-CLIP takes only crops of {spec.crop_size} pixels. Leave train_crop_size out.")
    if settings.freeze_stages and spec.family not in residual_names():
        raise ActsureError(
            f"The backbone {spec.family} has no stages. Leave freeze_stages out, "
            f"or choose --backbone from: {', '.join(residual_names())}."
        )
    if spec.weights == "random" and (settings.freeze_stages or settings.freeze_norms):
        raise ActsureError("Random weights have nothing worth keeping. Leave out freeze_stages and freeze_norms.")


def finetune(
    videos: Sequence[Recording],
    targets: np.ndarray,
    backbone: Backbone,
    network: Network,
    spec: BackboneSpec,
    settings: NeuralOptions,
) -> Path:
    """Train `backbone` and `network` in place, and leave them on the CPU in eval mode.

    `targets` is bool (videos, classes). Returns the checkpoint's path, to delete once the model is safe;
    there is no such file if the cache cannot be written.
    """
    from accelerate.utils import gather_object

    check_finetune(spec, settings)
    device, dtype = _hardware(network, settings)
    accelerator, device = join(device)
    key = run_key(videos, targets, spec, settings, accelerator.num_processes)
    if set(gather_object([key])) != {key}:
        raise ActsureError("The processes differ in their videos or settings. Give each the same data and command.")
    checkpoint = Checkpoint(settings.cache, key)
    try:
        with seeded(settings.seed), memory_reported("Lower batch_size, frames, train_crop_size or ced_width."):
            learner = Learner(backbone, network, targets.shape[1], spec, settings, dtype)
            clips = Clips(videos, spec, settings, accelerator.process_index, accelerator.num_processes)
            _train(learner.to(device).train(), clips, torch.from_numpy(targets), checkpoint, accelerator)
    except ActsureError as error:
        if not checkpoint.epochs:
            raise
        stays = f"The last good checkpoint, of epoch {checkpoint.epochs}, stays in {checkpoint.path}."
        raise ActsureError(f"{error} {stays}") from None
    learner.zero_grad()
    learner.cpu().eval()
    return checkpoint.path


def _hardware(network: Network, settings: NeuralOptions) -> tuple[torch.device, torch.dtype]:
    hardware = choose_hardware(settings)
    if hardware.device.type != "mps":
        return hardware.device, hardware.dtype
    needs_float64 = any(buffer.dtype == torch.float64 for buffer in network.buffers())
    return training_device(settings.device) if needs_float64 else hardware.device, torch.float32


def _train(learner: Learner, clips: Clips, targets: Tensor, checkpoint: Checkpoint, accelerator: "Accelerator") -> None:
    from accelerate.utils import broadcast, broadcast_object_list

    settings, device, is_main = learner.settings, next(learner.parameters()).device, accelerator.is_main_process
    optimiser = make_optimiser(learner.parameter_groups(), settings)
    scaler = torch.GradScaler(device.type, enabled=learner.dtype == torch.float16)
    # Only the main process touches the file, so machines need no folder in common.
    [state] = broadcast_object_list([checkpoint.read() if is_main else None])
    done = restore(state, learner, optimiser, scaler) if state else 0
    del state
    if done and is_main:
        log.info("Resuming after epoch %d of %d, from %s.", done, settings.epochs, checkpoint.path)

    model = accelerator.prepare_model(learner)
    steps = range(done * clips.steps, settings.epochs * clips.steps)
    total_loss = 0.0
    with closing(clips.batches(done)) as batches:
        for step, (pixels, shown) in zip(
            track(steps, "Fine-tuning", unit="batch") if is_main else steps, batches, strict=True
        ):
            epoch = step // clips.steps
            # Dropout and CED's shuffle depend on the step alone, so a checkpoint needs no generator's state.
            rng = np.random.default_rng([settings.seed, step, 1 + accelerator.process_index])
            torch.manual_seed(int(rng.integers(2**63)))
            follow_schedule(optimiser, step / clips.steps, settings)
            optimiser.zero_grad()
            loss = model(pixels.to(device), targets[shown].to(device), epoch, step)
            mean_loss = accelerator.reduce(loss.detach(), "mean")
            check_finite(mean_loss, epoch, settings)
            scaler.scale(loss).backward()
            scaler.unscale_(optimiser)
            nn.utils.clip_grad_norm_(learner.parameters(), settings.max_gradient_norm)
            scaler.step(optimiser)
            scaler.update()
            total_loss += mean_loss.item()
            if (step + 1) % clips.steps:
                continue

            broadcast([*learner.buffers()])  # batch norm's statistics are each process's own; the main one's are kept
            # The last update may have spoilt the weights, which no loss has shown yet.
            for values in learner.parameters():
                check_finite(values, epoch, settings)
            if is_main:
                checkpoint.write(capture(epoch + 1, learner, optimiser, scaler))
                log.info("Epoch %d of %d: loss %.4f", epoch + 1, settings.epochs, total_loss / clips.steps)
            total_loss = 0.0
