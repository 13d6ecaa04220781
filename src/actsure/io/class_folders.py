"""A folder with a sub-folder per class, or with train/ and test/ folders that each have."""

import logging
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.names import fold
from actsure.core.settings.groups import DataSettings
from actsure.io.benchmarks import ucf101
from actsure.io.class_level import find_class_level
from actsure.io.dataset import Entry, Listing
from actsure.io.paths import inputs_among, list_files, skipped_files, visible_children
from actsure.io.skipped_files import skipped_data, skipped_videos

logger = logging.getLogger(__name__)

# Patterns match a name's letters alone, so that "01_Train set" is "trainset".
_FILLER = "(set|split|data|dataset|videos|clips)?"
_SPLIT = re.compile(
    f"{_FILLER}(train(ing|val)?|val(id|idate|idation)?|dev(el|elopment)?|test(ing)?|eval(uate|uation)?|h[oe]ldout)"
    f"{_FILLER}"
)
_NUMBERED = re.compile(r"(fold|split)[\W_]*\d+")
_NO_CLASS = re.compile(f"(raw|unlabell?ed|unsorted|originals?|sources?|backups?|old|all|extras?|te?mp){_FILLER}")


def recognise(path: Path) -> bool:
    return path.is_dir()


def read(path: Path, settings: DataSettings) -> Listing:
    files = list_files(path)
    splits = _split_folders(path, inputs_among(path, files), settings.split)
    files = [file for file in files if not splits or len(file.parts) == 1 or file.parts[0] in splits]
    videos = inputs_among(path, files)
    top = int(bool(splits))
    above = [
        (*video.parts[top:-1][:1], *takewhile(lambda name: not is_split(name), video.parts[top + 1 : -1]))
        for video in videos
    ]
    depth = top + find_class_level(path, above, settings.class_level) - 1
    skipped = skipped_files(path, files)
    problems = skipped_videos(skipped)
    unread = skipped_data([file for file in skipped if len(file.relative_to(path).parts) > top + 1])
    filled = {path.joinpath(*video.parts[: depth + 1]) for video in videos if len(video.parts) > depth + 1}
    if not filled:
        raise ActsureError(
            f"{path} has no sub-folders with videos{f' within {_listed(splits)}' if splits else ''}, and no "
            "labels.csv. Put each class's videos in a sub-folder named after it, or give a table with the columns "
            f"video and label. {' '.join(problems + unread)}".rstrip()
        )
    for message in unread:
        logger.warning("%s", message)
    if splits and len(names := sorted({folder.name for folder in filled})) > 1 and all(map(is_split, names)):
        raise ActsureError(f"{path} has the splits {_listed(names)} within splits. Give one, as {path / splits[0]}.")
    entries = []
    for video in videos:
        folders = video.parts[:-1]
        loose = len(folders) <= depth
        # Either train/run/a.mp4 or run/train/a.mp4.
        named = folders[:1] if splits else list(filter(is_split, folders[depth + 1 : depth + 2]))
        entries.append(
            Entry(
                source=str(path / video),
                video=path.resolve() / video,
                label=None if loose else folders[depth],
                group=folders[top] if depth > top and not loose else ucf101.group_of(video),
                split=named[0] if named else None,
                fault="it is in no class's folder. Move it into one" if loose else None,
            )
        )
    holders = {path.joinpath(*folder.relative_to(path).parts[: top + 1]) for folder in filled}
    problems += [
        f"{folder} holds no videos or .npy files, so it is not a class. Add some, or remove it."
        for parent in [path / split for split in splits] or [path]
        for folder in visible_children(parent)
        if folder.is_dir() and not folder.is_symlink() and folder not in holders
    ]
    return Listing(entries, problems)


def _split_folders(path: Path, videos: Sequence[Path], wanted: str | None) -> list[str]:
    """The top folders that are splits; none, if they are classes.

    A class may be called train, so one sign of a split is not enough, unless --split names the folder.
    """
    tops = sorted({video.parts[0] for video in videos if len(video.parts) > 1})
    deep = {video.parts[0] for video in videos if len(video.parts) > 2}
    asked = [top for top in tops if top in deep and wanted is not None and fold(top) == fold(wanted)]
    splits = [top for top in tops if top in asked or is_split(top)]
    others = [top for top in tops if top not in splits]
    if not splits or asked:
        return splits
    signs = (len(splits) > 1) + bool(deep & {*splits}) + all(_NO_CLASS.fullmatch(_letters(top)) for top in others)
    if signs == 1:
        logger.warning(
            "%s: the classes are read as %s. If %s is a split that holds class folders, give --split %s.",
            *(path, _listed(tops), splits[0], splits[0]),
        )
    elif signs and others and wanted is None:
        logger.warning(
            "%s is read as the splits %s, so the videos in %s are left out. If such a folder is a split too, "
            "--split reads it by its name.",
            *(path, _listed(splits), _listed(others)),
        )
    return splits if signs > 1 else []


def is_split(name: str) -> bool:
    """To fold and to split are actions too, so those need a number."""
    return bool(_SPLIT.fullmatch(_letters(name)) or _NUMBERED.fullmatch(fold(name)))


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, fold(name)))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:10]) + ", ..." * (len(names) > 10)
