"""Training a backbone and a network together, from video."""

from actsure.methods.papers.finetune.loop import check_finetune, finetune
from actsure.methods.papers.finetune.processes import WorkerDone, is_main_process

__all__ = ["WorkerDone", "check_finetune", "finetune", "is_main_process"]
