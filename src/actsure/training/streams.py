"""What `temporal` reads: its streams, and the time step that the annotations need."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from statistics import median

from actsure.core.errors import ActsureError, VideoError, not_one_of
from actsure.core.names import fold
from actsure.core.recording import Layout, Recording
from actsure.core.settings.groups import TemporalOptions
from actsure.extractors import EXTRACTORS, find_extractor
from actsure.extractors.base import Extractor
from actsure.features.choice import backbone_names, build_extractor, build_extractors
from actsure.io.poses import is_poses, pose_file_of, pose_rate, read_poses, video_of
from actsure.io.sequences import is_sequence
from actsure.streams.extractors import STEP_SECONDS, STREAMS, Stream
from actsure.streams.poses import PoseStream
from actsure.video import open_isolated

_STEPS_A_BOUT = 4  # of the briefest action's median
_MAX_HALVINGS = 4
_VOTING_FILES = 5
POSE = PoseStream.kind

log = logging.getLogger(__name__)


def streams_for(examples: Sequence[Recording], options: TemporalOptions) -> list[Extractor]:
    """Backbones come last, since the first one's windows are the steps. There are none for .npy files."""
    kinds = {is_sequence(example.video) for example in examples}
    if len(kinds) > 1:
        raise ActsureError(
            "The method temporal reads videos or .npy files, and this data has both. Give one kind; or, if the files "
            "hold a backbone's features, give --method kernel."
        )
    if kinds == {True}:
        return []
    for name in options.streams:
        if name not in EXTRACTORS:
            raise not_one_of("stream", name, [name for name in EXTRACTORS if name != "backbone"])
    wanted = options.streams or (STREAMS if options.region else usual_streams(examples))
    names = [name for name in EXTRACTORS if name in wanted]
    if POSE in names and options.look_ahead_seconds is not None:
        raise ActsureError("Poses are measured against their whole recording. Leave out look_ahead_seconds.")
    streams = [name for name in names if issubclass(find_extractor(name), Stream | PoseStream)]
    backbones = dict.fromkeys([*names, *(backbone_names(options.backbone) if options.backbone else ())])
    further = [name for name in backbones if name not in streams]
    if options.look_ahead_seconds is not None and further:
        raise ActsureError(f"A backbone's windows hold later frames. Leave out {further[0]} or look_ahead_seconds.")
    return with_skeleton([build_extractor(name, options) for name in streams], examples) + build_extractors(
        further, options
    )


def usual_streams(examples: Sequence[Recording]) -> tuple[str, ...]:
    """What all the recordings have: poses, video or both. Those whose files are missing have no say."""
    if any(example.region for example in examples):  # a pose file knows nothing of arenas
        return STREAMS
    files = {example.video for example in examples if example.video.exists()}
    untracked, unfilmed = ([file for file in files if not find(file)] for find in (pose_file_of, video_of))
    if untracked and unfilmed:
        raise ActsureError(
            f"{min(untracked)} has no pose file, and {min(unfilmed)} has no video. Give every recording the same."
        )
    if not files or untracked:
        if len(untracked) < len(files):
            log.warning("%s has no pose file beside it, so no recording's poses are read.", min(untracked))
        return STREAMS
    return (POSE,) if unfilmed else (POSE, *STREAMS)


def with_skeleton(extractors: Sequence[Extractor], examples: Sequence[Recording]) -> list[Extractor]:
    """The stream of poses takes the commonest skeleton among the first files. All need a rate."""
    if not any(isinstance(each, PoseStream) for each in extractors):
        return [*extractors]
    files = {path: example for example in examples if (path := pose_file_of(example.video)) and path.is_file()}
    skeletons, errors = defaultdict(list), []
    for path in islice(files, _VOTING_FILES):
        try:
            poses = read_poses(path)
            skeletons[frozenset(map(fold, poses.names))].append((poses, path))
        except VideoError as error:
            errors.append(error)
    if not skeletons:
        raise ActsureError(str(errors[0]) if errors else "No recording has a pose file. Put each beside its video.")
    rates = {path: pose_rate(path, example.frame_rate) for path, example in files.items()}
    usual = [(poses, rates[path]) for poses, path in max(skeletons.values(), key=len)]
    by_individual = any(each.subject and not each.region for each in examples)
    return [
        each.like(usual[0][0], by_individual=by_individual).for_learning(usual)
        if isinstance(each, PoseStream)
        else each
        for each in extractors
    ]


def _briefest_seconds(examples: Sequence[Recording]) -> float:
    """The median bout of the briefest action."""
    bouts = defaultdict(list)
    for interval in (interval for example in examples for interval in example.intervals if interval.label):
        bouts[interval.label].append(interval.end_seconds - interval.start_seconds)
    return max(min(map(median, bouts.values()), default=math.inf), 1e-3)


def with_time_step(examples: Sequence[Recording], options: TemporalOptions) -> TemporalOptions:
    return options.model_copy(update={"timeline_step_seconds": _step_seconds(examples, options.timeline_step_seconds)})


def _step_seconds(examples: Sequence[Recording], wanted: float | None) -> float:
    """The usual step, halved as needed, but no shorter than a frame. For .npy files, a whole number of rows."""
    halvings = math.ceil(math.log2(max(_STEPS_A_BOUT * STEP_SECONDS / _briefest_seconds(examples), 1)) - 0.05)
    step = wanted or STEP_SECONDS / 2 ** min(halvings, _MAX_HALVINGS)
    if is_sequence(examples[0].video):
        rate = min((example.layout or Layout()).rows_per_second for example in examples)
        return max(1, math.floor(step * rate + 1e-6)) / rate
    if wanted or step == STEP_SECONDS:
        return step
    rates = []
    for example in examples:
        with suppress(VideoError):  # it is told when read
            if is_poses(example.video):
                rates.append(pose_rate(example.video, example.frame_rate))
                continue
            with open_isolated(example.video, example.frame_rate) as video:
                rates.append(video.frame_rate)
    return min(max(step, round(1 / median(rates or [1]), 6)), STEP_SECONDS)
