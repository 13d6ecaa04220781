"""What every extractor is. A window is uint8 RGB, (frames, height, width, 3)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from actsure.core.settings.groups import FeatureSettings, RunSettings
from actsure.engines.onnx_engine import Graphs
from actsure.extractors.windows import Plan

Arrays = dict[str, np.ndarray]
# Takes a video's windows in order. What it returns gives that window's arrays, and may wait for them.
Submit = Callable[[np.ndarray], Callable[[], Arrays]]

# Features that any extractor may give beside its outputs, with one row to a window.
FAULTS = "picture/faults"  # 1 for each of FAULT_NAMES that the picture has
CUTS = "picture/cuts"  # where the picture changes abruptly, as a share of the window; NaN where it does not
LABELS = "text/labels"  # the logits of the classes' names
RIVALS = "text/rivals"  # the logits of other action names
FAULT_NAMES = ("blank", "frozen", "noise")


@dataclass(frozen=True)
class View:
    """The picture that the extractors of one decoding are about to be shown."""

    frame_rate: float
    is_region: bool = False  # cut from a larger picture, so that all of it matters
    shared: dict[object, Any] = field(default_factory=dict)  # for work that several of them need


class Extractor:
    """Built from what a model stores of it, `config` and `weights`, and from where it is to run.

    With `graphs`, those of an export, its network runs with ONNX Runtime instead of torch.
    """

    kind: ClassVar[str]  # its row in the table
    outputs: tuple[str, ...]  # the features to learn from, the main one first; `*/frames` has rows in order of time
    frames = 1  # in a window
    short_side = 224  # in pixels
    zoom = 1.0  # how much finer than that it can use a picture, where the video has the pixels
    reads_frames = True  # else it reads the pose file
    has_state = False  # whether a window's arrays depend on earlier windows
    can_be_averaged = True  # whether a mean of its rows has a meaning; else the settings rows and max_steps spare them
    text_outputs: tuple[str, ...] = ()  # where it scores names: its logits of the classes' names, and of other actions'
    is_costly = False  # whether a run that needs it first says what it will download, and how long it will take

    def __init__(
        self, config: Mapping[str, Any], run: RunSettings, weights: Arrays | None = None, graphs: Graphs | None = None
    ) -> None:
        self.config, self.run, self.weights, self.graphs = dict(config), run, weights or {}, graphs

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.config, self.run, self.weights, self.graphs)

    def on(self, run: RunSettings) -> Self:
        """The same extractor, to run elsewhere."""
        return type(self)(self.config, run, self.weights, self.graphs)

    @classmethod
    def configure(cls, settings: FeatureSettings) -> dict[str, Any]:
        """The `config` that the settings ask for, as JSON values. It is part of the store's key."""
        return {}

    @property
    def scores_text(self) -> bool:
        return bool(self.text_outputs)

    @property
    def precision(self) -> str:
        """Part of the store's key, so an export's is marked, as in `onnx-int8`."""
        return "float32"

    @property
    def capacity(self) -> int:
        """How many windows it takes to keep it busy."""
        return 0

    def plan(self, wanted: Plan) -> Plan:
        """Its windows. One with a rate of its own answers with another plan."""
        return wanted

    def download(self) -> None:
        """Fetch what it needs. Called in the caller's thread, where Ctrl-C can stop it."""

    def extract(self, window: np.ndarray) -> Arrays:
        """(rows, width) for each output."""
        raise NotImplementedError

    def start(self, view: View) -> Submit:
        """For one video. Override it to keep a state, or to use an engine."""
        return lambda window: self.extract(window).copy

    def finish(self, stored: Arrays, labels: tuple[str, ...]) -> Arrays:
        """From some windows' arrays, stacked, to features, (windows, rows, width). This part is not stored."""
        return {name: stored[name] for name in self.outputs}
