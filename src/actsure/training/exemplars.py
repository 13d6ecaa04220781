"""The training clips that a model remembers, to show beside a doubtful answer."""

import numpy as np

from actsure.calibration.folds import spread_over_classes
from actsure.model.card import ClipCard
from actsure.model.model import Exemplars
from actsure.training.samples import TrainingSet

_MOST = 1_000


def pick_exemplars(material: TrainingSet) -> Exemplars:
    targets, classes = material.samples.targets, material.task.classes
    labelled, clips, vectors = np.flatnonzero(targets.any(axis=1)), [], []
    for index in np.sort(labelled[spread_over_classes(targets[labelled], 0)[: max(_MOST, len(classes))]]):
        example, span = material.place_of(index)
        label = ", ".join(classes[k] or "(background)" for k in np.flatnonzero(targets[index]).tolist())
        span = span and (round(span[0], 3), round(span[1], 3))
        clips.append(ClipCard(video=str(example.video.absolute()), label=label, span=span))
        vectors.append(material.samples.features[index][material.task.inputs[0]].mean())
    return Exemplars(tuple(clips), np.array(vectors, dtype=np.float32))
