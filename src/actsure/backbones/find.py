"""From a user's settings to a BackboneSpec."""

import logging
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

from actsure.backbones import checkpoint, hub
from actsure.backbones.base import Family, families, residual_names
from actsure.backbones.families import DEPTHS
from actsure.backbones.own import pin_own
from actsure.backbones.preprocessing import with_own_preprocessing
from actsure.backbones.resnets import SLOWFAST_RATIO
from actsure.backbones.spec import IMAGENET, OWN, BackboneSpec
from actsure.core.errors import ActsureError, not_one_of
from actsure.core.files import content_hash
from actsure.core.own_code import names_code
from actsure.core.settings.groups import FeatureSettings

# The families that a hub name or a folder can hold, by config.json's model_type.
_HUB_FAMILIES = {"xclip": "xclip", "vjepa2": "vjepa2", "siglip": "siglip2", "dinov2": "dinov2", "resnet": "resnet"}
# Those that transformers builds: they can be cut short at any depth, and their config.json may leave out defaults.
_TRANSFORMERS = ("vjepa2", "siglip2")
# V-JEPA 2's own 64 frames of 256 pixels take minutes on a processor.
_VJEPA2_CROP = 128
_VJEPA2_DEPTH = 5 / 6  # its last layers tell actions apart less well
# Variants that are not built here. Some have the same weights' names, and would give wrong features in silence.
_VARIANTS = ("downsample_in_first_stage", "downsample_in_bottleneck", "use_swiglu_ffn")
_ACTIVATIONS = {"resnet": "relu", "dinov2": "gelu"}


def find_backbone(settings: FeatureSettings) -> BackboneSpec:
    """Pin down all that decides the features. A family's name at its own depth needs no file and no network."""
    pinned = {families()[family].source: family for family in _HUB_FAMILIES.values()}
    name = pinned.get(settings.backbone, settings.backbone)
    if name in residual_names():
        spec = _residual(name, settings)
    else:
        spec = _pinned(name) if name in families() else _from_code(name, settings.seed) or _from_hub(name)
        if settings.weights != "hub" or (settings.depth is not None and spec.family not in _TRANSFORMERS):
            raise ActsureError(
                f"The backbone {name} has its own weights and depth. Leave those two settings out, "
                f"or choose --backbone from: {', '.join(residual_names())}."
            )
    spec = _sized(_cut_short(spec, settings.depth) if spec.family in _TRANSFORMERS else spec, settings)
    if spec.family == OWN:
        return pin_own(spec)
    if not families()[spec.family].knows_actions and spec.weights in ("hub", "random"):
        _warn_untrained(spec.family, spec.source)
    return spec


def _pinned(name: str) -> BackboneSpec:
    family = families()[name]
    return BackboneSpec(
        family=name,
        source=family.source,
        revision=family.revision,
        config=family.config,
        frames=family.frames,
        short_side=family.short_side,
        crop_size=family.crop_size,
        preprocessing=family.preprocessing,
    )


def _cut_short(spec: BackboneSpec, depth: int | None) -> BackboneSpec:
    config = deepcopy(spec.config)
    sizes = config.get("vision_config", config)
    config["whole_depth"] = whole = sizes["num_hidden_layers"]
    if depth is not None and not 1 <= depth <= whole:
        raise ActsureError(f"{spec.source} has {whole} layers. Set depth to a number from 1 to {whole}.")
    sizes["num_hidden_layers"] = depth or (round(_VJEPA2_DEPTH * whole) if spec.family == "vjepa2" else whole)
    return spec.model_copy(update={"config": config})


def _residual(name: str, settings: FeatureSettings) -> BackboneSpec:
    if settings.depth is not None and settings.depth not in DEPTHS:
        raise not_one_of("depth", settings.depth, map(str, DEPTHS))
    spec, depth = _pinned(name), settings.depth or 50
    changes: dict[str, Any] = {}
    if settings.weights == "random":
        changes = {"weights": "random", "source": "", "revision": "", "seed": settings.seed}
    elif settings.weights != "hub":
        path = Path(settings.weights).expanduser().resolve()
        if not path.is_file():
            raise ActsureError(f"There is no file {path}. Set weights to hub, random or a checkpoint file.")
        layout, blocks = checkpoint.describe(path, name)
        depth = settings.depth or next((key for key, stages in DEPTHS.items() if stages[2] == blocks), depth)
        changes = {"weights": layout, "source": str(path), "revision": content_hash(path), "preprocessing": IMAGENET}
        if (name, layout) == ("i3d", "pytorchvideo"):
            changes["frames"] = 8
    elif depth != 50:
        source = f"microsoft/resnet-{depth}"
        changes = {"source": source, "revision": hub.current_revision(source)}
    return spec.model_copy(update=changes | {"config": spec.config | {"depths": DEPTHS[depth]}})


