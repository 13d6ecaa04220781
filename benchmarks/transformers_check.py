"""The features of V-JEPA 2 and SigLIP 2 beside those of transformers' own pipelines, on the same real frames."""

import numpy as np
import torch
import transformers
from common import examples_in, parser, print_header, print_row

from actsure.backbones import hub
from actsure.core.settings.groups import (
    RunSettings,
)
from actsure.extractors.base import View
from actsure.features.choice import build_extractor
from actsure.video import Video, read_frames


def vjepa2(spec):
    """Its video processor needs torchvision. This one does the same to each frame."""
    own = hub.read_config(spec.source, spec.revision, "video_preprocessor_config.json")
    sizes = {"size": {"shortest_edge": spec.short_side}, "crop_size": spec.crop_size}
    processor = transformers.BitImageProcessorPil(
        **sizes, **{k: own[k] for k in ("image_mean", "image_std", "resample")}
    )
    sizes = {"crop_size": spec.crop_size, "num_hidden_layers": spec.config["num_hidden_layers"]}
    model = transformers.VJEPA2Model.from_pretrained(spec.source, revision=spec.revision, **sizes)
    return lambda frames: model.get_vision_features(processor([*frames], return_tensors="pt").pixel_values[None])[0]


def siglip2(spec):
    processor = transformers.SiglipImageProcessorPil.from_pretrained(spec.source, revision=spec.revision)
    model = transformers.SiglipVisionModel.from_pretrained(spec.source, revision=spec.revision)
    return lambda frames: model(**processor([*frames], return_tensors="pt")).pooler_output


@torch.inference_mode()
def main() -> None:
    examples = examples_in(parser(__doc__).parse_args().data / "clips" / "workouts")[::110]
    print_header("Backbone", "Precision", "Least cosine")
    for pipeline, precisions in ((vjepa2, ("float32", "auto")), (siglip2, ("float32",))):
        name = pipeline.__name__
        extractors = [build_extractor(name, RunSettings(precision=precision)) for precision in precisions]
        theirs, count = pipeline(extractors[0].spec), extractors[0].frames
        windows = [read_frames(e.video, np.linspace(0, Video(e.video).duration_seconds, count)) for e in examples]
        expected = torch.stack([theirs(frames).mean(dim=0) for frames in windows])
        for extractor in extractors:
            ours = np.array([extractor.start(View(25))(frames)()["frames"].mean(axis=0) for frames in windows])
            print_row(name, extractor.precision, f"{torch.cosine_similarity(torch.tensor(ours), expected).min():.4f}")


if __name__ == "__main__":
    main()
