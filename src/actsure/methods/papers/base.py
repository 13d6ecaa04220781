"""A method that is a torch module."""

from pathlib import Path

import torch
from torch import nn

from actsure.core.errors import ActsureError, not_one_of
from actsure.core.settings.networks import Finetune, NetworkOptions, TokenSettings
from actsure.methods.base import Method, Task, Weights
from actsure.methods.optimising import as_arrays
from actsure.methods.papers.heads import find_head
from actsure.methods.papers.rivals import ENCODERS
from actsure.nn.debiasing import MIN_HSIC_BATCH


class TorchMethod(Method, nn.Module):
    options: NetworkOptions
    reads_tokens = True

    def __init__(self, task: Task, options: NetworkOptions) -> None:
        nn.Module.__init__(self)
        Method.__init__(self, task, options)

    @classmethod
    def check(cls, options: NetworkOptions, several_labels_in: Path | None = None) -> None:
        if options.encoder not in ENCODERS:
            raise not_one_of("encoder", options.encoder, ENCODERS)
        head = find_head(options.head)
        if options.ced_weight and options.batch_size < MIN_HSIC_BATCH:
            raise ActsureError(
                f"CED's HSIC needs batches of at least {MIN_HSIC_BATCH}, and batch_size is {options.batch_size}. "
                "Raise batch_size, or set ced_weight=0."
            )
        if options.ced_weight and options.encoder == "mean" and not options.only(Finetune).finetune:
            raise ActsureError(
                "CED has nothing to train with encoder=mean on a frozen backbone. Set encoder=conv, or ced_weight=0."
            )
        if options.only(Finetune).finetune and (options.region or options.stretch_levels):
            raise ActsureError("--finetune crops the frames in its own way. Leave out region and stretch_levels.")
        if options.only(Finetune).finetune and options.only(TokenSettings).tokens != "windows":
            raise ActsureError("Steps are found in frozen features. Leave out --finetune, or set tokens=windows.")
        if several_labels_in and (options.ced_weight or not head.takes_several_labels):
            part = "CED" if options.ced_weight else f"the head {options.head}"
            raise ActsureError(
                f"{several_labels_in} has several labels, and {part} has a meaning only for one label a video. "
                "Choose another --method, such as linear, ugpt or dear-no-ced."
            )

    def get_weights(self) -> Weights:
        return as_arrays(self)

    def set_weights(self, weights: Weights) -> None:
        try:
            self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        except RuntimeError as error:
            raise ValueError(str(error)) from None
