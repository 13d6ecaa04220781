"""Read the JSON lines or CSV of `predict`, from any model, and pair stored answers with labelled videos."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from os.path import lexists
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from actsure.analysis.evaluation.prediction_table import REQUIRED, table_records
from actsure.core.errors import ActsureError, VideoError
from actsure.core.names import fold, tidy
from actsure.core.recording import Recording
from actsure.core.results import Candidate, Prediction, Timeline, Uncertainty
from actsure.io.json_lines import REMEDY, is_json_lines, read_json_lines
from actsure.io.locate import VideoIndex
from actsure.io.poses import recording_key
from actsure.io.tables.table import find_columns

# Summing in float32 can leave a probability just above 1.
_Probability = Annotated[float, Field(ge=0, le=1.000001)]
_Label = Annotated[str, Field(pattern=r"^[^\x00]*$"), AfterValidator(tidy)]  # spelt as the data's labels are


class _Record(BaseModel):
    model_config = ConfigDict(extra="ignore", allow_inf_nan=False, coerce_numbers_to_str=True)


class _Candidate(_Record):
    label: _Label
    probability: _Probability


class _Uncertainty(_Record):
    total: float | None = None
    aleatoric: float | None = None
    epistemic: float | None = None


class _Line(_Record):
    video: str = Field(pattern=r"^[^\x00]+$")
    subject: Annotated[_Label | None, AfterValidator(lambda name: name or None)] = None


class _ErrorLine(_Line):
    error: str


class _PredictionLine(_Line):
    top: list[_Candidate] = Field(min_length=1)
    unknown: bool
    confidence: _Probability
    novelty: float
    label: _Label | None = None
    labels: tuple[_Label, ...] | None = None
    uncertainty: _Uncertainty | None = None
    sure: bool | None = None

    @field_validator("top")
    @classmethod
    def _each_class_once(cls, top: list[_Candidate]) -> list[_Candidate]:
        if len({entry.label for entry in top}) < len(top):
            raise ValueError("a class is listed twice")
        return top

    def prediction(self) -> Prediction:
        # Where rounding has tied two classes, `label` still says which came first.
        ranked = sorted(self.top, key=lambda entry: (-entry.probability, entry.label != self.label))
        label = self.label or ranked[0].label
        labels = (label,) if self.labels is None else self.labels
        return Prediction(
            video=self.video,
            label=None if self.unknown else label,
            labels=() if self.unknown else labels,
            unknown=self.unknown,
            confidence=self.confidence,
            novelty=self.novelty,
            top=tuple(Candidate(entry.label, entry.probability) for entry in ranked),
            uncertainty=Uncertainty(**self.uncertainty.model_dump()) if self.uncertainty else Uncertainty(),
            subject=self.subject,
            sure=self.sure and not self.unknown,
        )


def read_predictions(path: str | PathLike[str]) -> list[Prediction | VideoError]:
    """One entry a line, in the file's order."""
    try:
        entries = [_entry(fields, f"{path}, {place}") for fields, place in _records(Path(path))]
    except OSError as error:
        raise ActsureError(f"{path}: {error.strerror}. Give --predictions a file of JSON lines, or a table.") from None
    if not entries:
        raise ActsureError(f"{path} holds no prediction. {REMEDY}")
    return entries


def _records(path: Path) -> Iterator[tuple[dict[str, Any], str]]:
    """Each line's or row's fields, with its place. The content tells which it is, whatever the name."""
    if not is_json_lines(path) and (path.suffix.lower() in (".csv", ".tsv", ".xlsx") or find_columns(path, REQUIRED)):
        return table_records(path)
    return read_json_lines(path)


def _entry(fields: dict[str, Any], place: str) -> Prediction | VideoError:
    if "top" not in fields and "start" in fields:
        raise ActsureError(f"{place} mixes segments with answers for whole videos. Give each kind a file of its own.")
    try:
        if fields.get("error") is None:
            return _PredictionLine.model_validate(fields).prediction()
        failure = _ErrorLine.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ActsureError(f"{place}, {'.'.join(map(str, fault['loc']))}: {fault['msg']}. {REMEDY}") from None
    return VideoError(failure.video, failure.error)


def match_predictions(
    examples: Sequence[Recording], predictions: Sequence[Prediction | VideoError], source: Path
) -> tuple[list[tuple[Recording, Prediction]], list[VideoError]]:
    """Each example, in order, either with its prediction or as a failure. No video is opened.

    A relative path in `source` is taken from the working directory, or else from that file's folder.
    """
    paths = [recording_key(example.video) for example in examples]
    found = _by_path(predictions, set(paths), source)
    pairs, failed = [], []
    for example, path in zip(examples, paths, strict=True):
        answers = found.get(path, {})
        if len(answers) > 1 and not example.subject:
            raise ActsureError(f"{source} answers for several subjects in {example.video}. Give the setting subjects.")
        entry = (
            answers.get(fold(example.subject), answers.get(""))
            if example.subject
            else next(iter(answers.values()), None)
        )
        if isinstance(entry, Prediction):
            pairs.append((example, entry))
        else:
            failed.append(VideoError(example.video, entry.cause if entry else f"{source} has no line for it."))
    return pairs, failed


