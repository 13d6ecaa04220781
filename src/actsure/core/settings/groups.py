"""The settings that several commands and methods share. A layer below the commands gets only its own group."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, SecretStr

from actsure.core.settings.base import Listed, Settings, setting, split_commas

MIN_REGION_SHARE = 0.01  # of the frame's width and of its height
REJECT_RATE = 0.05
CLUSTERS = 12
_STRETCH_LEVELS = "Brighten dim or flat footage before a backbone sees it."
# Each setting that a table beside DATA stands for, and what follows DATA's name in the table's.
SIDECARS = {name: f".{name}.csv" for name in ("about", "subjects", "checks")}


def _inside_frame(region: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    left, top, width, height = region
    if min(left, top) < 0 or min(width, height) < MIN_REGION_SHARE or max(left + width, top + height) > 1 + 1e-9:
        raise ValueError(
            "Give left, top, width and height as shares of the frame, such as 0.5,0,0.5,1 for its right half"
        )
    return region


def _span(value: Any) -> tuple[float, float]:
    with suppress(TypeError, ValueError):
        start, end = map(float, value.split(",") if isinstance(value, str) else value)
        if 0 <= start < end:
            return start, end
    raise ValueError("Give the start and a later end in seconds, such as 12,15.5")


def _tables(value: object) -> object:
    """A path may hold a comma, so only Python and a config file can list several."""
    return value if isinstance(value, list | tuple) else [] if str(value).lower() == "none" else [value]


def _as_secret(value: object) -> SecretStr:
    """Any value will do, since the error for a wrong one would print it."""
    return value if isinstance(value, SecretStr) else SecretStr(str(value))


class Seed(Settings):
    seed: int = setting(0, "Seeds the folds and every other random choice.", ge=0, lt=2**31)


class RunSettings(Settings):
    """Where features are computed and kept. No model stores these."""

    device: str = setting("auto", "cpu, cuda, cuda:N or mps. auto prefers a GPU.")
    precision: Literal["auto", "float32", "bfloat16", "float16", "int8"] = setting(
        "auto", "The arithmetic of a backbone. auto chooses by the device."
    )
    cache: Path | None = setting(None, "The folder that features are kept in; also the variable ACTSURE_CACHE.")
    cluster: str | None = setting(None, "Compute features on a Ray cluster: its address, or local.")


class Trust(Settings):
    """Only the caller can give this. No model stores it."""

    trust_code: bool = setting(False, "Let a model import and run the backbone or head of your own that it names.")


class Rates(Settings):
    """What a file may not say of itself. A model remembers those that it was trained with."""

    rows_per_second: float = setting(1.0, "How many rows of a .npy file make a second.", gt=0)
    transposed: bool = setting(False, "The .npy files hold (width, steps), not (steps, width).")
    frame_rate: float | None = setting(
        None, "Frames a second, of videos and pose files that state none.", gt=0, le=100_000
    )


class Facts(Rates):
    """What is put on each recording before it is read."""

    subjects: Path | None = setting(
        None, "A table of the arenas in the picture; each subject gets its own answers. none is the whole picture."
    )
    videos: Path | None = setting(None, "The folder of the videos that a table names, if they are not beside it.")


class TaskName(Settings):
    task: Literal["videos", "steps", "timeline"] = setting(
        "videos", "What a public benchmark is read for. In review, timeline opens the editor with a model of clips."
    )


class AnnotationSettings(TaskName):
    split: str | None = setting(None, "The part of the data to use, such as train.")
    classes: Listed[str] = setting((), "Keep only these classes.")
    class_level: int | None = setting(
        None, "The level of folders that holds the classes: 1 for groom/ada/, 2 for ada/groom/.", ge=1, le=100
    )
    tiers: Listed[str] = setting((), "The ELAN tiers to read, if there are several.")
    point_seconds: float = setting(1.0, "How long a point event counts.", gt=0)
    annotation_frame_rate: float | None = setting(
        None, "The rate at which the annotations count frames, if it is not the video's.", gt=0
    )
    unannotated: Literal["ask", "background", "unlabelled"] = setting(
        "ask",
        "What time with no annotation is. Unlabelled time is neither learnt nor scored. ask takes it as background, "
        "but stops at a stretch that looks unscored.",
    )
    about: Annotated[tuple[Path, ...], BeforeValidator(_tables)] = setting(
        (), "A table of facts about each video or subject, or none. Without it, NAME.about.csv beside NAME.csv."
    )
    steps: Path | None = setting(None, "A table of the steps within each labelled video.")
    hmdb51_overlap: bool = setting(True, "Keep the eight classes of HMDB51 that UCF101 shares.")
    unknown_sets: Listed[str] = setting((), "Benchmarks whose videos are all unknown actions, such as hmdb51.")


class DataSettings(Facts, AnnotationSettings):
    """How DATA is read."""


class Region(Settings):
    region: (
        Annotated[tuple[float, float, float, float], BeforeValidator(split_commas), AfterValidator(_inside_frame)]
        | None
    ) = setting(None, "The part of the frame to look at: left, top, width and height as shares, such as 0.5,0,0.5,1.")


class Smoothing(Settings):
    min_segment_seconds: float = setting(0.0, "The shortest segment of a timeline.", ge=0)
    smoothing: float = setting(2.0, "What a change of action costs in a timeline. More gives fewer segments.", ge=0)


class Delay(Settings):
    delay_seconds: float = setting(2.0, "How long a live answer may wait for later frames.", ge=0, le=60)


class Top(Settings):
    top: int | None = setting(None, "How many classes an answer ranks (all), or moments a search gives (10).", ge=1)


class AnswerSettings(Facts, Region, Smoothing, Delay, Top, Trust):
    """How a model is used. They may differ from one use to the next."""

    step_probabilities: bool = setting(False, "Fill Timeline.probabilities, with each class's at each step.")


class Framing(Settings):
    """What a backbone is shown of a window."""

    test_crops: int = setting(1, "How many crops of each window are averaged.", ge=1, le=9)
    stretch_levels: bool = setting(False, _STRETCH_LEVELS)


class Focus(Settings):
    focus: bool = setting(False, "Add a close view of what moves, where that is small or off centre.")


class FramingSettings(Focus, Framing):
    """Part of an extractor's config."""


