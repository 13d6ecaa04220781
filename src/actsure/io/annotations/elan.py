"""ELAN's .eaf: tiers of annotations in milliseconds, each value a label."""

import logging
import math
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from actsure.core.errors import ActsureError
from actsure.core.names import fold, keyword, tidy
from actsure.core.settings.groups import DataSettings
from actsure.io.annotations.elan_subjects import subjects_with_regions, tier_subject
from actsure.io.conventions import find_by_name, marked_entry
from actsure.io.dataset import Entry, Listing
from actsure.io.locate import find_candidates
from actsure.io.markup import read_xml
from actsure.io.paths import is_input

logger = logging.getLogger(__name__)

MAX_BYTES = 50_000_000
TIER_TYPE = "actsure"  # of the tiers that a timeline is written to, which are read together

_MAX_DEPTH = 100  # of tiers that refer to one another


def is_export(file: Path) -> bool:
    return file.suffix.lower() == ".eaf"


def read(files: list[Path], settings: DataSettings) -> Listing:
    listed, arenas = [], subjects_with_regions(settings)
    for file in files:
        document = _parse(file)
        name, origin_ms = _media(file, document, settings)
        listed.append((name, Entry(str(file), None, None)))  # it is a video even with no annotation
        subjects = {tier: tier_subject(tier, _participant(document, tier), arenas) for tier in document.tiers}
        tiers = {tier: subjects[tier] for tier in _tiers(file, document, subjects, settings)}
        listed += [(name, Entry(str(file), None, None, subject=subject)) for subject in tiers.values() if subject]
        listed += [(name, entry) for entry in _entries(file, document, tiers, origin_ms)]
    sources = {name: entry.source for name, entry in reversed(listed)}
    # ELAN writes a path as it is, and other programs percent-encode it.
    found = find_candidates((name for name in sources if "%" in name), files[0].parent, settings.videos)
    names = {name: name if found.get(name) else unquote(name).replace("\0", "") for name in sources}
    videos, problems = find_by_name({names[name]: sources[name] for name in names}, files[0].parent, settings.videos)
    return Listing([replace(entry, video=videos[names[name]]) for name, entry in listed], problems)


def _parse(file: Path) -> Any:
    from pympi import Eaf

    if file.stat().st_size > MAX_BYTES:
        raise ActsureError(f"{file} is past the limit of {MAX_BYTES // 10**6} MB. Save the tiers of actions alone.")

    read_xml(file, "a sound ELAN file", "Open it in ELAN and save it again.")  # pympi's parser expands entities
    try:
        document = Eaf(file, suppress_version_warning=True)
    except Exception as error:  # pympi has no error of its own, and hides the XML parser's
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error.__context__ or error
        raise ActsureError(f"{file} is not a sound ELAN file ({cause}). Open it in ELAN and save it again.") from None
    if (units := document.header.get("TIME_UNITS", "milliseconds")) != "milliseconds":
        raise ActsureError(f"{file} counts time in {units!r}. Convert its times to milliseconds.")
    return document


def _media(file: Path, document: Any, settings: DataSettings) -> tuple[str, int]:
    """The first video linked, and its time at the annotations' zero. Failing that, one named like the sound or file."""
    linked = [media for media in document.media_descriptors if media.get("MEDIA_URL")]
    videos = [media for media in linked if is_input(Path(media["MEDIA_URL"]))]
    if not linked:
        return f"{file.stem}.mp4", 0
    media = (videos or linked)[0]
    name = re.sub(r"^file:(?://)?(?:/(?=[A-Za-z]:))?", "", media["MEDIA_URL"])
    relative = media.get("RELATIVE_MEDIA_URL", "").removeprefix("file:")
    if videos and not settings.videos:
        beside = (path for path in (relative, unquote(relative)) if os.path.isfile(file.parent / path))  # noqa: PTH113
        name = next(beside, name)
    origin = media.get("TIME_ORIGIN", "0")
    if not re.fullmatch(r"-?[0-9]{1,12}", origin) or "\0" in name:
        raise ActsureError(f"{file}: its link to the video is damaged. Link the video again in ELAN.")
    # A sound file may lie beside the video, and must not be taken for it.
    return name if videos else f"{os.path.splitext(name)[0]}.mp4", int(origin)  # noqa: PTH122


