"""A model's way to and from its card and weights, and the settings that a caller may lay over it."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from actsure.backbones.spec import OWN
from actsure.core.errors import ActsureError
from actsure.core.files import content_hash
from actsure.core.own_code import described, names_code
from actsure.core.results import TrainingSummary
from actsure.core.settings.base import names_in
from actsure.core.settings.call import Call
from actsure.core.settings.groups import (
    AnswerSettings,
    BackboneSettings,
    ClipWindows,
    Focus,
    NameOptions,
    Options,
    Rates,
    Region,
    RunSettings,
    Seed,
)
from actsure.engines.onnx_engine import Graphs
from actsure.extractors import find_extractor
from actsure.methods.base import Weights, nested, under
from actsure.methods.predictor import Predictor
from actsure.methods.table import METHODS, as_options_of, build_method, find_row
from actsure.model.card import Card, ExtractorCard, PredictorCard
from actsure.model.folder import CARD, damaged, find_model, read_model, write_model
from actsure.model.model import Exemplars, Model


def save_model(model: Model, folder: Path, *, overwrite: bool) -> None:
    assert model.training and model.exemplars
    weights = {"exemplars.vectors": model.exemplars.vectors}

    def keep(prefix: str, arrays: Weights | None) -> str | None:
        weights.update(nested(prefix, arrays or {}))
        return prefix if arrays else None

    extractors, methods = model.reader.extractors, [predictor.method for predictor in model.predictors]
    predictors = []
    for number, predictor in enumerate(model.predictors):
        prefix = f"predictor{methods.index(predictor.method)}"
        keep(prefix, predictor.method.get_weights())
        own = {name: getattr(predictor, name) for name in ("scope", "needs", "calibration")}
        own["method"] = predictor.method.options.method
        refiner = keep(f"refiner{number}", predictor.refiner)
        predictors.append(PredictorCard(**own, task=predictor.method.task, weights=prefix, refiner=refiner))
    card = Card(
        classes=model.classes,
        actsure_version=version("actsure"),
        precision=model.reader.precision,
        extractors=tuple(
            ExtractorCard(kind=each.kind, config=each.config, weights=keep(f"extractor{number}", each.weights))
            for number, each in enumerate(extractors)
        ),
        settings=_used_settings(model),
        predictors=tuple(predictors),
        training=model.training,
        exemplars=model.exemplars.clips,
    )
    write_model(folder, card, weights, overwrite=overwrite)
    model.source = _source(folder)


def _source(folder: Path) -> tuple[str, str]:
    """The card holds the checksum of the weights, so its own stands for the whole model."""
    return folder.resolve().name, content_hash(folder / CARD)


def _used_settings(model: Model) -> dict[str, Any]:
    """The options that had an effect, and the rates that were given, which hold for later files too."""
    unused = names_in(RunSettings) | ({} if model.reader.extractors else names_in(BackboneSettings, Focus, ClipWindows))
    options = model.options.model_dump(mode="json", exclude={*unused})
    rates = model.settings.only(Rates).model_dump(exclude_defaults=True)
    return {name: value for name, value in options.items() if model.options.has_effect(name)} | rates


def load_model(folder: Path, call: Call) -> Model:
    """A card gives only its method's options and its rates: one that set trust_code or cluster could have code run."""
    card, weights = read_model(folder := find_model(folder))
    run, stored = call.get(RunSettings), Call(config=card.settings)
    try:
        name = card.predictors[0].method
        options = stored.get(find_row(name).options, find_row(name).defaults).model_copy(update=dict(run, method=name))
        usual = dict(stored.get(Rates), region=options.region)
    except ActsureError as error:
        raise damaged(folder, str(error)) from None
    settings = call.get(AnswerSettings, usual)
    if (code := " and ".join(_code_in(card))) and not settings.trust_code:
        raise ActsureError(
            f"The model in {folder} would import and run the code {code}. If you trust the model and that code, "
            "add --trust-code, or trust_code=True in Python."
        )
    _refuse_changes(options, call, f"The model in {folder}")
    if graphs := Graphs(folder, card.graphs) if card.graphs else None:
        graphs.check(run)
    try:
        extractors = [
            find_extractor(each.kind)(each.config, run, _named(each.weights, weights), graphs)
            for each in card.extractors
        ]
        predictors = _restore(card.predictors, weights, options)
        exemplars = Exemplars(card.exemplars, weights["exemplars.vectors"])
    except (KeyError, ValueError, TypeError) as error:
        if code:
            raise ActsureError(
                f"The model in {folder} does not fit the code {code} ({described(error)}). "
                "Put back the code that it was trained with, or train again."
            ) from error
        raise damaged(folder, "its weights do not fit its classes and settings") from None
    model = Model(options, settings, extractors, predictors, _as_asked(card.training, call), exemplars)
    model.source = _source(folder)
    if model.classes != card.classes:
        raise damaged(folder, "its lists of classes differ")
    for stored_as, predictor in zip(card.predictors, predictors, strict=True):
        if stored_as.task != predictor.method.task or stored_as.task.inputs[0] not in model.reader.outputs:
            raise damaged(folder, "its predictors do not fit each other or its extractors")
    return model


