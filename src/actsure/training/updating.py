"""`train --from`: a trained model's thresholds refitted on new clips, or further classes added to it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from actsure.calibration.scores import RawScores
from actsure.core.errors import ActsureError
from actsure.core.recording import Recording
from actsure.core.settings.call import Call
from actsure.core.settings.groups import HoldoutSettings, Region
from actsure.features.reader import Memo
from actsure.methods.base import Samples
from actsure.methods.clips.kernel import Kernel
from actsure.methods.predictor import Predictor
from actsure.model.model import Exemplars, Model
from actsure.model.storing import load_model
from actsure.training.clips import window_samples
from actsure.training.exemplars import pick_exemplars
from actsure.training.fitting import Fitted, Fitting, fit_thresholds, promised_rate, summarise
from actsure.training.new_clips import further_classes, read_new_clips
from actsure.training.provenance import checksums
from actsure.training.samples import TrainingSet, count_ungrouped

log = logging.getLogger(__name__)


class _Changeable(HoldoutSettings, Region):
    """What may differ from the first training."""


def load_to_update(folder: Path, call: Call) -> Model:
    """With the options that the updated model will have."""
    changed = {name: value for name, value in call.values.items() if name in _Changeable.model_fields}
    kept = {name: value for name, value in call.values.items() if name not in changed}
    model = load_model(folder, replace(call, values=kept))
    if not model.reads_clips:
        raise ActsureError(
            f"The model in {folder} learnt from recordings, and --from updates only a model of clips. "
            "Train again on the old and the new recordings together."
        )
    if any(extractor.graphs for extractor in model.reader.extractors):
        log.warning("%s is an export, but the updated model needs torch until you run actsure export on it.", folder)
    chosen = Call(changed, call.config).get(_Changeable, dict(model.options))
    options = model.options.model_copy(update=dict(chosen) | {"threshold_from": "held-out"})
    settings = model.settings.model_copy(update={"region": options.region})
    return Model(options, settings, model.reader.extractors, model.predictors, model.training, model.exemplars)


def update(
    model: Model, examples: Sequence[Recording], *, is_rate_firm: bool = False, memo: Memo | None = None
) -> Model:
    options, settings, extractors = model.options, model.settings, model.reader.extractors
    if (further := further_classes(model, examples)) and not isinstance(model.predictors[0].method, Kernel):
        raise ActsureError(
            f"The model lacks {', '.join(further)}, and only the method auto can add a class without the old videos; "
            f"this is {options.method}. Train again on the old and the new clips together."
        )
    clips = read_new_clips(
        Model(options, settings, extractors, model.predictors, None, model.exemplars, memo), examples
    )
    samples, everything = clips.samples, np.ones(len(clips.samples), dtype=bool)
    further = [*clips.task.classes[len(model.classes) :]]
    # The stand-ins for .npy files are `linear`, which cannot learn a class alone.
    old = [each for each in model.predictors if isinstance(each.method, Kernel) or not further]
    if len(old) < len(model.predictors):
        log.info("The part of the model that reads .npy files cannot learn a class, so the new one needs video.")
    windows = window_samples(clips, options.seed) if any(each.scope == "windows" for each in old) else None
    updated = []
    for predictor in old:
        own, scored = (
            (windows.samples, windows.scored) if windows and predictor.scope == "windows" else (samples, everything)
        )
        own_fitting = Fitting(options, predictor.scope, is_auxiliary=not (is_rate_firm and predictor is old[0]))
        if further:
            updated.append(_with_classes(predictor, clips.task.classes, own, scored, own_fitting))
        else:
            rows = np.flatnonzero(scored)
            updated.append(
                _refitted(predictor, predictor.method.score(own.take(rows).features), own, rows, own_fitting)
            )
    videos = len({example.video for example in clips.examples})
    summary = summarise(updated[0], samples, videos, clips.failed)
    summary = replace(summary, ungrouped=count_ungrouped(clips.examples))
    assert model.training
    learnt = model.training.checksums | checksums([each.video for each in clips.examples])  # thresholds too are learnt
    summary = replace(
        summary, update=_account(model, clips, updated[0]), checksums=learnt, arenas=model.training.arenas
    )
    exemplars = _joined(model.exemplars, clips) if further else model.exemplars
    return Model(options, settings, extractors, [each.predictors[0] for each in updated], summary, exemplars, memo)


def _refitted(predictor: Predictor, scores: RawScores, samples: Samples, rows: np.ndarray, fitting: Fitting) -> Fitted:
    """From the `scores` of `rows`. The novelty's scales stay, since a few clips would give worse ones."""
    rate = promised_rate(len(rows), fitting)
    calibration = fit_thresholds(predictor.method, scores, samples, rows, rate, fitting, predictor.calibration.scales)
    predictor = replace(predictor, calibration=calibration)
    return Fitted(
        (predictor,), 0, rate, rows, predictor.calibrated(scores, samples.faults[rows]), fitting.holdout.error_rate
    )


def _with_classes(
    predictor: Predictor, classes: tuple[str, ...], samples: Samples, scored: np.ndarray, fitting: Fitting
) -> Fitted:
    """Held-out clips set the thresholds only if they are of every class. Else that of unknown stays, unpromised."""
    old = predictor.method
    assert isinstance(old, Kernel)
    task = old.task.model_copy(update={"classes": classes})
    calibration = predictor.calibration.model_copy(update={"sure_threshold": None, "class_shares": None})
    predictor = replace(predictor, method=old.with_classes(task, samples), calibration=calibration)
    splits = samples.splits(fitting.holdout.folds, fitting.holdout.seed)
    if not (splits := [(kept, held[scored[held]]) for kept, held in splits if scored[held].any()]):
        return Fitted((predictor,))
    rows = np.concatenate([held for _, held in splits])
    scores = RawScores.join(
        [old.with_classes(task, samples.take(kept)).score(samples.take(held).features) for kept, held in splits]
    )
    if samples.targets[rows].any(axis=0).all():
        return replace(_refitted(predictor, scores, samples, rows, fitting), folds=len(splits))
    return Fitted((predictor,), len(splits), None, rows, predictor.calibrated(scores, samples.faults[rows]))


def _joined(exemplars: Exemplars | None, clips: TrainingSet) -> Exemplars:
    assert exemplars
    new = pick_exemplars(clips)
    return Exemplars(exemplars.clips + new.clips, np.concatenate([exemplars.vectors, new.vectors]))


def _account(old: Model, clips: TrainingSet, fitted: Fitted) -> str:
    """What was kept and what was fitted anew, in words."""
    classes, is_shown = np.array(clips.task.classes), clips.samples.targets.any(axis=0)
    if not (further := ", ".join(classes[len(old.classes) :])):
        before = old.predictors[0].score("", clips.samples.features).unknown.mean()
        lacking = f" They hold no {', '.join(classes[~is_shown])}, which the rates do not cover." * (not is_shown.all())
        return f"Only its thresholds were refitted. The old ones called {before:.0%} of these clips unknown.{lacking}"
    if fitted.error_rate is not None:
        return f"It learnt these clips, which add {further}, and its thresholds were refitted on them."
    lost = f", which calls {fitted.scores.unknown.mean():.0%} of the held-out ones unknown" if fitted.scores else ""
    return (
        f"It learnt these clips, which add {further}. It keeps its threshold{lost}, and marks no answer sure. "
        "To refit both, use --from again with other clips, of every class."
    )
