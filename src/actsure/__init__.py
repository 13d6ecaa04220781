"""Action recognition for video that says how sure it is, and says "unknown" when it has not seen the action."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from actsure.api import discover, evaluate, load, summary, train
    from actsure.core.errors import ActsureError, VideoError
    from actsure.core.results import Event, Prediction, Segment, Timeline
    from actsure.model.recognizer import Recognizer
    from actsure.video import read_frames

__all__ = [
    "ActsureError",
    "Event",
    "Prediction",
    "Recognizer",
    "Segment",
    "Timeline",
    "VideoError",
    "discover",
    "evaluate",
    "load",
    "read_frames",
    "summary",
    "train",
]

# Imported on first use, so that `import actsure` costs nothing.
_HOMES = {
    "ActsureError": "core.errors",
    "VideoError": "core.errors",
    "Event": "core.results",
    "Prediction": "core.results",
    "Segment": "core.results",
    "Timeline": "core.results",
    "Recognizer": "model.recognizer",
    "load": "api",
    "train": "api",
    "evaluate": "api",
    "summary": "api",
    "discover": "api",
    "read_frames": "video",
}


def __getattr__(name: str) -> Any:
    if name in ("metrics", "nn"):
        return import_module(f"actsure.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'actsure' has no attribute {name!r}")
    return getattr(import_module(f"actsure.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__]
