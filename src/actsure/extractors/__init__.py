"""What turns frames into named arrays. The one table of streams and backbones."""

from pkgutil import resolve_name
from typing import NamedTuple

from actsure.core.errors import not_one_of
from actsure.extractors.base import Extractor

_PLAIN = "actsure.backbones.extractors.plain:BackboneExtractor"


class BackboneRow(NamedTuple):
    """The two are named apart because a `Family` needs torch, and an export's extractor runs without it."""

    family: str
    extractor: str = _PLAIN


# Named as text, so that only those in use are imported. A stream's row is its `Extractor`.
EXTRACTORS: dict[str, str | type[Extractor] | BackboneRow] = {
    "pose": "actsure.streams.poses:PoseStream",
    "flow": "actsure.streams.extractors:FlowStream",
    "subject": "actsure.streams.extractors:SubjectStream",
    "image": "actsure.streams.extractors:ImageStream",
    "xclip": BackboneRow("actsure.backbones.families:XCLIP", "actsure.backbones.extractors.xclip:XClipExtractor"),
    "vjepa2": BackboneRow("actsure.backbones.families:VJEPA2", "actsure.backbones.extractors.plain:VJepa2Extractor"),
    "siglip2": BackboneRow(
        "actsure.backbones.families:SIGLIP2", "actsure.backbones.extractors.siglip2:Siglip2Extractor"
    ),
    "dinov2": BackboneRow("actsure.backbones.families:DINOV2"),
    "resnet": BackboneRow("actsure.backbones.families:RESNET"),
    "i3d": BackboneRow("actsure.backbones.families:I3D"),
    "tsm": BackboneRow("actsure.backbones.families:TSM"),
    "slowfast": BackboneRow("actsure.backbones.families:SLOWFAST"),
    "tpn": BackboneRow("actsure.backbones.families:TPN"),
    "resnet3d": BackboneRow("actsure.backbones.families:RESNET3D"),
    "backbone": _PLAIN,  # a hub name, a folder or a class, and the kind under which a plain backbone is stored
    "flow-stacks": "actsure.streams.stacks:FlowStacks",
    "regions": "actsure.backbones.extractors.regions:Regions",
}
GIGABYTES = {"xclip": 0.8, "vjepa2": 1.3, "siglip2": 1.5}  # the downloads of the large pinned models


def find_extractor(kind: str) -> type[Extractor]:
    if kind not in EXTRACTORS:
        raise not_one_of("extractor", kind, EXTRACTORS)
    row = EXTRACTORS[kind]
    extractor = row.extractor if isinstance(row, BackboneRow) else row
    return resolve_name(extractor) if isinstance(extractor, str) else extractor
