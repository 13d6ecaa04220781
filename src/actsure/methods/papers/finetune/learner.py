"""Everything that fine-tuning moves, as one module from pixels to a loss."""

from collections import defaultdict
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from actsure.backbones.base import Backbone
from actsure.backbones.spec import BackboneSpec
from actsure.core.settings.networks import NeuralOptions
from actsure.methods.papers.network import Network, Objective

_AUXILIARY_WEIGHT = 0.5  # TPN's
_NORM_MOMENTUM = 0.1  # torch's
_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.GroupNorm, nn.LayerNorm)


class Learner(nn.Module):
    def __init__(
        self,
        backbone: Backbone,
        network: Network,
        classes: int,
        spec: BackboneSpec,
        settings: NeuralOptions,
        dtype: torch.dtype,
    ) -> None:
        """The backbone computes in `dtype`. Weights and losses are float32."""
        super().__init__()
        self.settings, self.dtype = settings, dtype
        self.backbone = backbone.float().requires_grad_()
        self.objective = Objective(network, settings, backbone.map_channels)
        self.auxiliary = backbone.auxiliary_head(classes)

        loaded = backbone.hub_part() if spec.weights == "hub" else backbone
        self._pretrained = set() if spec.weights == "random" else set(loaded.modules())
        self._frozen = [stage.requires_grad_(False) for stage in backbone.first_stages(settings.freeze_stages)]
        if spec.weights == "hub" if settings.freeze_norms is None else settings.freeze_norms:
            self._frozen += [module for module in self._pretrained if isinstance(module, nn.BatchNorm3d)]

    def train(self, mode: bool = True) -> Self:
        """What is frozen normalises by its stored statistics, and leaves them as they are."""
        super().train(mode)
        for module in self._frozen:
            module.eval()
        return self

    def forward(self, pixels: Tensor, targets: Tensor, epoch: int, step: int) -> Tensor:
        # A new norm's first statistics are plain means. Its starting variance of 1 would outlast a short run.
        for module in self.modules():
            if isinstance(module, nn.BatchNorm3d) and module not in self._pretrained:
                module.momentum = max(_NORM_MOMENTUM, 1 / (step + 1))
        with torch.autocast(pixels.device.type, self.dtype, enabled=self.dtype != torch.float32):
            outputs = self.backbone(pixels)
            logits = None if self.auxiliary is None else self.auxiliary(outputs["maps"])
        rows, maps = outputs["frames"].float(), outputs["maps"].float() if "maps" in outputs else None
        mask = rows.new_ones(rows.shape[:2], dtype=torch.bool)
        loss = self.objective(rows, mask, targets, epoch=epoch, step=step, maps=maps)
        if logits is None:
            return loss
        shares = F.normalize(targets.float(), p=1)  # several labels share the probability
        return loss + _AUXILIARY_WEIGHT * F.cross_entropy(logits.float(), shares)

    def parameter_groups(self) -> list[dict[str, Any]]:
        """What starts at random learns `head_boost` times as fast.

        With `tsm_rates` also: biases at twice the rate, no decay on biases or norms, and the head five times as fast.
        """
        settings, head = self.settings, set(self.objective.network.head.modules())
        groups = defaultdict(list)
        for module in self.modules():
            is_norm = isinstance(module, _NORMS)
            for name, parameter in module.named_parameters(recurse=False):
                boost, decay = 1.0 if module in self._pretrained else settings.head_boost, settings.weight_decay
                if settings.tsm_rates:
                    is_bias = name == "bias" and not is_norm
                    boost *= (5 if module in head else 1) * (2 if is_bias else 1)
                    decay = 0.0 if is_bias or is_norm else decay
                groups[boost, decay].append(parameter)
        return [{"params": group, "boost": boost, "weight_decay": decay} for (boost, decay), group in groups.items()]
