"""An export's folder: the model, its networks, and what to install."""

from contextlib import suppress
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.files import content_hash, scratch_in
from actsure.core.settings.call import Call
from actsure.model.card import Card
from actsure.model.export.networks import write_networks
from actsure.model.export.requirements import REQUIREMENTS, WHEELS, is_own_requirements, write_requirements
from actsure.model.folder import CARD, check_destination, find_model, read_model, write_model
from actsure.model.paths import without_videos
from actsure.model.storing import load_model

_METHODS = ("auto", "kernel", "linear", "temporal")  # these score in numpy
_EXTRACTORS = ("xclip", "vjepa2", "flow", "subject", "image")


def export_model(source: Path, out: Path, *, overwrite: bool) -> None:
    """The networks are written and checked in a hidden folder first, so a failure leaves an earlier export whole."""
    card, weights = read_model(source := find_model(source))
    _check_exportable(source, card)
    replaced = _replaced_files(source, out, overwrite=overwrite)
    model = load_model(source, Call())
    with scratch_in(out) as scratch:
        write_networks(model.reader.extractors, model.reader.labels, scratch)
        graphs = {file.name: content_hash(file) for file in sorted(scratch.iterdir())}
        write_requirements(model, scratch)
        files = [*scratch.iterdir()]
        if foreign := [new for file in files if (new := out / file.name).exists() and new not in replaced]:
            raise _foreign(foreign[0])
        write_model(out, without_videos(card).model_copy(update={"graphs": graphs}), weights, overwrite=overwrite)
        for file in replaced:
            file.unlink(missing_ok=True)
        for file in files:
            file.replace(out / file.name)


def _check_exportable(source: Path, card: Card) -> None:
    for predictor in card.predictors:
        if predictor.method not in _METHODS:
            raise ActsureError(
                f"The method {predictor.method} of {source} needs torch to answer, so it cannot be exported. "
                f"Train with --method {' or '.join(_METHODS)}."
            )
    for extractor in card.extractors:
        if extractor.kind not in _EXTRACTORS:
            family = extractor.config.get("backbone", {}).get("family", extractor.kind)
            raise ActsureError(
                f"The backbone {family} of {source} cannot be exported. Train with --backbone xclip or vjepa2."
            )


def _replaced_files(source: Path, out: Path, *, overwrite: bool) -> list[Path]:
    """Those of an earlier export in `out`, beside its model's two. Refuses a folder that may not be written."""
    if out.exists() and out.samefile(source):
        raise ActsureError(f"{out} is the model itself. Give --out another folder.")
    check_destination(out, overwrite=overwrite)
    if (out / REQUIREMENTS).exists() and not is_own_requirements(out / REQUIREMENTS):
        raise _foreign(out / REQUIREMENTS)
    files = [out / REQUIREMENTS, *out.glob(WHEELS)]
    with suppress(ActsureError):  # a damaged model cannot say which graphs are its own
        files += [out / name for name in read_model(out)[0].graphs] if (out / CARD).exists() else []
    return files


def _foreign(file: Path) -> ActsureError:
    return ActsureError(f"{file} is no part of an export, so it is never replaced. Give --out a new or empty folder.")
