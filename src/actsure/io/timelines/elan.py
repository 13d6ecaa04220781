"""ELAN's .eaf. Each subject has a tier. One cannot hold annotations that overlap, so those go on further tiers."""

import mimetypes
import os
from contextlib import suppress
from pathlib import Path

from actsure.core.results import Timeline
from actsure.io.annotations.elan import TIER_TYPE
from actsure.io.timelines.cues import cues, lanes, located, printable, subjects


def to_eaf(timeline: Timeline, folder: Path) -> bytes:
    from pympi.Elan import Eaf, to_string

    document = Eaf(author="actsure")
    document.remove_tier("default")
    document.add_linguistic_type(TIER_TYPE)
    document.header["TIME_UNITS"] = "milliseconds"
    video = located(timeline.video)
    # ELAN takes what follows file:// for a path, and does not decode it. A network share keeps two slashes.
    path = printable(video.as_posix())
    url = f"file:{path}" if path.startswith("//") else f"file:///{path.removeprefix('/')}"
    relative = None
    with suppress(ValueError):  # on another drive
        relative = printable(Path(os.path.relpath(video, folder)).as_posix())
        relative = relative if relative.startswith("../") else f"./{relative}"
    document.add_linked_file(url, relative, mimetypes.guess_type(video.name)[0] or "video/*")
    everyone = cues(timeline)
    for subject in subjects(timeline):
        for number, lane in enumerate(lanes(cue for cue in everyone if cue.subject == subject) or [[]], start=1):
            tier = ("actions" if number == 1 else f"actions {number}") + (subject and f"@{subject}")
            document.add_tier(tier, TIER_TYPE, part=subject or None)
            for cue in lane:
                document.add_annotation(tier, cue.start_ms, cue.end_ms, cue.text)
    document.properties = [("lastUsedAnnotationId", document.maxaid)]  # ELAN numbers new annotations from it
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{to_string(document)}'.encode()
