"""Files of pretrained models, from the Hugging Face hub or from a folder."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from torch import Tensor

from actsure.backbones.downloads import download, is_downloaded
from actsure.backbones.safe_pickle import load_tensors
from actsure.backbones.spec import BackboneSpec
from actsure.core.errors import ActsureError
from actsure.core.files import content_hash

WEIGHTS = "model.safetensors"
# What transformers saves, in order of preference. An index names the shards of a model that is saved in several.
_WEIGHT_FILES = (WEIGHTS, f"{WEIGHTS}.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
_FETCH_AGAIN = "Delete it and fetch it again."


def is_folder(source: str) -> bool:
    return Path(source).is_absolute()


def has_weights(spec: BackboneSpec) -> bool:
    """Whether they are on this machine."""
    return is_folder(spec.source) or any(is_downloaded(spec.source, spec.revision, name) for name in _WEIGHT_FILES)


def current_revision(source: str) -> str:
    """The commit that a hub name points to now, or the hash of a folder's weights."""
    if not is_folder(source):
        return fetch(source, None, "config.json").parent.name
    hashes = [content_hash(path) for path in weight_files(source, None)]
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()


def fetch(source: str, revision: str | None, name: str) -> Path:
    """A file at a pinned revision needs the network only the first time."""
    if path := find(source, revision, name):
        return path
    if is_folder(source):
        raise ActsureError(f"{Path(source, name)} is missing. The backbone's folder must hold it.")
    raise ActsureError(f"{source} has no {name}. Use a model that transformers saved whole.")


def read_config(source: str, revision: str | None, name: str = "config.json") -> dict[str, Any]:
    path = fetch(source, revision, name)
    with _damage_reported(path):
        return dict(json.loads(path.read_bytes()))


def read_weights(source: str, revision: str, prefixes: tuple[str, ...] = ("",)) -> dict[str, Tensor]:
    def wanted(name: str) -> bool:
        return name.startswith(prefixes) and not name.endswith("position_ids")

    weights: dict[str, Tensor] = {}
    for path in weight_files(source, revision):
        with _damage_reported(path):
            if path.suffix == ".bin":
                weights |= {name: tensor for name, tensor in load_tensors(path, _FETCH_AGAIN).items() if wanted(name)}
            else:
                with safe_open(path, "pt") as file:
                    weights |= {name: file.get_tensor(name) for name in filter(wanted, file.keys())}
    return weights


def find(source: str, revision: str | None, name: str) -> Path | None:
    if is_folder(source):
        return path if (path := Path(source, name)).is_file() else None
    return download(source, revision, name)


def weight_files(source: str, revision: str | None) -> list[Path]:
    path = next(filter(None, (find(source, revision, name) for name in _WEIGHT_FILES)), None)
    if is_folder(source) and not Path(source).is_dir():
        raise ActsureError(f"The backbone's folder is not at {source}. Put it, or a link to it, there.")
    if path is None:
        raise ActsureError(f"The weights of {source} are missing. It must hold one of: {', '.join(_WEIGHT_FILES)}.")
    if path.suffix != ".json":
        return [path]
    with _damage_reported(path):
        shards = sorted({Path(name).name for name in json.loads(path.read_bytes())["weight_map"].values()})
    return [fetch(source, revision, name) for name in shards]


@contextmanager
def _damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError, SafetensorError) as error:
        raise ActsureError(f"{path} is damaged ({error}). {_FETCH_AGAIN}") from error
