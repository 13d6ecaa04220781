"""SigLIP 2's two towers (Tschannen et al., 2025), as transformers builds them. The image tower sees single frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from actsure.backbones import hub
from actsure.backbones.base import Backbone, State, normalise
from actsure.backbones.spec import BackboneSpec
from actsure.core.progress import track
from actsure.engines.fast_linear import speed_up
from actsure.engines.hardware import Hardware

_TEXT_BATCH = 16


class Siglip2(Backbone):
    def __init__(self, spec: BackboneSpec) -> None:
        from transformers import SiglipVisionConfig, SiglipVisionModel

        super().__init__()
        config = SiglipVisionConfig(**spec.config["vision_config"], attn_implementation="sdpa")
        self.vision_model = _with_positions(SiglipVisionModel(config))
        self.width, self._preprocessing = config.hidden_size, spec.preprocessing
        self._is_resized = spec.crop_size != config.image_size

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        images = normalise(pixels, self.vision_model.dtype, self._preprocessing).flatten(0, 1).permute(0, 3, 1, 2)
        pooled = self.vision_model(images, interpolate_pos_encoding=self._is_resized).pooler_output
        return {"frames": pooled.unflatten(0, pixels.shape[:2])}


def read_siglip2(spec: BackboneSpec, network: Backbone) -> State:
    return hub.read_weights(spec.source, spec.revision, tuple(network.state_dict()))


@torch.inference_mode()
def embed_texts(spec: BackboneSpec, texts: Sequence[str], hardware: Hardware) -> np.ndarray:
    """(texts, width), each as long as the logit scale, so that its product with a unit image embedding is a logit."""
    from transformers import AutoTokenizer, SiglipTextConfig, SiglipTextModel

    # A config's own attn_implementation may name code on the hub, which transformers would fetch and run.
    sizes = hub.read_config(spec.source, spec.revision)["text_config"]
    unused = {"bos_token_id": None, "eos_token_id": None}  # their defaults lie outside the vocabulary, with a warning
    config = SiglipTextConfig(**sizes | unused | {"attn_implementation": "sdpa"})
    hub.fetch(spec.source, spec.revision, "tokenizer_config.json")
    tokenizer = AutoTokenizer.from_pretrained(
        hub.fetch(spec.source, spec.revision, "tokenizer.json").parent, config=config, trust_remote_code=False
    )
    # The tower reads the last position, and was trained on texts padded to its whole length.
    length = config.max_position_embeddings
    tokens = tokenizer([*texts], padding="max_length", truncation=True, max_length=length, return_tensors="pt")
    with torch.device("meta"):
        tower = _with_positions(SiglipTextModel(config))
    weights = hub.read_weights(spec.source, spec.revision, ("text_model.", "logit_scale"))
    scale = weights.pop("logit_scale").float().exp()
    tower.load_state_dict({name.removeprefix("text_model."): x for name, x in weights.items()}, assign=True)
    speed_up(tower.eval().to(hardware.device, hardware.dtype), hardware)
    batches = track(tokens.input_ids.split(_TEXT_BATCH), "Reading names", unit="batch")
    pooled = torch.cat([tower(batch.to(hardware.device)).pooler_output.float().cpu() for batch in batches])
    return (scale * F.normalize(pooled)).numpy()


def _with_positions(tower: Any) -> Any:
    """No file holds these numbers, so they must not stay on the meta device."""
    embeddings = tower.embeddings
    embeddings.position_ids = torch.arange(embeddings.position_ids.shape[1], device="cpu")[None]
    return tower
