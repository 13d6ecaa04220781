"""From a BackboneSpec to its network."""

import torch

from actsure.backbones import hub
from actsure.backbones.base import Backbone, State, families
from actsure.backbones.own import build_own
from actsure.backbones.spec import OWN, BackboneSpec
from actsure.core.errors import ActsureError, not_one_of
from actsure.engines.hardware import is_out_of_memory


def build_backbone(spec: BackboneSpec, state: State | None = None) -> Backbone:
    """In float32 and eval mode, on the CPU. With `state`, a fine-tuned backbone's own, no file is read."""
    if spec.family == OWN:
        return build_own(spec, state)
    if spec.family not in families():
        raise not_one_of("backbone", spec.family, families())
    family = families()[spec.family]
    origin = spec.source if state is None else "The model's folder"
    try:
        with torch.device("meta"):  # draws no random number, and fills no memory twice
            network = family.make(spec)
        if state is None:
            _check_folder(spec)
            state = family.read(spec, network)
        else:
            state = {name: tensor.to("cpu", copy=True) for name, tensor in state.items()}
        network.load_state_dict({name: tensor.contiguous() for name, tensor in state.items()}, assign=True)
    except (KeyError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise ActsureError(f"The backbone {spec.family} does not fit in memory. Close other programs.") from None
        cause = " ".join(str(error).split())[:300]
        raise ActsureError(
            f"{origin} does not hold a whole {spec.family}: {cause} Put the right files back."
        ) from error
    return network.float().eval()


def _check_folder(spec: BackboneSpec) -> None:
    if spec.weights == "hub" and hub.is_folder(spec.source) and hub.current_revision(spec.source) != spec.revision:
        raise ActsureError(f"The weights in {spec.source} are not those the model was trained on. Put those back.")