class BackboneSizes(Framing):
    weights: str = setting("hub", "The backbone's starting weights: hub, random or a checkpoint file.")
    depth: int | None = setting(None, "A ResNet's depth, or how many layers of vjepa2 or siglip2 run.")
    frames: int | None = setting(None, "Frames in a window, if not the backbone's own number.", ge=1, le=256)
    short_side: int | None = setting(None, "The size that frames are scaled to, in pixels.", ge=16, le=1024)
    crop_size: int | None = setting(None, "The size that they are then cropped to.", ge=16, le=1024)


class Backbone(Settings):
    backbone: str = setting(
        "xclip",
        "vjepa2, siglip2, dinov2, resnet, i3d, tsm, slowfast, tpn, resnet3d, a hub name, a folder or "
        "package.module:Name; or several, as in xclip,vjepa2.",
    )


class BackboneSettings(BackboneSizes, Backbone):
    """A backbone, and what it is shown."""


class TimeStep(Settings):
    timeline_step_seconds: float | None = setting(
        None, "The time step of the streams. Without it, 0.2, or less where bouts are brief.", ge=0.001
    )


class FeatureSettings(BackboneSettings, Focus, Seed, TimeStep):
    """What configures an extractor."""


class ClipWindows(Settings):
    window_seconds: float = setting(10.0, "A clip is tiled with windows of about this length.", ge=0.1)
    max_windows: int = setting(32, "Past this many, windows are spread over the clip with gaps.", ge=1, le=4096)
    frame_stride: int | None = setting(None, "Take every n-th frame, instead of spreading them over a window.", ge=1)
    test_clips: int | None = setting(None, "A fixed number of windows for each clip.", ge=1, le=4096)


class TimelineWindows(Settings):
    timeline_window_seconds: float = setting(2.0, "The length of a backbone's windows in a timeline.", ge=0.1)
    timeline_stride_seconds: float = setting(1.0, "The time from one of those windows to the next.", ge=0.04)


class MaxSteps(Settings):
    max_steps: int = setting(64, "A longer sequence of features is averaged down to this many rows.", ge=1, le=10_000)


class Rows(MaxSteps):
    rows: Literal["windows", "frames"] = setting("windows", "What each row of a clip's features stands for.")


class Excerpts(Settings):
    timeline_windows: int | None = setting(
        None,
        "How many excerpts of each training clip timelines are learnt from; 0 reads none. Without it, some of the "
        "clips give one each.",
        ge=0,
        le=64,
    )


class ReadingSettings(RunSettings, Region, ClipWindows, TimelineWindows, Rows, Excerpts, TimeStep):
    """Which windows of a video are read, and how they become rows."""


class Holdout(Seed):
    reject_rate: float | None = setting(
        None,
        f"The share of known actions that may be called unknown. Without it, {REJECT_RATE}, or the least that so "
        "little data can promise.",
        ge=0,
        lt=1,
    )
    folds: int = setting(5, "Folds by group, which set the thresholds and give the held-out figures.", ge=2, le=100)


