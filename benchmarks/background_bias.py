"""Does CED help when the scene gives the class away in training, and misleads in testing?

The bias is made up. Each step of a clip holds its motion beside its scene, a vector that stays the same throughout.
The motion is the real optical flow of `interactions`, or a made-up order of poses, which is CED's best case: no single
step shows it. The scenes' widths and the raised hsic_weight were chosen on seed 100.
"""

from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from common import examples_in, parser, print_header, print_row, reader_for, spread, variant

from actsure.calibration.folds import split_by_group
from actsure.core.settings.networks import NetworkOptions
from actsure.features.series import resample
from actsure.methods.base import Samples, Task
from actsure.methods.optimising import seeded
from actsure.methods.papers.batches import centre_and_spread, pad
from actsure.methods.papers.network import Network, Objective
from actsure.methods.papers.neural import _train
from actsure.training.samples import classes_of, groups_of, targets_of

CLASSES, STEPS, FOLDS = 6, 10, 6
SCENE_NOISE = 0.5
# The share of training clips that are set in their own class's scene, and the settings.
VARIANTS: dict[str, tuple[float, dict[str, object]]] = {
    "no CED": (0.95, {"method": "dear-no-ced"}),
    "CED": (0.95, {"method": "dear"}),
    "CED, hsic_weight 1000": (0.95, {"method": "dear", "hsic_weight": 1000}),
    "no CED, trained without the bias": (1 / CLASSES, {"method": "dear-no-ced"}),
}


class Clips(NamedTuple):
    motion: np.ndarray  # (clips, steps, width)
    labels: np.ndarray
    groups: np.ndarray
    scene_width: int  # so wide that a plain model falls to about chance


def real_flow(data: Path) -> Clips:
    examples = examples_in(data / "clips/interactions")
    features = reader_for(variant(method="dear", backbone="flow")).read(examples)
    motion = np.stack([resample(each["flow/grids"].rows, STEPS) for each in features])
    return Clips(motion, targets_of(examples, classes_of(examples)).argmax(axis=1), groups_of(examples), 80)


def made_up_order(seed: int, count: int = 162, poses: int = 5, width: int = 32) -> Clips:
    """Every clip cycles twice through the same poses, from a random one. Its class is their order."""
    rng, labels = np.random.default_rng([seed, 0]), np.arange(count) % CLASSES
    cycles = rng.permutation([(0, *rest) for rest in permutations(range(1, poses))])
    shown = cycles[labels[:, None], (rng.integers(poses, size=(count, 1)) + np.arange(STEPS)) % poses]
    motion = rng.normal(size=(poses, width))[shown] + rng.normal(size=(count, STEPS, width))
    return Clips(motion, labels, np.arange(count) // CLASSES, 3)


def trained(rows: torch.Tensor, labels: np.ndarray, options: NetworkOptions) -> Objective:
    """As `Neural.fit` trains, but CED's branches are kept."""
    samples = Samples([], np.eye(CLASSES, dtype=bool)[labels], np.arange(len(labels)))
    task = Task(classes=tuple(map(str, range(CLASSES))), inputs=("rows",), width=rows.shape[2])
    with seeded(options.seed):
        network = Network(task, options)
        network.centre, network.spread = centre_and_spread(list(rows))
        _train(objective := Objective(network, options), samples, list(rows), None, None)
    return objective


@torch.no_grad()
def accuracies(objective: Objective, rows: torch.Tensor, labels: np.ndarray) -> list[float]:
    """Of the model; with CED, also of its branch f and its static branch."""
    network, ced, batch = objective.network, objective.debiasing, pad(list(rows))
    scores = [network.logits(network.answer(*batch).log_probabilities)]
    if ced:
        maps = network.embed(*batch).mT[..., None, None]
        scores += [branch.head(branch(maps)).probability for branch in (ced.unbiased, ced.static)]
    return [np.mean(each.argmax(dim=1).numpy() == labels) for each in scores]


def one_fold(clips: Clips, kept: np.ndarray, held: np.ndarray, seed: int, telling: float, settings: dict) -> list:
    """The model's accuracy in the clips' own scenes, then `accuracies` with each clip in every other class's scene."""
    rng, labels = np.random.default_rng([seed, 1]), clips.labels
    scenes = rng.normal(size=(CLASSES, clips.scene_width))
    noise = SCENE_NOISE * rng.normal(size=(len(labels), clips.scene_width))

    def staged(indices: np.ndarray, offsets: np.ndarray | int) -> tuple[torch.Tensor, np.ndarray]:
        """Each clip in the scene of the class `offsets` after its own."""
        still = scenes[(labels[indices] + offsets) % CLASSES] + noise[indices]
        rows = np.concatenate([clips.motion[indices], np.repeat(still[:, None], STEPS, axis=1)], axis=2)
        return torch.from_numpy(rows).float(), labels[indices]

    offsets = rng.integers(1, CLASSES, len(kept)) * (rng.random(len(kept)) >= telling)
    objective = trained(*staged(kept, offsets), variant(seed=seed, **settings))
    misleading = [accuracies(objective, *staged(held, offset)) for offset in range(1, CLASSES)]
    return [accuracies(objective, *staged(held, 0))[0], *np.mean(misleading, axis=0)]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    print_header("Motion", "Model", "Own scene", "Misleading scene", "Paired gain there", "Branch f", "Static branch")
    for motion, clips in {"flow": real_flow(options.data), "order": made_up_order(options.seed)}.items():
        folds = split_by_group(np.eye(CLASSES, dtype=bool)[clips.labels], clips.groups, FOLDS, options.seed)
        rates = {}
        for name, chosen in VARIANTS.items():
            rates[name] = np.transpose(
                [one_fold(clips, *f, seed, *chosen) for seed, f in enumerate(folds, options.seed)]
            )
            own, misleading, *branches = rates[name]
            columns = [own, misleading, misleading - rates["no CED"][1], *branches]
            print_row(motion, name, *map(spread, columns))


if __name__ == "__main__":
    main()
