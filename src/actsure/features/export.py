"""Feature sequences as .npy files, with a table that `train` reads."""

import hashlib
import io
import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, product
from pathlib import Path
from urllib.parse import quote

import numpy as np

from actsure.core.errors import ActsureError, VideoError
from actsure.core.files import below_common_folder, content_hash, write_atomically
from actsure.core.outputs import OutputGuard
from actsure.core.recording import Layout, Recording
from actsure.core.settings.groups import BackboneSettings, Options
from actsure.features.choice import check_one_backbone, choose_extractors
from actsure.features.reader import FeatureReader
from actsure.features.series import Chunk, span_of
from actsure.io.tables.table import format_table

log = logging.getLogger(__name__)


def export_features(examples: Sequence[Recording], folder: Path, options: Options, guard: OutputGuard) -> int:
    """Write a (steps, width) array for each video that can be read, and return how many."""
    videos = list(dict.fromkeys(example.video for example in examples))
    files = dict(zip(videos, _file_names(videos), strict=True))
    names = [_of_subject(files[example.video], example.subject) for example in examples]
    if any(folder.resolve() in example.video.resolve().parents for example in examples):
        raise ActsureError(f"{folder} holds the data itself. Give --out another folder.")
    check_one_backbone(options.only(BackboneSettings).backbone, "extract writes one array for a video, so it")
    reader = FeatureReader(choose_extractors(options), options)
    main = reader.outputs[0]
    is_timed = any(example.intervals or example.steps for example in examples)

    def sequences(chosen: Sequence[Recording]) -> Iterator[np.ndarray | VideoError]:
        if is_timed:
            return reader.map_recordings(lambda video, chunks: _by_time(chunks, main, video.layout or Layout()), chosen)
        return (each if isinstance(each, VideoError) else each[main].rows for each in reader.read_whole(chosen))

    out = ExportFolder(folder, names, guard)
    rows: list[dict[str, object]] = []
    facts: list[dict[str, object]] = []
    for example, name, sequence in zip(examples, names, sequences(examples), strict=True):
        if isinstance(sequence, VideoError):
            log.error("%s", sequence)
            continue
        content = io.BytesIO()
        np.save(content, sequence)
        out.write(name, content.getvalue())
        rows += _rows(name, example, files[example.video])
        facts.append(_facts(name, example, is_timed=is_timed))
    columns = [c for c in COLUMNS if c in ("video", "label") or any(row.get(c) is not None for row in rows)]
    out.write(TABLE, format_table(rows, columns).encode())
    stated = [column for column in dict.fromkeys(chain(*facts)) if any(row.get(column) is not None for row in facts)]
    if len(stated) > 1 or out.has_own(ABOUT):
        out.write(ABOUT, format_table(facts, stated).encode())
    return len(facts)


def _facts(name: str, example: Recording, *, is_timed: bool) -> dict[str, object]:
    """Its row of `about`: the rate of its rows, and the span of this file that was scored."""
    rate = (example.layout or Layout()).rows_per_second
    row: dict[str, object] = {"video": name, "rows_per_second": rate if is_timed and rate != 1 else None}
    if example.scored:
        if len(example.scored) > 1:
            log.warning("%s was scored in several spans, and its features' table gives only the first.", example.name)
        start, end = example.scored[0]
        return row | {"start_seconds": start, "end_seconds": end if np.isfinite(end) else None}
    return row


def _by_time(chunks: Iterator[Chunk], name: str, layout: Layout) -> np.ndarray:
    """A table's times mean nothing unless the rows lie as `train` will read them: `rows_per_second` to a second."""
    centres, means, duration, rows_per_second = [], [], 0.0, layout.rows_per_second
    for chunk in chunks:
        centres += [np.mean(span_of(window)) for window in chunk.windows]
        means += [window[name].mean() for window in chunk.windows]
        duration = chunk.duration_seconds
    seconds = (np.arange(max(1, round(duration * rows_per_second))) + 0.5) / rows_per_second
    return np.stack([np.interp(seconds, centres, column) for column in np.transpose(means)], axis=1, dtype=np.float32)


def _file_names(videos: Sequence[Path]) -> list[str]:
    """The videos' paths below their common folder, ending in .npy; `a.mp4` beside `a.avi` keeps its suffix."""
    paths = below_common_folder(videos)
    short = [path.with_suffix(".npy").as_posix() for path in paths]
    if len({name.casefold() for name in short}) == len(short):
        return short
    return [f"{path.as_posix()}.npy" for path in paths]


def _of_subject(name: str, subject: str | None) -> str:
    return f"{name.removesuffix('.npy')}.{quote(subject, safe=' ')}.npy" if subject else name


def _rows(name: str, example: Recording, video: str) -> Iterator[dict[str, object]]:
    """The subjects of a video with no group become a group, so that no split parts them."""
    row: dict[str, object] = {"video": name, "group": example.group or (video if example.subject else None)}
    for interval in example.intervals:
        times = {"start": interval.start_seconds, "end": interval.end_seconds, "reviewed": interval.reviewed or None}
        label = {"label": interval.label, "unknown": "true" if interval.label is None else None}
        yield row | times | label | {"split": interval.split}
    if not example.intervals and (example.scored != () or example.labels or example.unknown):
        labels = (None,) if example.unknown else example.labels or (None,)
        for split, each in product(example.splits or (None,), labels):
            yield row | {"label": each, "unknown": "true" if example.unknown else None, "split": split}


TABLE, ABOUT, MANIFEST = "labels.csv", "labels.about.csv", ".actsure-extract"
COLUMNS = ("video", "label", "group", "start", "end", "unknown", "reviewed", "split")


class ExportFolder:
    def __init__(self, path: Path, names: Iterable[str], guard: OutputGuard) -> None:
        """Raises if a file would be lost to those `names` or the table."""
        self._path, manifest = path, path / MANIFEST
        lines = manifest.read_bytes().decode(errors="replace").split() if manifest.exists() else []
        self._written = set(lines)  # a name's checksum and its content's, joined by a colon
        guard.check([path / name for name in (*names, TABLE, ABOUT)], self._is_own)

    def has_own(self, name: str) -> bool:
        return (self._path / name).is_file() and self._is_own(self._path / name)

    def write(self, name: str, content: bytes) -> None:
        """The manifest comes first, so that a run can go on after a stop at any moment."""
        self._record(self._path / name, hashlib.sha256(content).hexdigest())
        write_atomically(self._path / name, content)

    def _record(self, file: Path, checksum: str) -> None:
        if (line := f"{self._key(file)}:{checksum}") not in self._written:
            self._path.mkdir(parents=True, exist_ok=True)
            with (self._path / MANIFEST).open("ab") as manifest:
                manifest.write(f"\n{line}".encode())  # a line that was cut short spoils no other

    def _key(self, file: Path) -> str:
        name = file.relative_to(self._path).as_posix()
        return hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:16]

    def _is_own(self, file: Path) -> bool:
        return f"{self._key(file)}:{content_hash(file)}" in self._written