def match_timelines(
    examples: Sequence[Recording], lines: Sequence[Timeline | VideoError], source: Path
) -> list[Timeline | VideoError]:
    """Each example's timeline, or why it has none. One with no length ends with its last segment."""
    paths = [recording_key(example.video) for example in examples]
    located = _locate(lines, set(paths), source)
    located |= _by_stem(lines, located, dict(zip(paths, examples, strict=True)), source)
    _report_strays(lines, located, set(paths), source)
    found = defaultdict(list)
    for line in lines:
        found[located.get(line.video)].append(line)
    return [_timeline(example, found[path], source) for example, path in zip(examples, paths, strict=True)]


def _timeline(example: Recording, lines: Sequence[Timeline | VideoError], source: Path) -> Timeline | VideoError:
    if not lines:
        # The model may have found nothing, or never have seen the video. Either guess would bias the scores.
        return VideoError(
            example.video, f"{source} has no line for it. If it is all background, add a segment with a null label."
        )
    for line in lines:
        if cause := line.cause if isinstance(line, VideoError) else line.damage:
            return VideoError(example.video, cause)
    first, *others = (line for line in lines if isinstance(line, Timeline))
    if others:
        raise ActsureError(f"{source} names one video as {first.video} and as {others[0].video}. Keep one of them.")
    return first.with_facts(duration_seconds=max([first.duration_seconds, *(each.end for each in first)]))


def _by_path(
    entries: Sequence[Prediction | VideoError], wanted: set[str], source: Path
) -> dict[str, dict[str, Prediction | VideoError]]:
    """Each path's entries, by their subject's folded name."""
    located = _locate(entries, wanted, source)
    _report_strays(entries, located, wanted, source)
    found: dict[str, dict[str, Prediction | VideoError]] = defaultdict(dict)
    for entry in entries:
        key = fold(entry.subject or "") if isinstance(entry, Prediction) else ""
        if entry.video in located and _answer(found[located[entry.video]].setdefault(key, entry)) != _answer(entry):
            raise ActsureError(f"{source} has two differing lines for {entry.video}. Keep one of them.")
    return found


def _readings(name: str, source: Path) -> list[str]:
    spellings = dict.fromkeys((name, name.replace("\\", "/")))  # it may have been written on Windows
    return [recording_key(folder / spelling) for spelling in spellings for folder in (Path(), source.parent)]


def _locate(lines: Iterable[Prediction | Timeline | VideoError], wanted: set[str], source: Path) -> dict[str, str]:
    """The resolved path of each written one that is in the data."""
    names = {line.video for line in lines}
    return {name: path for name in names for path in reversed(_readings(name, source)) if path in wanted}


def _by_stem(
    lines: Iterable[Timeline | VideoError], located: Mapping[str, str], examples: Mapping[str, Recording], source: Path
) -> dict[str, str]:
    """A benchmark's video goes by several paths: its features, its frame labels, or its bare name."""
    paths = {example.video: path for path, example in examples.items()}
    index = VideoIndex(paths)
    guesses = {}
    for name in {line.video for line in lines} - located.keys():
        written = PureWindowsPath(name)
        alike = [paths[video] for video in index.find(name, any_suffix=True, moved=True)]
        # A file that exists, of the same kind, is another video: train/1.mp4 must not answer for test/1.mp4.
        exists = any(map(lexists, _readings(name, source)))
        if len(alike) == 1 and not (exists and written.suffix == examples[alike[0]].video.suffix):
            guesses[name] = alike[0]
    claims = Counter([*located.values(), *guesses.values()])
    return {name: path for name, path in guesses.items() if claims[path] == 1}


def _report_strays(
    lines: Iterable[Prediction | Timeline | VideoError], located: Mapping[str, str], wanted: set[str], source: Path
) -> None:
    strays = [line.video for line in lines if line.video not in located]
    if not located:
        hint = f": it names {strays[0]}, and the data {min(wanted)}" if strays and wanted else ""
        raise ActsureError(
            f"No video in {source} is in the data{hint}. Give paths that are absolute, or relative to the "
            "working directory or to that file's folder."
        )
    if strays:
        logging.getLogger(__name__).warning(
            "%s: left out %d line(s) for videos that are not in the data, such as %s.",
            source,
            len(strays),
            strays[0],
        )


def _answer(entry: Prediction | VideoError) -> Prediction | str:
    """What a line says, apart from how it spells the path."""
    return replace(entry, video="") if isinstance(entry, Prediction) else entry.cause
