"""A table that `review` copied from other annotations stands in their place, where both are given."""

import logging
import os
from collections import defaultdict
from functools import cache

from actsure.core.recording import file_of
from actsure.io.dataset import Entry

log = logging.getLogger(__name__)


def file_name(entry: Entry) -> str:
    """As `copy_of` has it. The folder is left out, so that either file can be moved."""
    return file.name if (file := file_of(entry.source)) else ""


def without_corrected(entries: list[Entry]) -> list[Entry]:
    """A copy's `copy_of` is longer than its original's, which tells the two apart if they have one name."""
    real = cache(os.path.realpath)
    copies: dict[str, dict[tuple[str, ...], str]] = defaultdict(dict)
    for entry in entries:
        if entry.copy_of and entry.video:
            copies[real(entry.video)][entry.copy_of] = entry.file
    if not copies:
        return entries
    kept, replaced, beside = [], set(), dict[tuple[str, str], tuple[str, ...]]()
    for entry in entries:
        own = copies.get(real(entry.video), {}) if entry.video else {}
        later = {names: file for names, file in own.items() if len(names) > len(entry.copy_of)}
        if by := [file for names, file in later.items() if file_name(entry) in names]:
            replaced.add(by[0])
        elif not (entry.reviewed and entry.only_lists):  # what is left of a copied review whose rows were all deleted
            kept.append(entry)
            if entry.label and not entry.reviewed:
                beside |= {(file, file_name(entry)): names for names, file in later.items() if file != entry.file}
    for file in sorted(replaced):
        log.info("%s replaces the annotations that it was copied from.", file)
    for (file, other), names in beside.items():
        if file not in replaced:
            log.warning(
                "%s corrects %s, but %s annotates the same videos, and both are read. If that is the same file under "
                "another name, leave it out.",
                *(file, " and ".join(names), other),
            )
    return kept
