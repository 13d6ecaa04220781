"""The extractors that the settings ask for."""

from collections.abc import Sequence
from pathlib import Path

from actsure.backbones.extractors.plain import BackboneExtractor
from actsure.core.errors import ActsureError
from actsure.core.settings.base import Settings
from actsure.core.settings.groups import FeatureSettings, RunSettings
from actsure.extractors import EXTRACTORS, find_extractor
from actsure.extractors.base import Extractor

_SIZES = ("weights", "depth", "frames", "short_side", "crop_size")


def backbone_names(backbone: str) -> list[str]:
    """The setting holds one name, or several with commas between. A folder's own name may hold a comma."""
    names = [backbone] if Path(backbone).is_dir() else [name.strip() for name in backbone.split(",") if name.strip()]
    return [*dict.fromkeys(names or [backbone])]


def check_one_backbone(backbone: str, user: str) -> None:
    if len(names := backbone_names(backbone)) > 1:
        raise ActsureError(f"{user} takes one backbone. Give --backbone one of: {', '.join(names)}.")


def choose_extractors(settings: Settings, further: Sequence[str] = ()) -> list[Extractor]:
    """Those of the setting `backbone`, which may name any rows of the table, and then the `further` kinds."""
    names = backbone_names(settings.only(FeatureSettings).backbone)
    return build_extractors(names, settings) + [
        build_extractor(name, settings) for name in further if name not in names
    ]


def build_extractors(names: Sequence[str], settings: Settings) -> list[Extractor]:
    return _several(names, settings) if len(names) > 1 else [build_extractor(name, settings) for name in names]


def build_extractor(name: str, settings: Settings) -> Extractor:
    extractor = find_extractor(name if name in EXTRACTORS else "backbone")
    config = extractor.configure(settings.only(FeatureSettings, backbone=name))
    # A family of backbones may have an extractor of its own, which gives more than the plain one.
    if (family := config.get("backbone", {}).get("family")) in EXTRACTORS:
        extractor = find_extractor(family)
    return extractor(config, settings.only(RunSettings))


def _several(names: Sequence[str], settings: Settings) -> list[Extractor]:
    """The settings of size go to the first backbone that is not an X-CLIP, whose sizes are fixed."""
    usual = settings.model_copy(update={name: FeatureSettings.model_fields[name].default for name in _SIZES})
    chosen = [build_extractor(name, usual) for name in names]
    backbones = {k: each for k, each in enumerate(chosen) if isinstance(each, BackboneExtractor)}
    place = next((k for k, each in backbones.items() if each.spec.family != "xclip"), min(backbones, default=0))
    chosen[place] = build_extractor(names[place], settings)
    mains = [each.outputs[0] for each in chosen]
    if twins := [name for name, main in zip(names, mains, strict=True) if mains.count(main) > 1]:
        raise ActsureError(f"The backbones {twins[0]} and {twins[1]} are of one family. Keep one of them.")
    return chosen
