"""V-JEPA 2's encoder (Assran et al., 2025), as transformers builds it. Its rotary positions take any size."""

from torch import Tensor

from actsure.backbones import hub
from actsure.backbones.base import Backbone, State, normalise, pool_by_motion
from actsure.backbones.spec import BackboneSpec
from actsure.core.errors import ActsureError


class VJepa2(Backbone):
    def __init__(self, spec: BackboneSpec) -> None:
        from transformers.models.vjepa2.modeling_vjepa2 import VJEPA2Config, VJEPA2Encoder

        super().__init__()
        sizes = {"crop_size": spec.crop_size, "frames_per_clip": spec.frames}
        self.encoder = VJEPA2Encoder(VJEPA2Config(**spec.config | sizes, attn_implementation="sdpa"))
        self.width, self._preprocessing = spec.config["hidden_size"], spec.preprocessing
        self._steps = spec.frames // spec.config["tubelet_size"]

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        """A step of `frames` is the mean of one tubelet's tokens. Also `moving`, (batch, 1, width)."""
        if pixels.shape[2] != (side := self.encoder.config.crop_size):  # its positions would be wrong
            raise ActsureError(f"vjepa2 was built for {side} pixels. Leave out the setting train_crop_size.")
        video = normalise(pixels, self.encoder.layernorm.weight.dtype, self._preprocessing)
        tokens = self.encoder(video.permute(0, 1, 4, 2, 3)).last_hidden_state
        tokens = tokens.unflatten(1, (self._steps, -1))  # (batch, steps, patches, width)
        return {"frames": tokens.mean(dim=2), "moving": pool_by_motion(tokens, pixels)[:, None]}


def read_vjepa2(spec: BackboneSpec, network: Backbone) -> State:
    """A model that was fine-tuned to classify holds the encoder under `vjepa2`."""
    names = [prefix + name for prefix in ("", "vjepa2.") for name in network.state_dict()]
    weights = hub.read_weights(spec.source, spec.revision, tuple(names))
    return {name.removeprefix("vjepa2."): tensor for name, tensor in weights.items()}
