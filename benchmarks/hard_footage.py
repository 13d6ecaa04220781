"""Accuracy on spoilt copies of `interactions` and of one clip from each group of `workouts`, over four folds by group.

Both training and test clips are spoilt. A copy holds just the eight frames that X-CLIP would see.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from common import examples_in, folds_of, parser, print_header, print_row, spread, variant, write_video

from actsure.analysis.evaluation.comparison import Trial, run_trials
from actsure.video import Video


def dark(frames, rng):
    """A tenth of the light, and a sensor's noise."""
    return 25 * (frames / 255) ** 1.5 + rng.normal(0, 1.2, (*frames.shape[:3], 1))


def flat(frames, rng):
    """Grey, with an eighth of the contrast."""
    return np.repeat(110 + frames.mean(axis=3, keepdims=True) / 8 + rng.normal(0, 1, (*frames.shape[:3], 1)), 3, axis=3)


def placed(frames, rng, height, width, left):
    """On a still background that is the same for every clip."""
    blocks = np.random.default_rng(0).uniform(70, 170, (height // 40 + 1, width // 40 + 1, 3))
    scene = np.tile(blocks.repeat(40, axis=0).repeat(40, axis=1)[:height, :width], (len(frames), 1, 1, 1))
    top = rng.integers(height - frames.shape[1] + 1)
    left = rng.integers(width - frames.shape[2] + 1) if left is None else left
    scene[:, top : top + frames.shape[1], left : left + frames.shape[2]] = frames
    return scene


VARIANTS = {
    "as filmed": None,
    "dark": dark,
    "grey and flat": flat,
    "small, anywhere in a fixed view": lambda frames, rng: placed(frames[:, ::2, ::2], rng, 400, 560, None),
    "at the side of a wide view": lambda frames, rng: placed(frames, rng, 240, 800, 0),
}


def spoilt(examples, spoil, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for index, example in enumerate(examples):
        if not (path := folder / f"{index}.mp4").exists():
            video = Video(example.video)
            seconds, side = (
                (np.arange(8) + 0.5) / 8 * video.duration_seconds,
                min(240, 240 * video.width // video.height),
            )
            frames = np.stack([*video.frames(seconds, short_side=side)])
            height, width = (extent // 4 * 4 for extent in frames.shape[1:3])
            frames = spoil(frames[:, : min(height, 240), :width], np.random.default_rng(index))
            write_video(path, frames.round().clip(0, 255).astype(np.uint8), 4)
        yield replace(example, video=path)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("scratch", type=Path, help="where the copies are kept")
    chosen = arguments.parse_args()
    workouts = {example.group: example for example in examples_in(chosen.data / "clips" / "workouts")}
    sets = {"workouts": [*workouts.values()], "interactions": examples_in(chosen.data / "clips" / "interactions")}
    methods = {name: variant(method=name, threshold_from="training") for name in ("linear", "auto")}
    print_header("Footage", *(f"{name}: `{method}`" for name in sets for method in methods))
    for number, (footage, spoil) in enumerate(VARIANTS.items()):
        cells = []
        for name, examples in sets.items():
            copies = list(spoilt(examples, spoil, chosen.scratch / f"{number}-{name}")) if spoil else examples
            runs = run_trials([Trial(*fold, 0) for fold in folds_of(copies, 4, 0)], methods)
            cells += [spread([run.accuracy for run in scores]) for scores in runs.values()]
        print_row(footage, *cells)


if __name__ == "__main__":
    main()
