"""Reading the tensors of a file written by torch.save, without running anything that the file names.

torch's own `weights_only` refuses a whole file over one unknown class, and a training checkpoint holds many. Stand-ins
given to `safe_globals` do not mend that. Tried with torch 2.13: it still refuses any subclass of dict or list that has
items, such as a defaultdict, and `get_unsafe_globals_in_checkpoint` cannot list the classes in a file of the format
from before torch 1.6. tests/backbones/test_checkpoint.py loads both kinds.
"""

import tarfile
from collections import OrderedDict
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import torch

from actsure.core.errors import ActsureError
from actsure.core.unpickling import SafeUnpickler

_GIVE_A_CHECKPOINT = "Give a whole .pth or .pyth checkpoint of MMAction2, DEAR or PyTorchVideo."


class _Unpickler(SafeUnpickler):
    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda storage, offset, size, stride, *_: torch._utils._rebuild_tensor(
                    storage, offset, size, stride
                )
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
        return super().find_class(module, name)


def _load(file: IO[bytes], **options: Any) -> Any:
    return _Unpickler(file, **options).load()


def _bypasses_unpickler(path: Path) -> bool:
    """torch.load would hand a TorchScript archive to its interpreter, and would unpack a tar file."""
    with path.open("rb") as file:
        is_zip = file.read(4) == b"PK\x03\x04"
    if is_zip:
        return "constants.pkl" in torch._C.PyTorchFileReader(str(path)).get_all_records()
    return tarfile.is_tarfile(path)


def load_tensors(path: Path, remedy: str = _GIVE_A_CHECKPOINT) -> Any:
    """The file's dicts, lists, numbers, strings and tensors. Every other object becomes an empty stand-in."""
    module = SimpleNamespace(__name__=__name__, Unpickler=_Unpickler, load=_load)
    try:
        if not _bypasses_unpickler(path):
            with path.open("rb") as file:
                return torch.load(file, map_location="cpu", pickle_module=module, weights_only=False)
    except Exception as error:  # a damaged pickle can raise anything
        cause = str(error).partition("\n")[0][:100] or type(error).__name__
        raise ActsureError(f"{path} cannot be read as a checkpoint ({cause}). {remedy}") from error
    raise ActsureError(f"{path} is a TorchScript or tar archive, not a checkpoint. {remedy}")
