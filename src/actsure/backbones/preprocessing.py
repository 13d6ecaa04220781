"""A hub model's own preprocessing, from the file that transformers saves beside its weights."""

from typing import Any

from actsure.backbones import hub
from actsure.backbones.spec import BackboneSpec, Preprocessing
from actsure.core.errors import ActsureError

FILES = ("video_preprocessor_config.json", "preprocessor_config.json")
_INTERPOLATIONS = {2: "bilinear", 3: "bicubic"}  # by Pillow's numbers
_LARGEST_CROPPED = 383  # above it, a processor with `crop_pct` squashes the frame


def with_own_preprocessing(spec: BackboneSpec) -> BackboneSpec:
    """What the file does not state, or all where there is none, stays as the family has it."""
    name = next((name for name in FILES if hub.find(spec.source, spec.revision, name)), None)
    if name is None:
        return spec
    config = {key: x for key, x in hub.read_config(spec.source, spec.revision, name).items() if x is not None}
    try:
        short_side, crop_size, squash = _sizes(config, spec)
        own = _levels(config, spec.preprocessing) | {"squash": squash}
        if "resample" in config:
            own["interpolation"] = _INTERPOLATIONS.get(config["resample"], config["resample"])
        preprocessing = Preprocessing.model_validate(spec.preprocessing.model_dump() | own)
    except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        cause = " ".join(str(error).split())[:200]
        raise ActsureError(
            f"The {name} of {spec.source} asks for preprocessing that cannot be done ({cause}). "
            "Use a model with a square input, and bilinear or bicubic resizing."
        ) from None
    return spec.model_copy(update={"short_side": short_side, "crop_size": crop_size, "preprocessing": preprocessing})


def _sizes(config: dict[str, Any], spec: BackboneSpec) -> tuple[int, int, bool]:
    """The short side, the crop's side, and whether the frame is squashed."""
    if "size" not in config:
        return spec.short_side, spec.crop_size, spec.preprocessing.squash
    size = _side(config["size"])
    if "crop_pct" in config:
        return (size, size, True) if size > _LARGEST_CROPPED else (int(size / config["crop_pct"]), size, False)
    squash = "height" in config["size"] if isinstance(config["size"], dict) else spec.preprocessing.squash
    is_cropped = config.get("do_center_crop", not squash)
    return size, _side(config.get("crop_size", min(size, spec.crop_size))) if is_cropped else size, squash


def _side(size: int | dict[str, int]) -> int:
    if isinstance(size, dict) and size.get("height") != size.get("width"):
        raise ValueError(f"frames of {size['width']} by {size['height']} pixels")
    return int(size.get("shortest_edge") or size["height"]) if isinstance(size, dict) else int(size)


def _levels(config: dict[str, Any], usual: Preprocessing) -> dict[str, Any]:
    """The mean and the standard deviation, as shares of 255."""
    mean, std = config.get("image_mean", usual.mean), config.get("image_std", usual.std)
    if not config.get("do_normalize", True):
        mean, std = 0.0, 1.0
    scale = 255 * (config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1)
    channels = (each if isinstance(each, list | tuple) else [each] * 3 for each in (mean, std))
    return dict(zip(("mean", "std"), ([round(x / scale, 9) for x in each] for each in channels), strict=True))
