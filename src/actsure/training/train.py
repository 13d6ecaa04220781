"""The one path from labelled recordings to a model: read them, fit in folds, calibrate, and say how it did."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from actsure.calls import refuse_on_features
from actsure.core.errors import ActsureError
from actsure.core.recording import Recording
from actsure.core.settings.base import Data, names_in
from actsure.core.settings.call import Call
from actsure.core.settings.groups import (
    AnswerSettings,
    BackboneSettings,
    DataSettings,
    Holdout,
    MethodName,
    Options,
)
from actsure.core.settings.networks import Finetune
from actsure.features.arenas import arenas_of
from actsure.features.reader import Memo
from actsure.io.facts import usual_rates
from actsure.io.formats import read_examples
from actsure.methods.table import chosen_method, find_row, method_class, options_for, refuse_other_options
from actsure.model.folder import check_destination
from actsure.model.model import Model
from actsure.model.storing import save_model
from actsure.training.backbone_trial import try_backbone
from actsure.training.checks import warn_of_subjects
from actsure.training.clips import finish_clips, read_clips
from actsure.training.exemplars import pick_exemplars
from actsure.training.fitting import Fitted, Fitting, summarise
from actsure.training.held_out_file import check_timelines, write_held_out
from actsure.training.provenance import checksums, command_of, paths_in, table_checksums
from actsure.training.recordings import Windows, read_recordings
from actsure.training.samples import TrainingSet, fit_on, fit_with_stand_in
from actsure.training.timelines import Pairs, finish_timelines
from actsure.training.updating import load_to_update, update


class Trained(NamedTuple):
    model: Model
    held_out: Pairs = ()  # each recording, with its timeline from the fold that did not learn from it
    checkpoint: Path | None = None  # fine-tuning's last, which may go once the model is written


def train_model(
    data: Data | Sequence[Recording],
    call: Call,
    *,
    out: Path | None = None,
    from_model: Path | None = None,
    timelines: Path | None = None,
    overwrite: bool = False,
) -> Model:
    """What `train` does."""
    find_row(call.get(MethodName).method)
    if out:
        check_destination(out, overwrite=overwrite)
    old = load_to_update(from_model, call) if from_model else None
    examples, paths = read_examples(data, call.get(DataSettings, dict(old.settings) if old else None)), paths_in(data)
    tables = table_checksums(paths, call, examples)
    if timelines:
        check_timelines(timelines, examples, [*tables], is_update=bool(old))
    if old:
        trained = Trained(update(old, examples, is_rate_firm=call.get(Holdout).reject_rate is not None))
    else:
        options = training_options(call, examples)
        settings = call.get(AnswerSettings, {"region": options.region, **usual_rates(examples)})
        is_open = call.chosen(options.method).keys().isdisjoint(names_in(BackboneSettings))
        trained = train_on(examples, options, settings, is_backbone_open=is_open)
    model = trained.model
    assert model.training
    command = command_of(paths, call, model.options.method, from_model)
    model.training = replace(model.training, command=command, checksums=tables | model.training.checksums)
    if out:
        save_model(model, out, overwrite=overwrite)
        if trained.checkpoint:
            trained.checkpoint.unlink(missing_ok=True)
    if timelines:
        write_held_out(timelines, trained.held_out, model)
    return model


def is_timed(examples: Sequence[Recording]) -> bool:
    return any(example.intervals for example in examples)


def training_options(call: Call, examples: Sequence[Recording]) -> Options:
    if call.get(Finetune).finetune and any(example.region for example in examples):
        raise ActsureError("--finetune crops the frames in its own way. Leave out subjects.")
    if call.get(Finetune).finetune and is_timed(examples):
        raise ActsureError("--finetune needs labelled clips, and this data has start and end times. Leave it out.")
    name = chosen_method(call, is_timed=is_timed(examples))
    if method_class(name).reads_recordings and not is_timed(examples):
        raise ActsureError(f"The method {name} needs start and end times, and this data has none. Leave out --method.")
    refuse_other_options(call, name)
    refuse_on_features(call, (example.video for example in examples), BackboneSettings)
    return options_for(call, name)


def train_on(
    examples: Sequence[Recording],
    options: Options,
    settings: AnswerSettings,
    memo: Memo | None = None,
    *,
    is_backbone_open: bool = False,
) -> Trained:
    """Trainings that share a `memo` are a comparison, whose models are not kept, and so need not read .npy files.

    With `is_backbone_open`, a model of clips may get a further backbone.
    """
    warn_of_subjects(examples)
    recordings, checkpoint = is_timed(examples), None
    fitting = Fitting(options, "windows" if recordings else "clips", recordings)

    def read_and_fit(fitting: Fitting) -> tuple[TrainingSet, Fitted]:
        material = read_recordings(examples, fitting) if recordings else read_clips(examples, fitting, memo)
        return material, fit_with_stand_in(material, fitting) if memo is None else fit_on(material, fitting)

    if options.only(Finetune).finetune:
        from actsure.training.end_to_end import fit_end_to_end

        material, fitted, checkpoint = fit_end_to_end(examples, fitting)
    else:
        material, fitted = read_and_fit(fitting)
    better, remark = try_backbone(material, fitted, options, is_backbone_open=is_backbone_open)
    if better:
        material, fitted = read_and_fit(fitting := replace(fitting, options=better))
    videos = len({example.video for example in material.examples})
    summary = summarise(fitted, material.samples, videos, material.failed, recordings=recordings)
    summary = replace(summary, choice=" ".join(filter(None, [summary.choice, remark])) or None)
    summary = replace(summary, arenas=arenas_of(material.examples))
    if memo is None:
        summary = replace(summary, checksums=checksums([e.video for e in examples if e.labels or e.is_all_scored]))
    if isinstance(material, Windows):
        predictors, summary, held_out = finish_timelines(material, fitted, fitting, summary)
    else:
        (predictors, summary), held_out = finish_clips(material, fitted, fitting, summary), ()
    extractors, exemplars = material.reader.extractors, pick_exemplars(material)
    model = Model(material.options, settings, extractors, predictors, summary, exemplars, memo)
    return Trained(model, held_out, checkpoint)
