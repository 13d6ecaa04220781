"""The state of training after an epoch, in one safetensors file that is named for what is being trained.

accelerate's `save_state` does not serve: it writes several files, some of them pickles, so a kill can leave a mix of
two epochs, and every machine must see its folder to resume.
"""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from actsure.backbones.spec import BackboneSpec
from actsure.core.files import content_hash
from actsure.core.own_code import names_code, source_of
from actsure.core.recording import Recording
from actsure.core.settings.groups import Excerpts, Framing, RunSettings, TimelineWindows
from actsure.core.settings.networks import NeuralOptions
from actsure.core.store import Store

State = dict[str, Tensor]

# Part of every key. Raise it when a change to training makes older checkpoints unfit to resume.
_VERSION = 1
# These act only once the weights are trained.
_AFTERWARDS = {"draws", "openmax_tail", "openmax_rank", "max_windows", "test_clips", "reject_rate", "error_rate"}
_AFTERWARDS |= {"threshold_from", *Framing.model_fields, *TimelineWindows.model_fields, *Excerpts.model_fields}

log = logging.getLogger(__name__)


def run_key(
    videos: Sequence[Recording], targets: np.ndarray, spec: BackboneSpec, settings: NeuralOptions, processes: int
) -> str:
    """Equal for runs that train the same weights, wherever the videos lie."""
    with ThreadPoolExecutor() as pool:
        contents = list(pool.map(_content, videos))
    chosen = settings.model_dump(mode="json", exclude={*RunSettings.model_fields, *_AFTERWARDS})
    run = [_VERSION, contents, targets.shape, spec.model_dump(mode="json"), chosen, processes]
    run += [source_of(name) for name in (spec.source, settings.head) if names_code(name)]  # an edit starts anew
    return hashlib.sha256(json.dumps(run, sort_keys=True).encode() + np.packbits(targets).tobytes()).hexdigest()[:32]


def _content(video: Recording) -> tuple[str, float | None] | None:
    try:
        return content_hash(video.video), video.frame_rate
    except OSError:  # it is named when its turn comes
        return None


def capture(epochs: int, model: nn.Module, optimiser: torch.optim.Optimizer, scaler: torch.GradScaler) -> State:
    state = {"epochs": torch.tensor(epochs)}
    state |= {f"model/{name}": value for name, value in model.state_dict().items()}
    for name, parameter in model.named_parameters():
        state |= {f"optimiser/{name}/{key}": value for key, value in optimiser.state.get(parameter, {}).items()}
    state |= {f"scaler/{key}": torch.tensor(value) for key, value in scaler.state_dict().items()}
    return {name: value.cpu().contiguous() for name, value in state.items()}


def restore(state: State, model: nn.Module, optimiser: torch.optim.Optimizer, scaler: torch.GradScaler) -> int:
    """-> the number of epochs done"""
    model.load_state_dict(_under("model/", state))
    for name, parameter in model.named_parameters():
        for key, value in _under(f"optimiser/{name}/", state).items():
            # A fused optimiser takes its state to lie in memory as the parameter does.
            place = torch.empty_like(value, device=parameter.device) if key == "step" else torch.empty_like(parameter)
            optimiser.state[parameter][key] = place.copy_(value)
    if scaling := _under("scaler/", state):
        scaler.load_state_dict({key: value.item() for key, value in scaling.items()})
    return int(state["epochs"])


def _under(prefix: str, state: State) -> State:
    return {name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)}


class Checkpoint:
    def __init__(self, cache: Path | None, key: str) -> None:
        self.path = Store(cache).folder / "checkpoints" / f"{key}.safetensors"
        self.epochs = 0  # in the file, as far as this process has read or written it
        self._warned = False

    def read(self) -> State | None:
        if not os.path.exists(self.path):  # noqa: PTH110, as Path.exists raises on a folder that is barred
            return None
        try:
            state = load_file(self.path)
        except (OSError, SafetensorError) as error:
            log.warning("The checkpoint %s cannot be read (%s), so training starts anew.", self.path, error)
            return None
        self.epochs = int(state["epochs"])
        return state

    def write(self, state: State) -> None:
        """Whole or not at all. A full disk costs the checkpoint, not the run."""
        # Always the same folder, so that what a killed run left there goes too.
        scratch = self.path.with_suffix(".partial") / self.path.name
        try:
            scratch.parent.mkdir(parents=True, exist_ok=True)
            save_file(state, scratch)
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
            scratch.replace(self.path)
            self.epochs = int(state["epochs"])
        except (OSError, SafetensorError) as error:
            if not self._warned:
                self._warned = True
                log.warning(
                    "Checkpoints cannot be kept in %s: %s. Give --cache another folder.", self.path.parent, error
                )
        finally:
            shutil.rmtree(scratch.parent, ignore_errors=True)
