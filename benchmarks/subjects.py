"""Two held-out recordings of `suturing` side by side in one video, against each alone: agreement and CPU time."""

import json
import statistics
import tempfile
from pathlib import Path

import numpy as np
from common import ACTSURE, examples_in, parser, print_header, print_row, write_video
from recording_cost import cpu_seconds

import actsure
from actsure.io.tables.table import format_table
from actsure.video import Video

RATE = 15
COLUMNS = ["subject", "left", "top", "width", "height"]
# Decoders are processes of their own. They are waited for, so that their time is counted.
TIMELINE = """
import json, sys, actsure
from actsure.video import isolated
list(actsure.load(sys.argv[1], **json.loads(sys.argv[2])).timeline_many(sys.argv[3:]))
isolated._stop_idle()
"""


def together(folder, name, videos, seconds, size, corners):
    """A video of `size` with each recording at its corner, and its table of subjects."""

    def frames():
        for pictures in zip(*(video.frames(seconds) for video in videos), strict=True):
            canvas = np.full((*size[::-1], 3), 60, np.uint8)
            for picture, (left, top) in zip(pictures, corners, strict=True):
                canvas[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
            yield canvas

    regions = [np.divide([*corner, v.width, v.height], 2 * size) for v, corner in zip(videos, corners, strict=True)]
    rows = [dict(zip(COLUMNS, [v.path.stem, *region], strict=True)) for v, region in zip(videos, regions, strict=True)]
    (table := Path(folder, f"{name}.csv")).write_text(format_table(rows, COLUMNS), encoding="utf-8")
    return write_video(Path(folder, f"{name}.mp4"), frames(), RATE), table


def agreement(first, second, seconds):
    """The share of moments with the same answer. Unknown and background are answers too."""
    answers = [[{s.label for s in each if s.start <= time < s.end} for time in seconds] for each in (first, second)]
    return np.mean([one == other for one, other in zip(*answers, strict=True)])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--groups", nargs=2, default=["F", "G"])
    arguments.add_argument("--model", type=Path, help="keeps the model, which is trained without those groups")
    arguments.add_argument("--every", type=int, default=3, help="trains on one in so many of the other recordings")
    arguments.add_argument("--repeats", type=int, default=3)
    chosen = arguments.parse_args()
    examples = examples_in(chosen.data / "recordings/suturing")
    videos = [Video([each for each in examples if each.group == group][-1].video) for group in chosen.groups]
    seconds = np.arange(0, min(video.duration_seconds for video in videos) - 1e-6, 1 / RATE)
    width, height = videos[0].width, videos[0].height
    with tempfile.TemporaryDirectory() as scratch:
        if not (model := chosen.model or Path(scratch, "model")).exists():
            training = [example for example in examples if example.group not in chosen.groups][:: chosen.every]
            actsure.train(training, streams=("flow", "subject", "image"), out=model)
        # Cut to one length and encoded alike, so that both ways have the same work.
        alone = [write_video(Path(scratch, video.path.name), video.frames(seconds), RATE) for video in videos]
        pair = together(scratch, "pair", videos, seconds, (2 * width, height), [(0, 0), (width, 0)])
        apart = together(scratch, "apart", videos, seconds, (2 * width + 90, height + 70), [(21, 13), (width + 55, 41)])

        def timelines(paths, **settings):
            answers = actsure.load(model, cache=Path(scratch, "cache"), **settings).timeline_many(paths)
            return [own for answer in answers for own in answer.by_subject()]

        originals = list(actsure.load(model).timeline_many([video.path for video in videos]))
        print(f"The first {seconds[-1]:.0f} s of each; the share of it that agrees with the recording's own timeline.")
        print_header("Video", *(video.path.stem for video in videos))
        for name, found in {
            "side by side": timelines(pair[:1], subjects=pair[1]),
            "on a wider picture, off any grid": timelines(apart[:1], subjects=apart[1]),
            "alone, cut and encoded again": timelines(alone),
            "side by side, against the neighbour's": timelines(pair[:1], subjects=pair[1])[::-1],
        }.items():
            print_row(name, *(f"{agreement(*two, seconds):.1%}" for two in zip(found, originals, strict=True)))

        ways = {"the two alone, in one call": (alone, {}), "side by side": (pair[:1], {"subjects": str(pair[1])})}
        used = {name: [] for name in ways}
        for repeat in range(chosen.repeats):
            for name, (paths, settings) in ways.items():
                given = json.dumps(settings | {"cache": str(Path(scratch, f"{name} {repeat}"))})
                used[name].append(cpu_seconds([ACTSURE[0], "-c", TIMELINE, model, given, *paths]))
        print_header("Timelines of", "CPU seconds, with the decoders'", "Ratio of the medians")
        for name, times in used.items() if chosen.repeats else ():
            ratio = statistics.median(times) / statistics.median(next(iter(used.values())))
            print_row(name, ", ".join(f"{each:.1f}" for each in times), f"{ratio:.2f}")


if __name__ == "__main__":
    main()
