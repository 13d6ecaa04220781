"""model.json: all of a model but its weights. docs/reference/storage.md explains each key."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from actsure.calibration.calibration import Calibration
from actsure.core.results import TrainingSummary
from actsure.methods.base import Task
from actsure.methods.predictor import Scope


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ExtractorCard(_Stored):
    kind: str
    config: dict[str, Any]
    weights: str | None = None  # how the names of its weights begin, if it has any


class PredictorCard(_Stored):
    method: str
    scope: Scope
    needs: tuple[str, ...]
    task: Task
    calibration: Calibration
    weights: str  # predictors that differ only in their calibration share them
    refiner: str | None = None


class ClipCard(_Stored):
    video: str
    label: str
    span: tuple[float, float] | None  # in seconds; None is the whole video


class Card(_Stored):
    classes: tuple[str, ...]
    actsure_version: str | None = None
    precision: str | None = None  # of the first extractor in training; format 1 recorded neither
    extractors: tuple[ExtractorCard, ...]  # none: trained on .npy files, so it cannot read video
    settings: dict[str, Any]
    predictors: tuple[PredictorCard, ...] = Field(min_length=1)
    training: TrainingSummary
    exemplars: tuple[ClipCard, ...]
    # Of an export: the files of its networks, which lie beside this one, with their SHA-256.
    graphs: dict[Annotated[str, Field(pattern=r"^[a-z0-9-]+\.(onnx|data|npz)$")], str] = {}