class HoldoutSettings(Holdout):
    error_rate: float = setting(0.05, "The share of sure answers for known actions that may be wrong.", gt=0, lt=1)
    threshold_from: Literal["held-out", "training"] = setting(
        "held-out", "The scores that set the threshold. training is DEAR's rule, which promises nothing."
    )


class MethodName(Settings):
    method: str = setting(
        "auto",
        "How to learn. auto is kernel for clips, and temporal for data with times. "
        "Give a method's name with --help to see its own settings.",
    )


class Options(MethodName, RunSettings, Region, Holdout, TimelineWindows):
    """What every method has."""


class ClipOptions(Options, HoldoutSettings, BackboneSettings, ClipWindows, Rows, Excerpts):
    """What every method for clips has."""

    stretch_levels: bool = setting(True, _STRETCH_LEVELS)


class KernelOptions(ClipOptions, Focus):
    """Of `auto`, which alone reads a close view."""


class Streams(BackboneSizes, Focus, TimeStep):
    streams: Listed[str] = setting((), "What to read of a recording: pose, flow, subject, image or a backbone's name.")
    backbone: str | None = setting(None, "A backbone to read as well.")


class TemporalOptions(Options, Streams):
    look_ahead_seconds: float | None = setting(
        None, "How far past a step the model may read to score it. 0 makes the scores causal.", ge=0
    )
    networks: bool = setting(True, "Try MS-TCN beside the kernel model, which takes most of the training time.")


class NameSettings(RunSettings, Region, Seed, BackboneSettings, Focus, ClipWindows, TimelineWindows):
    """For answers with no training."""


class NameOptions(Options, NameSettings):
    """What a model of action names holds in place of a method's options."""


class CompareSettings(Seed):
    methods: Listed[str] = setting((), "The methods. Without it, auto, linear and, for clips, softmax and dear.")
    test_split: str | None = setting(None, "The part of --test to use.")
    test_folds: int = setting(4, "Folds by group, where there is no --test.", ge=2, le=100)
    repeats: int | None = setting(None, "How many seeds: 1, or 3 with --test.", ge=1, le=100)


class TimelineOutputs(Settings):
    truth: Path | None = setting(None, "Annotations to draw beneath the bands of --out FILE.html.")
    clips: Path | None = setting(None, "A folder to cut each bout into.")
    font: str | None = setting(None, "A font's file or family name, for --out FILE.mp4.")


class SummarySettings(DataSettings, Seed):
    """The rows of a summary, and its error bars."""

    point_seconds: float = setting(0.0, "How long a point event counts.", ge=0)
    by: Listed[str] = setting(
        ("video", "subject"), "The columns that make a row: these two, group, or any of about. none pools everything."
    )
    bin_seconds: float | None = setting(None, "The length of a time bin. Without it, the whole recording.", ge=0.001)
    contrast: str | None = setting(
        None, "A column of about, such as treatment, whose values are tested against each other."
    )
    transitions: bool = setting(False, "Give instead how often each action follows each other.")
    draw_checks: int | None = setting(None, "Give so many random moments to label instead.", ge=1, le=100_000)
    checks: Path | None = setting(
        None, "That table, filled in, or none. Each share is then corrected. Without it, NAME.checks.csv."
    )


class Like(Settings):
    like_span: Annotated[tuple[float, float], BeforeValidator(_span)] | None = setting(
        None, "The seconds of --like that are the example, such as 62,65.5."
    )
    like_subject: str | None = setting(None, "Which of that video's subjects is the example.")


class SearchSettings(RunSettings, Facts, Region, Seed, Top, Like, Streams, ClipWindows):
    timeline_window_seconds: float = setting(2.0, "The length of a backbone's windows in a recording.", ge=0.1)
    stretch_levels: bool = setting(True, _STRETCH_LEVELS)


class DiscoverSettings(RunSettings, Facts, Region, Seed, Trust, Streams):
    clusters: int = setting(CLUSTERS, "How many clusters to give, at most.", ge=1, le=100)


class Port(Settings):
    port: int = setting(0, "The port to listen on. 0 takes any free one.", ge=0, le=65_535)


class ReviewSettings(DataSettings, Seed, Port, Top):
    """What the page reads its tables with."""


class ServiceSettings(Port):
    """Whom `serve` answers, and how much it takes."""

    host: str = setting("127.0.0.1", "The address to listen on.")
    token: Annotated[SecretStr, BeforeValidator(_as_secret)] | None = setting(
        None, "The secret that other machines must send. The variable ACTSURE_TOKEN is a safer place for it."
    )
    max_requests: int = setting(32, "How many requests may be under way at once.", ge=1, le=10_000)
    max_upload_megabytes: float = setting(200.0, "The largest upload.", gt=0, le=1e6)
    max_upload_seconds: float = setting(3600.0, "The longest video.", gt=0)
