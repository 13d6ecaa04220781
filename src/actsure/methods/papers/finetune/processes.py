"""One process, or several that `accelerate launch` or `torchrun` started."""

import atexit
import os
from datetime import timedelta
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from accelerate import Accelerator

# In a comparison, the others wait while the main process calibrates and scores, which outlasts torch's own limit.
_MAX_WAIT = timedelta(hours=12)


class WorkerDone(SystemExit):
    """A process other than the main one has done its share of a training. Uncaught, it ends with exit code 0."""

    def __init__(self) -> None:
        super().__init__(0)


def is_main_process() -> bool:
    return not _launched() or int(os.environ.get("RANK", 0)) == 0


def _launched() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def join(device: torch.device) -> tuple["Accelerator", torch.device]:
    """Also gives this process's device: where there are several processes, each takes its own GPU.

    accelerate fixes one device and one precision for a whole program, so both stay with each training's settings.
    """
    import accelerate  # slow to import

    handlers = [
        accelerate.InitProcessGroupKwargs(timeout=_MAX_WAIT),
        # Alternating CED and X-CLIP's patch tokens leave parameters unused in a step.
        accelerate.DistributedDataParallelKwargs(find_unused_parameters=True),
        accelerate.AutocastKwargs(enabled=False),
    ]
    on_cpus = _launched() and device.type != "cuda"
    accelerator = accelerate.Accelerator(cpu=on_cpus, device_placement=False, kwargs_handlers=handlers)
    if not _launched():
        return accelerator, device
    atexit.register(accelerator.state.destroy_process_group)
    return accelerator, accelerator.device
