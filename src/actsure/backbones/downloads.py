"""Downloading from the Hugging Face hub."""

import errno
import re
from pathlib import Path

from actsure.core.errors import ActsureError


def is_downloaded(source: str, revision: str, name: str) -> bool:
    from huggingface_hub import try_to_load_from_cache

    return isinstance(try_to_load_from_cache(source, name, revision=revision), str)


def download(source: str, revision: str | None, name: str) -> Path | None:
    """None if the model has no such file. At a commit, unlike a branch, only the first call needs the network."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    is_commit = re.fullmatch("[0-9a-f]{40}", revision or "")
    try:
        if is_commit and (cached := try_to_load_from_cache(source, name, revision=revision)):
            return Path(cached) if isinstance(cached, str) else None  # the cache also records absences
        return Path(hf_hub_download(source, name, revision=revision))
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # the hub's client raises those of its HTTP library too
        raise ActsureError(f"Cannot download {name} of {source}: {_advice(source, error)}") from error


def _advice(source: str, error: Exception) -> str:
    """It names no flag: `predict` has no --backbone, and a trained model's backbone cannot be changed."""
    from huggingface_hub import constants, errors

    if isinstance(error, errors.GatedRepoError):
        return f"the model is gated. Accept its terms at https://huggingface.co/{source}, then run: hf auth login"
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return "huggingface.co shows no such model. Check the name or, if the model is private, run: hf auth login"
    if isinstance(error, errors.RevisionNotFoundError):
        return "the model no longer has the revision that is needed. " + _copy_advice(source)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS):
        return f"{constants.HF_HUB_CACHE} cannot be written ({error.strerror}). Set HF_HOME to a folder that can."
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set. Unset it for one run. " + _copy_advice(source)
    cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
    return f"{cause}. Check the connection to huggingface.co. " + _copy_advice(source)


def _copy_advice(source: str) -> str:
    from huggingface_hub import constants

    folder = f"models--{source.replace('/', '--')}"
    return f"To work without the hub, copy {folder} from a machine that has run this into {constants.HF_HUB_CACHE}."
