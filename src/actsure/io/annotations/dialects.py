"""Formats that are a table of video, label and times under other names. A new one is a row of `DIALECTS`.

Each says where to find these fields, of which a row needs only a label and its times:

    video, arena, subject, group, split, tier      what the row is about
    label, modifier                                what happens
    start, end, duration                           an interval
    time or frame, event                           a moment, and whether something starts or stops then
    milliseconds                                   the rest of a time that is given in whole seconds
    unit, rate, first_frame or first_time          how time and frames were counted
    clock_start, video_start                       the times of day at which the file's clock and the video start
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from actsure.io.tables.columns import RATE_HEADING, SUBJECT_HEADING, UNIT_HEADING, UNIT_WORDS, VIDEO_HEADING


@dataclass(frozen=True)
class Dialect:
    name: str
    # intervals: a row has a start and an end. events: a row starts or stops an action. samples: a row is a moment,
    # and its other columns hold labels. flags: likewise, but they are behaviours and hold 0 or 1. clips: no times.
    rows: Literal["intervals", "events", "samples", "flags", "clips"]
    # Each field's headings, as patterns of their letters and digits in lower case. The first that is there is used.
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    required: tuple[str, ...] = ()  # the fields that a header must have
    signature: str = ""  # a pattern that one of the first lines matches
    row: str = ""  # with no columns, the pattern of a row; its groups are fields
    facts: tuple[str, ...] = ()  # patterns of other lines, whose groups are fields of all the rows below
    json: Mapping[str, str] = field(default_factory=dict)  # the keys of a video's annotations and of their fields
    frames: Literal["never", "always", "if whole"] = "never"  # frames count from 1, and both ends are included
    background: tuple[str, ...] = ()  # the labels that fill the time between behaviours
    not_behaviours: str = ""  # a pattern of the headings of other columns of 0 and 1
    heading_suffix: str = ""  # a pattern of what follows a behaviour's name in its heading
    class_names: str = ""  # where labels are numbers: the file beside it with a name a line


_ = r"[\s,;|]+"  # between fields, however the file was saved again
_NUMBER = r"\d+(?:[.,]\d+)?(?:e[-+]?\d+)?"
_MOVIES = rf"(?P<video>.+?\.(?:seq|avi|mp4|mov|mkv|mpg|wmv|m4v|mj2))(?:{_}.*)?"
_VIDEO = (VIDEO_HEADING,)
_LABEL = ("label", "behaviou?r")
_ETHOVISION_FACTS = (
    rf"Video file{_}(?P<video>.+)",
    rf"Arena name{_}(?P<arena>.+)",
    rf"Subject name{_}(?P<subject>.+)",
    rf"Start time{_}(?P<clock_start>.+)",
    rf"Video start time{_}(?P<video_start>.+)",
)

DIALECTS = (
    Dialect(
        "an Observer XT event log",
        "events",
        columns={
            "video": (*_VIDEO, "observation(name)?"),
            "time": ("timerelativesf", "timerelativehmsf", "timerelativehms"),
            "milliseconds": ("timerelativef",),
            "duration": ("durationsf",),
            "label": _LABEL,
            "event": ("eventtype",),
            "subject": ("subject",),
            "modifier": ("modifier1?",),
            "tier": ("eventlog",),
        },
        required=("time", "label", "event"),
    ),
    Dialect(
        "an EthoVision manual scoring log",
        "events",
        columns={
            "video": _VIDEO,
            "time": ("trialtime",),
            "label": _LABEL,
            "event": ("event",),
            "subject": ("subject",),
        },
        required=("time", "label", "event"),
        facts=_ETHOVISION_FACTS,
    ),
    Dialect(
        "EthoVision's raw data",
        "flags",
        columns={"video": _VIDEO, "time": ("trialtime",), "recording": ("recordingtime",)},
        required=("time", "recording"),
        facts=_ETHOVISION_FACTS,
        not_behaviours=r"in ?zone.*|zone.*|result ?\d*|trial ?control.*",
        heading_suffix=r"\s*[(（](mutually exclusive|start-stop|point event)[)）]",
    ),
    Dialect(
        "a Solomon Coder sheet",
        "samples",
        columns={
            "video": _VIDEO,
            "frame": ("frames?(index|idx|number|num|no|id)?",),
            "time": ("time(s|secs?|seconds)?", f"time(in)?({UNIT_WORDS})"),
            "unit": (UNIT_HEADING,),
            "rate": (RATE_HEADING,),
            "subject": (SUBJECT_HEADING,),
            "group": ("group",),
            "split": ("split",),
        },
        background=("background",),
    ),
    Dialect(
        "a Caltech Behavior Annotator file",
        "intervals",
        signature=rf"Caltech Behavior Annotator.*|S\d+:{_}start{_}end{_}type",
        facts=(rf"(?P<tier>S\d+):{_}start{_}end{_}type", "-+"),
        row=rf"(?P<start>\d+){_}(?P<end>\d+){_}(?P<label>.+)",
        frames="always",
        background=("other", "base", "background"),
    ),
    Dialect(
        "a Bento annotation file",
        "intervals",
        signature="Bento annotation file.*|List of annotations:",
        facts=(
            rf"Movie file(?:\(s\)|s)?:(?:{_})?{_MOVIES}",
            rf"(?!>|Stimulus name:){_MOVIES}",  # MARS writes them on the next line
            rf"Annotation start time:{_}(?P<first_time>{_NUMBER})",
            rf"Annotation start frame:{_}(?P<first_frame>{_NUMBER})",
            rf"Annotation framerate:{_}(?P<rate>{_NUMBER})",
            r"(?P<tier>.*[^-])-{10}",
            ">(?P<label>.+)",
            f"Start{_}Stop{_}Duration",
        ),
        row=rf"(?P<start>{_NUMBER}){_}(?P<end>{_NUMBER}){_}(?P<duration>{_NUMBER})",
        frames="if whole",
        background=("other",),
    ),
    Dialect(
        "ActivityNet's JSON",
        "intervals",
        json={"videos": "database", "rows": "annotations", "span": "segment", "label": "label", "split": "subset"},
    ),
    Dialect(
        "an MMAction2 list",
        "clips",
        row=rf"(?P<video>[^,;|\t]+\.\w{{2,5}}){_}(?P<label>\d+(?: +\d+)*)",
        class_names="label_map*.txt",
    ),
)