def _values(tier: Any) -> dict[str, str]:
    aligned, referring, *_ = tier
    return {key: tidy(each[2]) for key, each in aligned.items()} | {
        key: tidy(each[1]) for key, each in referring.items()
    }


def _participant(document: Any, tier: str) -> str:
    """A tier that names none has its parent's."""
    for _ in range(_MAX_DEPTH):
        attributes = document.tiers[tier][2]
        if attributes.get("PARTICIPANT") or (tier := attributes.get("PARENT_REF")) not in document.tiers:
            break
    return str(attributes.get("PARTICIPANT") or "")


def _tiers(file: Path, document: Any, subjects: Mapping[str, str | None], settings: DataSettings) -> list[str]:
    counts = {name: sum(map(bool, _values(tier).values())) for name, tier in document.tiers.items()}
    types = {name: tier[2].get("LINGUISTIC_TYPE_REF") for name, tier in document.tiers.items()}
    chosen = choose_tiers(file, counts, [name for name in types if types[name] == TIER_TYPE], subjects, settings)
    # An empty tier of the same type is that of a subject who did nothing.
    read_types = set() if settings.tiers else {TIER_TYPE, *(types[name] for name in chosen)}
    return [name for name in types if name in chosen or (not counts[name] and types[name] in read_types)]


def choose_tiers(
    file: Path,
    counts: Mapping[str, int],
    own: Collection[str],
    subjects: Mapping[str, str | None],
    settings: DataSettings,
) -> list[str]:
    """The tiers to read, from the number of annotations on each. `own` are those that a timeline was written to."""
    filled = [name for name in counts if counts[name]]
    choices = ", ".join(f"{name} ({counts[name]})" for name in filled) or "none"
    if settings.tiers:
        found = {
            wanted: [name for name in counts if tidy(name) == tidy(wanted)]
            or [name for name in counts if keyword(tidy(name)) == keyword(tidy(wanted))]
            for wanted in settings.tiers
        }
        chosen = [name for name in counts if any(name in names for names in found.values())]
        absent = ", ".join(repr(wanted) for wanted in found if not found[wanted])
        if not chosen:
            raise ActsureError(f"{file} has no tier {absent}. Set tiers to some of these: {choices}.")
        if absent:
            logger.warning("%s has no tier %s. Its tiers are: %s.", file, absent, choices)
        return chosen
    is_one_each = len({fold(subject) for name in filled if (subject := subjects[name])}) == len(filled)
    if len(filled) > 1 and not set(filled) <= set(own) and not is_one_each:
        raise ActsureError(
            f'{file} has annotations on several tiers: {choices}. Name those that hold actions: --set tiers="a,b".'
        )
    return filled


def _entries(file: Path, document: Any, tiers: Mapping[str, str | None], origin_ms: int) -> Iterator[Entry]:
    """`tiers` gives each one's subject."""
    aligned = {key: each[:2] for tier in document.tiers.values() for key, each in tier[0].items()}
    parents: dict[str, str] = {}
    for _, referring, *_ in document.tiers.values():
        # Annotations that share a parent divide it, and have no times of their own.
        children = Counter(each[0] for each in referring.values())
        parents |= {key: each[0] for key, each in referring.items() if children[each[0]] == 1}
    for tier, subject in tiers.items():
        values = _values(document.tiers[tier])
        if empty := sum(not value for value in values.values()):
            logger.warning("%s, tier %r: annotations with no value are skipped: %d.", file, tier, empty)
        for number, (key, value) in enumerate(values.items(), start=1):
            if not value:
                continue
            for _ in range(_MAX_DEPTH):
                if key not in parents:
                    break
                key = parents[key]
            start, end = (document.timeslots.get(slot) for slot in aligned.get(key, (None, None)))
            source = f"{file}, tier {tier!r}, annotation {number}"
            if start is None or end is None or max(abs(start), abs(end)) > 10**12:
                fault = "it has no start and end of its own. Align it in ELAN, or use its parent tier"
                yield marked_entry(source, None, value, (math.nan, math.nan), fault)
            else:
                span = (start + origin_ms) / 1000, (end + origin_ms) / 1000
                yield replace(marked_entry(source, None, value, span), subject=subject)