def _from_code(name: str, seed: int) -> BackboneSpec | None:
    if not names_code(name) or Path(name).exists():
        return None
    sizes: dict[str, Any] = {"frames": Family.frames, "short_side": Family.short_side, "crop_size": Family.crop_size}
    return BackboneSpec(family=OWN, source=name, revision="", weights="own", seed=seed, **sizes)


def _from_hub(name: str) -> BackboneSpec:
    if Path(name).is_dir():
        name = str(Path(name).resolve())
    elif Path(name).is_file():
        raise ActsureError(f"{name} is a file. Give --backbone the network's name, and --set weights={name}.")
    elif name.count("/") != 1:
        raise not_one_of("backbone", name, [*families(), "a hub name", "a folder", "package.module:Name"])
    revision = hub.current_revision(name)
    config = hub.read_config(name, revision)
    if (kind := config.get("model_type")) not in _HUB_FAMILIES:
        raise ActsureError(f"{name} holds a {kind} model. Use one of: {', '.join(_HUB_FAMILIES)}.")
    family = _HUB_FAMILIES[kind]
    unusual = [key for key in _VARIANTS if config.get(key)]
    if family not in _TRANSFORMERS and config.get("hidden_act") not in (None, _ACTIVATIONS.get(family)):
        unusual.append("hidden_act")
    if unusual:
        raise ActsureError(f"{name} is a variant of {family} ({unusual[0]}) that cannot be built. Use a standard one.")
    try:
        sizes = _pick(config, families()[family].config, has_defaults=family in _TRANSFORMERS)
    except (KeyError, TypeError) as error:
        raise ActsureError(f"The config.json of {name} lacks a size ({error}). Fetch it again.") from None
    spec = _pinned(family).model_copy(update={"source": name, "revision": revision, "config": sizes})
    if family in ("xclip", "siglip2"):
        side = sizes["vision_config"]["image_size"]
        spec = spec.model_copy(update={"short_side": side, "crop_size": side})
    return with_own_preprocessing(spec)


def _pick(config: dict[str, Any], like: dict[str, Any], *, has_defaults: bool = False) -> dict[str, Any]:
    config = like | config if has_defaults else config
    return {
        key: _pick(config[key], value, has_defaults=has_defaults) if isinstance(value, dict) else config[key]
        for key, value in like.items()
    }


def _sized(spec: BackboneSpec, settings: FeatureSettings) -> BackboneSpec:
    frames, short_side, crop_size = spec.frames, spec.short_side, spec.crop_size
    if spec.family == "xclip":
        vision = spec.config["vision_config"]
        frames, short_side, crop_size = (
            vision["num_frames"],
            max(short_side, vision["image_size"]),
            vision["image_size"],
        )
        too_small = (settings.short_side or short_side) < crop_size
        if settings.frames not in (None, frames) or settings.crop_size not in (None, crop_size) or too_small:
            raise ActsureError(
                f"{spec.source} takes exactly {frames} frames of {crop_size} pixels. "
                "Leave out the settings frames, short_side and crop_size, or choose another --backbone."
            )
    frames = settings.frames or frames
    if spec.family == "slowfast" and frames % SLOWFAST_RATIO:
        raise ActsureError(f"slowfast cannot take {frames} frames. Set frames to a multiple of {SLOWFAST_RATIO}.")
    if frames % (tubelet := spec.config.get("tubelet_size", 1)):
        raise ActsureError(f"{spec.family} cannot take {frames} frames. Set frames to a multiple of {tubelet}.")
    usual = min(crop_size, _VJEPA2_CROP) if spec.family == "vjepa2" else crop_size
    short_side = settings.short_side or round((settings.crop_size or usual) * short_side / crop_size)
    crop_size = settings.crop_size or min(usual, short_side)
    if spec.family in residual_names() and crop_size < 32:
        raise ActsureError(f"{spec.family} halves its input five times. Set short_side and crop_size to 32 or more.")
    if crop_size > short_side:
        raise ActsureError(f"A crop_size of {crop_size} does not fit a short_side of {short_side}. Raise short_side.")
    return spec.model_copy(update={"frames": frames, "short_side": short_side, "crop_size": crop_size})


@cache  # once, however many models a run trains
def _warn_untrained(family: str, source: str) -> None:
    origin = f"come from images ({source})" if source else "are random"
    remedy = "Train it with --finetune" + (
        ", or set weights to a Kinetics checkpoint" if family in residual_names() else ""
    )
    logging.getLogger(__name__).warning(
        "The backbone %s has had no video training: its weights %s. %s.", family, origin, remedy
    )
