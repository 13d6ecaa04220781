"""A summary's methods paragraph. It states recorded facts alone, and says where one is not recorded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from itertools import combinations
from pathlib import Path

from actsure.analysis.summary.contrast import Contrast
from actsure.analysis.summary.differences import MIN_ANIMALS
from actsure.analysis.summary.observation import Observation, named
from actsure.analysis.summary.study import Study
from actsure.core.errors import ActsureError
from actsure.core.files import content_hash
from actsure.core.results import TRAINED_ON, ClassScores, Origin, TrainingSummary
from actsure.core.text import counted
from actsure.io.conventions import UNKNOWN
from actsure.io.timelines.rows import split_list
from actsure.model.card import Card
from actsure.model.folder import CARD, find_model, read_model

_HELD_OUT = "held_out=true"
_UNITS = {"group": "whole groups", "recording": "whole recordings", "time": "blocks of time within recordings"}
_PAPERS = {
    "ugpt": "Guo, Wang and Ji, Uncertainty-Guided Probabilistic Transformer for Complex Action Recognition, CVPR 2022",
    "dear": "Bao, Yu and Kong, Evidential Deep Learning for Open Set Action Recognition, ICCV 2021",
}


def methods(study: Study, contrast: Contrast | None = None) -> str:
    by_model: dict[tuple[str, str], list[Observation]] = defaultdict(list)
    for each in (each for each in study.files if each.from_model):
        by_model[each.origin.model, each.origin.model_checksum].append(each)
    said, cards = [*_of_recordings(study)], []
    if annotated := [each for each in study.files if not each.from_model]:
        said.append(f"The labels of {_files(annotated)} were read as annotations; who made them is not recorded.")
    for own in by_model.values():
        cards.append(card := find_card(own[0].origin, study))
        said += _of_model(own, card)
    said += _of_unknown_time(study, contrast) if by_model else ()
    said += _of_checks(study, contrast)
    said += _of_tests(contrast) if contrast else ["No test was made."]
    papers = [_PAPERS.get(each.method.split("-")[0]) for card in cards if card for each in card.predictors]
    cited = [f"the actsure authors, actsure {version('actsure')} (software)", *dict.fromkeys(filter(None, papers))]
    return " ".join([*said, f"To cite: {'; '.join(cited)}."])


def find_card(origin: Origin, study: Study) -> Card | None:
    """By its checksum alone, near DATA and the current folder, under any name."""
    for folder in _folders(Path(origin.model).name, study) if origin.model_checksum else ():
        with suppress(OSError, ValueError, ActsureError):
            if (folder / CARD).is_file() and content_hash(folder / CARD) == origin.model_checksum:
                return read_model(folder)[0]
    return None


def _folders(name: str, study: Study) -> Iterator[Path]:
    if study.model:
        yield find_model(study.model)
    for folder in dict.fromkeys([*(path.absolute().parent for path in study.data), Path.cwd()]):
        yield from (folder / name, folder, folder.parent / name)
        with suppress(OSError):
            for inner in filter(Path.is_dir, folder.iterdir()):
                yield from (inner, inner / name)


def _of_recordings(study: Study) -> Iterator[str]:
    scored = sum(each.scored_seconds or 0 for each in study.recordings)
    count = len({each.video for each in study.recordings})
    lengths = f"{_time(scored)} of scored time"
    lengths += ", counting each subject" * (count < len(study.recordings))
    if unmeasured := [each for each in study.recordings if each.scored is None]:
        lengths = f"{lengths}; " * bool(scored) + f"the length of {_files(unmeasured)} is not recorded"
    yield f"We summarised {counted(count, 'recording')} ({lengths}) with actsure {version('actsure')}."
    if study.identities.rests_on_names:
        yield "Recordings that were given no group counted as one animal where they had the same name for it."
    elif not all(each.group for each in study.recordings):
        yield "Each subject of a recording that was given no group counted as a separate animal."
    if study.is_partly_scored:
        yield "Time that was not scored, or in which the animal was not seen, was left out of every share."


def _of_model(files: Sequence[Observation], card: Card | None) -> Iterator[str]:
    origin = files[0].origin
    if not origin.actsure_version:
        yield f"The timelines of {_files(files)} do not record which model made them."
        return
    model = f'the model "{origin.model}"' if origin.model else "a model whose name is not recorded"
    model += f" (checksum {origin.model_checksum[:12]})" * bool(origin.model_checksum)
    versions = named(each.origin.actsure_version for each in files)
    held_out = [each for each in files if each.origin.settings == _HELD_OUT]
    if held_out:
        yield (
            f"The timelines of {_files(held_out)} are from the cross-validation of {model}, by actsure {versions}: "
            "each moment was scored by a fold that had not learnt from it."
        )
    if others := [each for each in files if each.origin.settings != _HELD_OUT]:
        settings = ", ".join(dict.fromkeys(name for each in others for name in split_list(each.origin.settings)))
        yield f"We scored {_files(others)} with {model}, in actsure {versions}{f' ({settings})' * bool(settings)}."
    if learnt := [each for each in files if TRAINED_ON in each.remarks]:
        yield f"The model had been trained on {_files(learnt)} of these, which it therefore scores better than others."
    if not card:
        yield (
            "[Its features, training and agreement are not recorded here"
            + ", since no folder with that checksum was found. Put the model's folder beside the timelines, and run "
            "this again" * bool(origin.model_checksum) + ".]"
        )
        return
    main = next((each for each in card.predictors if each.scope == "windows"), card.predictors[0])
    features = ", ".join(main.needs) if card.extractors else "of .npy files, whose source is not recorded"
    backbone = f" (backbone {name})" if card.extractors and (name := card.settings.get("backbone")) else ""
    yield f'It uses the method "{main.method}" on the features {features}{backbone}.'
    yield from _of_training(card.training)


def _of_training(training: TrainingSummary) -> Iterator[str]:
    yield from filter(None, [training.choice, training.update])
    data = f"{counted(training.videos, 'recording' if training.recordings else 'clip')} in "
    data += counted(training.groups, "group")
    if training.labelled_seconds is not None:
        yield f"It learnt from {_time(training.labelled_seconds)} of labelled time, background included, of {data}."
    else:
        yield f"It learnt from {data}{'; how much time was labelled is not recorded' * training.recordings}."
    if held := training.timelines:
        unit = _UNITS[held.held_out_by] if held.held_out_by else "units that are not recorded"
        each = "; ".join(f"{label} {_agreement(scores)}" for label, scores in held.per_class.items())
        yield (
            f"Agreement with the labels was measured over {_time(held.seconds)} by {training.folds}-fold "
            f"cross-validation, holding out {unit}. As shares of time, it was: {each}."
        )
    elif training.class_accuracy and not training.recordings:
        each = ", ".join(f"{label} {share:.0%}" for label, share in training.class_accuracy.items())
        yield f"Its accuracy on held-out clips was: {each}. Its agreement on whole recordings is not recorded."
    else:
        yield "No held-out agreement is recorded."


def _agreement(scores: ClassScores) -> str:
    rates = {"precision": scores.precision, "recall": scores.recall, "Cohen's kappa": scores.kappa}
    each = ", ".join(f"{name} {'not measured' if rate is None else f'{rate:z.2f}'}" for name, rate in rates.items())
    return f"({counted(scores.true_segments, 'labelled bout')}, {_time(scores.true_seconds)}) {each}"


def _of_unknown_time(study: Study, contrast: Contrast | None) -> Iterator[str]:
    def share(recordings: Iterable[Observation]) -> str:
        own = [each for each in recordings if each.from_model and each.scored_seconds]
        unknown = sum(each.bouts[UNKNOWN].seconds for each in own if UNKNOWN in each.bouts)
        return f"{unknown / sum(each.scored_seconds or 0 for each in own):.1%}" if own else "an unrecorded share"

    sides = (contrast.animals if contrast else {}).items()
    parts = ", ".join(f"{value} {share(each for own in side.values() for each in own)}" for value, side in sides)
    yield (
        f"The timelines mark {share(study.recordings)} of the scored time as unknown{f' ({parts})' * bool(parts)}; "
        "that time stays in the total of which shares are taken."
    )


def _of_checks(study: Study, contrast: Contrast | None) -> Iterator[str]:
    if not (made := sum(map(len, (study.checks or {}).values()))):
        if any(each.from_model for each in study.files):
            rests = (
                f", so the comparison assumes that it is equally right for each {contrast.column}" if contrast else ""
            )
            yield f"No spot checks were used to correct the model's mistakes{rests}."
        return
    checked = f"A table of spot checks gives the labels of {counted(made, 'moment')}"
    if contrast and not any(side.smooth for sides in contrast.sides.values() for side in sides.values()):
        yield f"{checked}, but they were too few or too uneven to correct any share."
        return
    yield (
        f"{checked}. Shares marked as corrected rest on these, by prediction-powered inference (PPI++; Angelopoulos "
        "et al., 2023). Other shares, bouts and latencies are not corrected."
    )


def _of_tests(contrast: Contrast) -> Iterator[str]:
    sizes = ", ".join(f"{len(animals)} {value}" for value, animals in contrast.animals.items())
    yield f"The unit of analysis was the animal (by {contrast.column}: {sizes})."
    for a, b in combinations(contrast.animals, 2):
        both = len(contrast.animals[a].keys() & contrast.animals[b].keys())
        if contrast.is_paired(a, b):
            test = f"a two-sided paired t-test, on the {counted(both, 'animal')} with both values"
        else:
            test = "Welch's two-sided t-test" + f", although {counted(both, 'animal')} had both values" * bool(both)
        yield f"We compared {b} with {a} by {test}."
    found = contrast.differences.values()
    bins = f", in bins of {seconds:g} s" if (seconds := contrast.study.bin_seconds) else ""
    yield f"The measures were each behaviour's share of time, number of bouts, mean bout length and latency{bins}."
    if tests := sum(each.p_value is not None for each in found):
        yield f"P-values were adjusted for all {counted(tests, 'test')} (Holm, 1979); the 95% intervals were not."
    if tests < len(found):
        yield (
            f"Of the {len(found):,} comparisons, {len(found) - tests:,} had no test, for want of {MIN_ANIMALS} animals "
            "on each side or of any variation."
        )
    if any(side.censored for sides in contrast.sides.values() for side in sides.values()):
        yield "A latency longer than the time that all recordings share was censored, and counted as that time."


def _files(files: Iterable[Observation]) -> str:
    return counted(len({each.video for each in files}), "file")


def _time(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.1f} min"
