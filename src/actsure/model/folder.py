"""A model on disk: model.json and weights.safetensors. Reading its files runs no code and unpickles nothing."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import ValidationError

from actsure.backbones.downloads import download
from actsure.core.errors import ActsureError, missing_package
from actsure.core.files import tensor_names, unwritable_part, write_atomically
from actsure.core.outputs import is_replaceable
from actsure.methods.base import Weights
from actsure.model import migrations
from actsure.model.card import Card
from actsure.model.paths import with_found_paths, with_relative_paths

FORMAT = 3
CARD, WEIGHTS = "model.json", "weights.safetensors"
_HUB_NAME = re.compile(r"(?P<source>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>\w[\w.-]*))?", re.ASCII)


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse before the work, not after it. Not even `overwrite` replaces another tool's model."""
    for file, is_own in ((folder / CARD, _is_own_card), (folder / WEIGHTS, _is_own_weights)):
        if file.exists() and not is_replaceable(file, is_own):
            raise ActsureError(
                f"{file} is not a model of actsure's, so it is never replaced. Give --out a new or empty folder."
            )
    if (folder / CARD).exists():
        if not overwrite:
            raise ActsureError(
                f"{folder} already holds a model. Add --overwrite to replace it, or choose another --out."
            )
    elif folder.exists() and (not folder.is_dir() or any(not path.name.startswith(".") for path in folder.iterdir())):
        raise ActsureError(f"{folder} exists and is not a model. Give --out a new or empty folder.")
    if nearest := unwritable_part(folder):
        raise ActsureError(f"{folder} cannot be made, since {nearest} is not a writable folder. Choose another --out.")


def _is_own_card(file: Path) -> bool:
    """By how it begins, so that a model that was cut short can be trained again; else by its keys."""
    content = file.read_bytes()
    if re.match(rb'\{\s*"format": \d+,\s*"weights_sha256": "[0-9a-f]{64}",\s*"classes"', content):
        return True
    stored = json.loads(content)
    return isinstance(stored, dict) and {"format", "weights_sha256", "classes", "exemplars"} <= set(stored)


def _is_own_weights(file: Path) -> bool:
    return "exemplars.vectors" in tensor_names(file)


def write_model(folder: Path, card: Card, weights: Weights, *, overwrite: bool) -> None:
    """Replacing model.json is the one step that commits, so a stop at any moment leaves the old model or the new.

    Until then the new weights wait under a hidden name, where `read_model` also looks.
    """
    check_destination(folder, overwrite=overwrite)
    content = safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in weights.items()})
    checksum = hashlib.sha256(content).hexdigest()
    card = with_relative_paths(card, folder, checksum)
    stored = {"format": FORMAT, "weights_sha256": checksum} | card.model_dump(
        mode="json", exclude=None if card.graphs else {"graphs"}
    )
    text = f"{json.dumps(stored, indent=2, ensure_ascii=False)}\n".encode(errors="backslashreplace")
    waiting = _waiting(folder, checksum)
    is_new = not folder.exists()
    try:
        write_atomically(waiting, content, durable=True)
        write_atomically(folder / CARD, text, durable=True)
    except OSError as error:
        raise ActsureError(
            f"The model cannot be written to {folder}: {error.strerror}. Choose another --out."
        ) from None
    finally:
        if (folder / CARD).exists() and (folder / CARD).read_bytes() == text and waiting.exists():
            waiting.replace(folder / WEIGHTS)
        elif is_new:
            shutil.rmtree(folder, ignore_errors=True)
        else:
            waiting.unlink(missing_ok=True)


def _waiting(folder: Path, checksum: str) -> Path:
    return folder / f".{checksum}.safetensors"


def find_model(model: Path) -> Path:
    """The folder itself or, where neither it nor its parent exists, the hub's model `owner/name[@revision]`.

    Only the files that answering reads are downloaded, all from one commit.
    """
    name = _HUB_NAME.fullmatch(model.as_posix())
    if not name or model.parent.exists():
        return model

    def fetch(revision: str | None, file: str) -> Path:
        try:
            path = download(name["source"], revision, file)
        except (ActsureError, ModuleNotFoundError) as error:
            cause = error if isinstance(error, ActsureError) else missing_package("huggingface_hub")
            raise ActsureError(f"There is no folder {model}, so it was taken as a name on the hub. {cause}") from None
        if path is None:
            raise ActsureError(f"{model} on the hub is not a model: it has no {file}. Upload the model's whole folder.")
        return path

    folder = fetch(name["revision"], CARD).parent  # which is named by its commit
    fetch(folder.name, WEIGHTS)
    for file in read_model(folder)[0].graphs:
        fetch(folder.name, file)
    return folder


def read_model(folder: Path) -> tuple[Card, Weights]:
    folder = find_model(folder)
    if not (folder / CARD).is_file():
        raise ActsureError(f"{folder} is not a model: it has no {CARD}. Give the folder that `actsure train` wrote.")
    try:
        stored = dict(json.loads((folder / CARD).read_bytes()))
        if (version := stored.pop("format")) > FORMAT:
            raise ActsureError(
                f"{folder} was written by a newer actsure (format {version}; this one reads up to {FORMAT}). "
                "Upgrade actsure."
            )
        checksum = stored.pop("weights_sha256")
        waiting = _waiting(folder, checksum)
        content = (waiting if waiting.exists() else folder / WEIGHTS).read_bytes()
        if hashlib.sha256(content).hexdigest() != checksum:
            raise damaged(folder, f"{WEIGHTS} is not the file that {CARD} was written with")
        weights = safetensors.numpy.load(content)
        stored, weights = migrations.upgrade(version, stored, weights)
        return with_found_paths(Card(**stored), folder, checksum), weights
    except ValidationError as error:
        fault = error.errors()[0]
        raise damaged(folder, f"{CARD}, {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    except OSError as error:
        raise damaged(folder, f"{error.filename}: {error.strerror}") from None
    except KeyError as error:
        raise damaged(folder, f"{CARD} lacks {error}") from None
    except (ValueError, TypeError, AttributeError, IndexError) as error:
        raise damaged(folder, f"{CARD} cannot be read: {error}") from None


def damaged(folder: Path, cause: str) -> ActsureError:
    return ActsureError(f"The model in {folder} is damaged ({cause}). Copy it again, or train it again.")
