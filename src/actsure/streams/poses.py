"""`pose`: the streams of a pose file, for any skeleton."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from actsure.core.errors import VideoError
from actsure.core.names import fold
from actsure.core.poses import Poses
from actsure.core.recording import Recording
from actsure.core.settings.groups import FeatureSettings, RunSettings
from actsure.engines.onnx_engine import Graphs
from actsure.extractors.base import Arrays, Extractor
from actsure.extractors.windows import Plan, Sliding
from actsure.io.poses import pose_file_of, pose_rate, read_poses
from actsure.streams.extractors import STEP_SECONDS
from actsure.streams.pose_features import KINDS, measures
from actsure.streams.pose_tracks import Tracks, interpolated, make_tracks

_UNSEEN_SECONDS = 2.0  # a briefer absence is bridged by what lies around it
_OFTEN_LOST = 0.02  # of the points
_BLOCK_FRAMES = 4_096


@dataclass(frozen=True)
class PoseSteps:
    rows: Arrays  # float16 (steps, width) for each output
    spans: np.ndarray  # (steps, 2)
    unseen: tuple[tuple[float, float], ...]


class PoseStream(Extractor):
    """It reads a whole file, and no frames. Each output has two halves.

    Of an individual, they are its own measures and its nearest neighbour's. Of a group, they are the least and the
    greatest among its members, whose order therefore does not matter.
    """

    kind, outputs, reads_frames = "pose", tuple(f"pose/{name}" for name in KINDS), False

    def __init__(
        self, config: Mapping[str, Any], run: RunSettings, weights: Arrays | None = None, graphs: Graphs | None = None
    ) -> None:
        super().__init__(config, run, weights, graphs)
        self.step_seconds = float(config["step_seconds"])
        self.by_individual = bool(config.get("by_individual"))
        self.outputs = tuple(f"pose/{name}" for name in config.get("kinds", KINDS))

    @classmethod
    def configure(cls, settings: FeatureSettings) -> dict[str, Any]:
        return {"step_seconds": settings.timeline_step_seconds or STEP_SECONDS}

    def like(self, poses: Poses, *, by_individual: bool) -> "PoseStream":
        """For files with that skeleton."""
        config = {"points": [*poses.names], "dimensions": poses.points.shape[3], "by_individual": by_individual}
        return PoseStream(self.config | config, self.run)

    def for_learning(self, files: Sequence[tuple[Poses, float]]) -> "PoseStream":
        """Without what these files, at these rates, hardly show. It would teach nothing, and throw a model later."""
        lost = [np.isnan(make_tracks(*each).points).mean() for each in files]
        is_shown = {"others": any(len(each.individuals) > 1 for each, _ in files), "seen": np.mean(lost) > _OFTEN_LOST}
        return PoseStream(self.config | {"kinds": [k for k in KINDS if is_shown.get(k, True)]}, self.run)

    def plan(self, wanted: Plan) -> Sliding:
        return Sliding(window_seconds=self.step_seconds, stride_seconds=self.step_seconds)

    def read(self, recording: Recording) -> PoseSteps:
        """Raises VideoError."""
        tracks, individual = self.tracks(recording)
        rate, count = tracks.frame_rate, len(tracks.points)
        steps = Sliding(window_seconds=self.step_seconds, stride_seconds=self.step_seconds)
        spans = steps.place(count / rate, rate, 1)[0]
        firsts = (spans[:, 0] * rate + 0.5).astype(int).clip(max=count - 1)
        track = None if individual is None else tracks.track_of(individual)
        blocks = []
        for own in np.array_split(np.arange(len(firsts)), 1 + min(count // _BLOCK_FRAMES, len(firsts) - 1)):
            stop = count if own[-1] + 1 == len(firsts) else max(firsts[own[-1] + 1], firsts[own[-1]] + 1)
            blocks.append(_steps(tracks, np.arange(firsts[own[0]], stop), firsts[own] - firsts[own[0]], track))
        kinds = dict(zip(PoseStream.outputs, zip(*blocks, strict=True), strict=True))
        rows = {name: np.nan_to_num(interpolated(np.concatenate(kinds[name]))) for name in self.outputs}
        is_seen = tracks.is_seen.any(axis=1) if track is None else tracks.is_seen[np.arange(count), track]
        gaps = np.flatnonzero(np.diff(is_seen, prepend=True, append=True)).reshape(-1, 2) / rate
        unseen = tuple((round(a, 3), round(b, 3)) for a, b in gaps.tolist() if b - a > _UNSEEN_SECONDS + 1e-9)
        return PoseSteps(rows, spans, unseen)

    def tracks(self, recording: Recording) -> tuple[Tracks, int | None]:
        """And which individual of the file is its subject; None for the group."""
        if (path := pose_file_of(recording.video)) is None:
            raise VideoError(recording.name, "the model reads poses, and no pose file of it lies beside it")
        poses, names = read_poses(path), tuple(self.config.get("points", ()))
        if (dimensions := self.config.get("dimensions")) not in (None, poses.points.shape[3]):
            raise VideoError(path, f"its points are in {poses.points.shape[3]}D, and the others' are in {dimensions}D")
        individual = None
        if self.by_individual and len(poses.individuals) > 1:
            places = {fold(name): place for place, name in enumerate(poses.individuals)}
            if (individual := places.get(fold(recording.subject or ""))) is None:
                known = ", ".join(poses.individuals)
                raise VideoError(path, f"it has no individual {recording.subject!r}. Its individuals are: {known}")
        order = _order(path, poses.names, names or poses.names)
        if np.isnan(poses.points[:, :, order, 0]).all():
            raise VideoError(path, "none of the points that the model reads is ever seen. Track the video again")
        return _tracks(poses, order, pose_rate(path, recording.frame_rate)), individual


def _order(path: Path, names: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[int, ...]:
    """Points are matched by name. A file may have further ones."""
    places = {fold(name): place for place, name in enumerate(names)}
    if lacking := [name for name in wanted if fold(name) not in places]:
        further = [name for name in names if fold(name) not in map(fold, wanted)]
        has = f", and has {', '.join(further)} instead" if further else ""
        raise VideoError(
            path,
            f"it has another skeleton: it lacks the points {', '.join(lacking)}{has}. "
            "Track it with the same points, or train a model for this skeleton",
        )
    return tuple(places[fold(name)] for name in wanted)


@lru_cache(1)  # a file's individuals follow each other
def _tracks(poses: Poses, order: tuple[int, ...], frame_rate: float) -> Tracks:
    chosen = replace(poses, points=poses.points[:, :, order], likelihoods=poses.likelihoods[:, :, order])
    return make_tracks(chosen, frame_rate)


def _steps(tracks: Tracks, frames: np.ndarray, firsts: np.ndarray, track: np.ndarray | None) -> list[np.ndarray]:
    """For each kind, (steps, width). `firsts` are the steps' first places in `frames`."""

    def means(who: np.ndarray, other: np.ndarray) -> list[np.ndarray]:
        found = []
        for values in measures(tracks, frames, who, other):
            is_seen = ~np.isnan(values)
            with np.errstate(invalid="ignore"):
                sums = np.add.reduceat(np.where(is_seen, values, 0), firsts)
                found.append((sums / np.add.reduceat(is_seen, firsts, dtype=np.float32)).clip(-1e3, 1e3))
        return found

    if track is not None:
        other = tracks.nearest(frames, who := track[frames])
        halves = zip(means(who, other), means(other, who), strict=True)
    else:
        members = (np.full(len(frames), member) for member in range(tracks.points.shape[1]))
        kinds = zip(*(means(who, tracks.nearest(frames, who)) for who in members), strict=True)
        halves = ((np.fmin.reduce(own), np.fmax.reduce(own)) for own in kinds)  # type: ignore[assignment]
    return [np.hstack(own).astype(np.float16) for own in halves]
