"""A model of an earlier format as one of today's. Nothing else knows those formats."""

from collections.abc import Iterator
from typing import Any

from actsure.core.settings.base import names_in
from actsure.core.settings.groups import FramingSettings, Rates, RunSettings
from actsure.extractors.base import FAULTS, LABELS
from actsure.features.reader import ARRAY
from actsure.methods.base import Weights, nested, under
from actsure.methods.clips.by_name import NAMES
from actsure.methods.table import find_row

_DESCRIPTORS = {
    "look": "frames:mean",
    "change": "frames:spread",
    "order": "frames:order",
    "motion": "moving:mean",
    "kinetics": "kinetics:mean",
}
_RENAMED = {"link": "platt_scaling", "misfit_scale": "negative_max_score_scale", "misfit": "negative_max_score"}


def upgrade(version: int, card: dict[str, Any], weights: Weights) -> tuple[dict[str, Any], Weights]:
    if version < 2:
        card, weights = _to_format_2(card, weights)
    return _to_format_3(card) if version < 3 else card, weights


def _to_format_3(card: dict[str, Any]) -> dict[str, Any]:
    """Format 2 held every setting there was, whatever its method used."""
    settings, method = dict(card["settings"]), card["predictors"][0]["method"]
    if method == "temporal" and not any("backbone" in each["config"] for each in card["extractors"]):
        settings["backbone"] = None
    elif method != "temporal" and (step := settings.get("timeline_step_seconds")):
        settings["rows"] = "windows"  # a step averaged each window's rows, and was the window of a .npy file
        if not card["extractors"]:
            settings |= {"timeline_window_seconds": max(step, 0.1), "timeline_stride_seconds": max(step, 0.04)}
    has_steps = card["predictors"][0]["task"].get("steps")
    settings |= {"method": method, "tokens": settings.get("tokens") or ("localiser" if has_steps else "windows")}
    own = names_in(Rates, find_row(method).options).keys() - names_in(RunSettings)
    return card | {"settings": {name: value for name, value in settings.items() if name in own}}


def _to_format_2(stored: dict[str, Any], weights: Weights) -> tuple[dict[str, Any], Weights]:
    card, weights = dict(stored), dict(weights)
    backbone, settings = card.pop("backbone"), card["settings"]
    card["extractors"], family = [], backbone["family"] if backbone else ARRAY.partition("/")[0]
    if backbone:
        tuned = "backbone" if under("backbone", weights) else None
        config = {"backbone": backbone, "framing": {name: settings[name] for name in FramingSettings.model_fields}}
        kind = "xclip" if family == "xclip" and not tuned else "backbone"
        card["extractors"] = [{"kind": kind, "config": config, "weights": tuned}]
    refiner = under("refiner.tcn", weights)
    weights |= nested("mstcn", refiner)
    card["predictors"] = [
        predictor | {"scope": scope, "refiner": "mstcn" if refiner and scope == "windows" else None}
        for scope in ("clips", "windows")
        for predictor in _predictors(card.pop(scope), scope, family, settings["focus"], weights)
    ]
    return card, weights


def _predictors(
    entry: dict[str, Any] | None, prefix: str, family: str, focus: bool, weights: Weights
) -> Iterator[dict[str, Any]]:
    """An entry held a second one for .npy files under `arrays`, or a second threshold for them. Adds to `weights`."""
    if entry is None:
        return
    inputs = [f"{family}/frames"]
    if entry["method"] == "auto":
        own = {_auto_name(name, family): array for name, array in under(prefix, weights).items()}
        inputs += [name.partition(":")[0] for name in under("share", own)]
        if "profiles" in own:
            inputs += [f"{family}/kinetics", *[f"{family}/close/kinetics"] * focus]
        weights |= nested(prefix, own)
    inputs = list(dict.fromkeys(inputs))
    calibration = dict(entry["calibration"])
    threshold_without_names = calibration.pop("threshold_without_names")
    scales = calibration["scales"] = {_RENAMED.get(name, name): each for name, each in calibration["scales"].items()}
    predictor = {"method": entry["method"], "task": entry["task"] | {"inputs": inputs}, "weights": prefix}
    only_in_video = [LABELS] * (NAMES in scales) + [FAULTS] * bool(entry["arrays"])
    yield predictor | {"needs": inputs + only_in_video, "calibration": calibration}
    if NAMES in scales:
        without = {
            "scales": {n: each for n, each in scales.items() if n != NAMES},
            "threshold": threshold_without_names,
        }
        yield predictor | {"needs": inputs, "calibration": calibration | without}
    yield from _predictors(entry["arrays"], f"{prefix}_arrays", family, focus, weights)


def _auto_name(name: str, family: str) -> str:
    """`weight_focus_look` becomes `share.xclip/close/frames:mean`."""
    kind, _, descriptor = name.partition("_")
    if kind not in ("weight", "scaling", "landmarks"):
        return _RENAMED.get(name, name)
    view = "close/" if descriptor.startswith("focus_") else ""
    return f"{kind.replace('weight', 'share')}.{family}/{view}{_DESCRIPTORS[descriptor.removeprefix('focus_')]}"