def with_settings(model: Model, call: Call) -> Model:
    """A trained model in memory, as if the call had been that of `load_model`."""
    _refuse_changes(model.options, call, "The model")
    run, settings = call.get(RunSettings, dict(model.options)), call.get(AnswerSettings, dict(model.settings))
    if settings.region != model.settings.region:  # it takes the place of the subjects that the model was given before
        settings = settings.model_copy(update={"subjects": None})
    assert model.training
    training = _as_asked(model.training, call)
    if (run, settings, training) == (model.options.only(RunSettings), model.settings, model.training):
        return model
    for graphs in {extractor.graphs for extractor in model.reader.extractors if extractor.graphs}:
        graphs.check(run)
    options, extractors = model.options.model_copy(update=dict(run)), [each.on(run) for each in model.reader.extractors]
    changed = Model(options, settings, extractors, model.predictors, training, model.exemplars)
    changed.source = model.source
    return changed


def _as_asked(training: TrainingSummary, call: Call) -> TrainingSummary:
    return replace(training, arenas=None) if call.turns_off("subjects") else training


def _code_in(card: Card) -> list[str]:
    """The classes that the model would import. Every other name in it is looked up in a table of actsure's."""
    specs = [each.config.get("backbone") for each in card.extractors]
    names = [spec.get("source") for spec in specs if isinstance(spec, dict) and spec.get("family") == OWN]
    return [repr(name) for name in (*names, *filter(names_code, [str(card.settings.get("head", ""))]))]


def _refuse_changes(trained: Options, call: Call, model: str) -> None:
    """To what training settled."""
    options = names_in(NameOptions, *(row.options for row in METHODS.values()))
    settled = options.keys() - names_in(RunSettings, Region, Seed)
    call.refuse(settled - type(trained).model_fields.keys(), f"on a model of the method {trained.method}")
    for name, value in Call(call.values).get(type(trained), dict(trained)):
        if name in settled and value != getattr(trained, name):
            raise ActsureError(
                f"{model} was trained with {name} = {getattr(trained, name)}. To change that, train again."
            )


def _named(prefix: str | None, weights: Weights) -> Weights | None:
    """Weights that the card names must be there, or the model would answer without them."""
    if prefix and not under(prefix, weights):
        raise KeyError(prefix)
    return under(prefix, weights) if prefix else None


def _restore(cards: Sequence[PredictorCard], weights: Weights, options: Options) -> list[Predictor]:
    methods = {card.weights: build_method(card.task, as_options_of(card.method, options)) for card in cards}
    for prefix, method in methods.items():
        method.set_weights(under(prefix, weights))
    return [
        Predictor(methods[card.weights], card.calibration, card.needs, card.scope, _named(card.refiner, weights))
        for card in cards
    ]
