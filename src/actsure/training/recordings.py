"""Annotated recordings, read and labelled window by window. Time with no annotation is a class of its own."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from actsure.calibration.folds import assign_folds, held_out_rows, is_learnt
from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Interval, Recording
from actsure.core.results import BACKGROUND, HeldOutBy
from actsure.core.settings.groups import Options, TemporalOptions
from actsure.core.settings.networks import TokenSettings
from actsure.features.reader import FeatureReader
from actsure.features.series import Chunk, Features, span_of
from actsure.io.check import late_intervals
from actsure.io.conventions import MAX_CLASSES
from actsure.io.subjects import as_groups
from actsure.methods.base import Samples, Splits
from actsure.methods.recordings.steps import StepTable, step_rows
from actsure.methods.table import method_class
from actsure.training.fitting import Fitting
from actsure.training.samples import TrainingSet, check_widths, extractors_for, groups_of, task_of
from actsure.training.streams import streams_for, with_time_step
from actsure.training.window_labels import cells, coverage, overlap_share, time_blocks

# Actions are learnt as overlapping once one spends this share of its time beside another; less is loose boundaries.
_OVERLAP = 0.2
_EXEMPLAR_SECONDS = 2.0
# Folds are of use only if they can teach each other this share of the actions' time.
_TAUGHT = 0.5

log = logging.getLogger(__name__)

Spans = tuple[tuple[float, float], ...]


@dataclass(frozen=True, kw_only=True)
class Windows(TrainingSet):
    """The samples are all the windows of the recordings, end to end."""

    spans: np.ndarray  # (windows, 2)
    origin: np.ndarray  # (windows,): each one's recording
    held_out_by: HeldOutBy  # what the samples' groups are
    unseen: Sequence[Spans]  # of each recording

    @cached_property
    def stride_seconds(self) -> float:
        strides = np.diff(self.spans[:, 0])[np.diff(self.origin) == 0]
        return float(np.median(strides if len(strides) else np.diff(self.spans)))

    def by_recording(self, array: np.ndarray) -> list[np.ndarray]:
        return np.split(array, np.flatnonzero(np.diff(self.origin)) + 1)

    def splits(self, fitting: Fitting) -> Splits:
        """The gap between two blocks of time is learnt by no fold, and scored with the block before it."""
        holdout, targets, groups = fitting.holdout, self.samples.targets, self.samples.groups
        if holdout.threshold_from != "held-out":
            return []
        learnt, folds = (groups >= 0) & targets.any(axis=1), np.zeros(groups.max() + 2, dtype=int)
        # A recording with no label teaches no fold, so any may hold it out.
        folds[groups[learnt]] = assign_folds(targets[learnt], groups[learnt], holdout.folds, holdout.seed)
        folds = folds[groups[np.maximum.accumulate(np.where(groups >= 0, np.arange(len(groups)), 0))]]
        splits = [(np.flatnonzero(learnt & (folds != k)), np.flatnonzero(folds == k)) for k in np.unique(folds)]
        splits = [(kept, held) for kept, held in splits if targets[kept].any(axis=0).sum() > 1]
        is_action = targets @ np.not_equal(self.task.classes, BACKGROUND)
        taught = is_action[held_out_rows(splits)] & is_learnt(targets, splits)
        return splits if taught.sum() >= _TAUGHT * (is_action & learnt).sum() else []

    def place_of(self, sample: int) -> tuple[Recording, tuple[float, float]]:
        last = np.searchsorted(self.origin, self.origin[sample], "right") - 1
        reach = max(_EXEMPLAR_SECONDS, np.ptp(self.spans[sample])) / 2
        start, end = (self.spans[sample].mean() + np.array([-reach, reach])).clip(0, self.spans[last, 1]).tolist()
        return self.examples[self.origin[sample]], (start, end)


def read_recordings(examples: Sequence[Recording], fitting: Fitting) -> Windows:
    """One that cannot be read is named and left out."""
    options = fitting.options
    actions, overlapping = _actions(examples, options)
    if isinstance(options, TemporalOptions):
        options = with_time_step(examples, options)
        reader = FeatureReader(streams_for(examples, options), options)
    else:
        reader = FeatureReader(extractors_for(examples, options), options)
    if not reader.poses and len(wholes := as_groups(examples)) < len(examples):
        examples, (actions, overlapping) = wholes, _actions(wholes, options)
    as_table = method_class(options.method).reads_recordings
    examples, spans, unseen, features, failed = _read(examples, reader, as_table=as_table)
    each_read = zip(examples, spans, unseen, strict=True)
    targets = np.concatenate([_targets(*each, actions, overlapping) for each in each_read])
    origin = np.repeat(np.arange(len(spans)), [len(own) for own in spans])
    unit, groups = _groups(examples, spans, targets, origin)
    present = targets[groups >= 0].any(axis=0)
    classes = tuple(np.array([*actions, BACKGROUND], dtype=object)[present])
    if lost := sorted({*actions} - {*classes}):
        log.warning("No window of %s could be used, so the model lacks it.", ", ".join(lost))
    if len(classes) < 2:
        raise ActsureError("The recordings hold only one class, background included. Training needs at least two.")
    firsts = [features[first] for first in np.searchsorted(origin, np.arange(len(spans)))]
    task, samples = (
        task_of(classes, firsts, reader, multilabel=overlapping, timed=True),
        Samples(features, targets[:, present], groups),
    )
    return Windows(
        options,
        task,
        reader,
        examples,
        samples,
        failed,
        spans=np.concatenate(spans),
        origin=origin,
        held_out_by=unit,
        unseen=unseen,
    )


def _actions(examples: Sequence[Recording], options: Options) -> tuple[list[str], bool]:
    """And whether they overlap."""
    if options.only(TokenSettings).tokens == "localiser":
        raise ActsureError("The localiser reads steps within labelled videos, and this data is timed. Leave out steps.")
    if clips := sum(not example.intervals and bool(example.labels) for example in examples):
        log.warning(
            "Some of the data has times, so the model learns windows. %d clips count as short recordings.", clips
        )
    classes = sorted({label for example in examples for label in example.labels})
    if len(classes) > MAX_CLASSES:
        raise ActsureError(
            f"The data has {len(classes):,} classes, past the limit of {MAX_CLASSES:,}. Check its labels."
        )
    overlapping = overlap_share([example.intervals for example in examples]) >= _OVERLAP
    if overlapping:
        method_class(options.method).check(options, several_labels_in=examples[0].video)
    return classes, overlapping


def _read(
    examples: Sequence[Recording], reader: FeatureReader, *, as_table: bool
) -> tuple[list[Recording], list[np.ndarray], list[Spans], Sequence[Features], list[VideoError]]:
    """Those that can be read, the spans of each one's windows and unseen time, and all the windows.

    Each has intervals.
    """

    def read(_: Recording, chunks: Iterator[Chunk]) -> tuple[np.ndarray, Any, Chunk]:
        spans: list[tuple[float, float]] = []
        parts: list[Any] = []
        last = Chunk([], 0)
        for chunk in chunks:
            last = replace(chunk, windows=chunk.windows[-1:] or last.windows)
            spans += map(span_of, chunk.windows)
            if not as_table:
                parts += chunk.windows
            elif chunk.windows:
                rows = step_rows(chunk.windows, reader.outputs)
                parts.append(rows.astype(np.float16) if reader.extractors else rows)  # as extractors store them
        return np.array(spans), np.concatenate(parts) if as_table else parts, last

    readable, all_spans, unseen, kept, failed, widths = [], [], [], [], [], {}
    for example, result in zip(examples, reader.map_recordings(read, examples), strict=True):
        if isinstance(result, VideoError):
            log.error("%s", example.cite(result))
            failed.append(result)
            continue
        spans, own, last = result
        if last.damage:
            log.error("%s: %s. The part that can be read was used.", example.video, last.damage)
        for problem in late_intervals(example, last.duration_seconds):
            log.error("%s", problem)
        # A video with a label and no times shows that throughout.
        whole = (Interval(0, float(spans[-1, 1]), label) for label in ([None] if example.unknown else example.labels))
        readable.append(replace(example, intervals=example.intervals or tuple(whole)))
        all_spans.append(spans)
        unseen.append(last.unseen)
        kept.append(own)
        widths[example] = {name: series.rows.shape[1] for name, series in last.windows[0].items()}
    if not readable:
        raise ActsureError("None of the recordings can be read. If they lie elsewhere, give their folder as --videos.")
    check_widths({example: own[reader.outputs[0]] for example, own in widths.items()})
    if not as_table:
        return readable, all_spans, unseen, [window for own in kept for window in own], failed
    columns = {name: next(iter(widths.values()))[name] for name in reader.outputs}
    return readable, all_spans, unseen, StepTable(kept, np.concatenate(all_spans), columns), failed


def _targets(
    example: Recording, spans: np.ndarray, unseen: Spans, classes: Sequence[str], overlapping: bool
) -> np.ndarray:
    """bool (windows, classes + background). A window that is not to be learnt from has none."""
    edges = cells(spans)
    covered = coverage(edges, example.intervals, classes)
    known = covered[:, :-1]
    if overlapping:
        targets = known >= 0.5
    else:  # where two fill a cell, the rarer has it
        best = (known - 1e-3 * known.mean(axis=0)).argmax(axis=1)
        targets = (np.arange(len(classes)) == best[:, None]) & (known.sum(axis=1, keepdims=True) >= 0.5)
    cleared = coverage(edges, [each for each in example.intervals if each.reviewed], classes)[:, -1] >= 0.5
    background = ~targets.any(axis=1) & (cleared | example.scored_at(spans.mean(axis=1)))
    is_seen = np.searchsorted(np.ravel(unseen), spans.mean(axis=1)) % 2 == 0
    return np.column_stack([targets, background]) & (is_seen & (cleared | (covered[:, -1] < 0.5)))[:, None]


def _groups(
    examples: Sequence[Recording], spans: Sequence[np.ndarray], targets: np.ndarray, origin: np.ndarray
) -> tuple[HeldOutBy, np.ndarray]:
    """The largest unit that can be held out: one that leaves most of its actions for the others to teach."""
    # The subjects of a video share each moment's light and disturbances, so they are held out together.
    firsts: dict[object, int] = {}
    videos = np.array([firsts.setdefault(each.video, number) for number, each in enumerate(examples)])[origin]
    units: dict[HeldOutBy, np.ndarray] = {"group": groups_of(examples)[origin], "recording": videos}
    if not any(each.group for each in examples):
        del units["group"]
    for unit, groups in units.items():
        is_shared = np.array([len(np.unique(groups[column])) > 1 for column in targets.T])
        seconds = targets[:, :-1].sum(axis=0)
        if is_shared.sum() > 1 and seconds[is_shared[:-1]].sum() >= _TAUGHT * seconds.sum():
            return unit, groups
    blocks = np.concatenate([time_blocks(own) for own in spans])
    return "time", np.where(blocks < 0, -1, videos * (blocks.max() + 1) + blocks)
