"""actsure's logistic regression beside scikit-learn's, in CPU time on one thread, with held-out accuracy and log loss.

Both get the same standardised features, penalty and stopping rule, so only the solver differs.
"""

import time
import warnings

import numpy as np
from common import examples_in, folds_of, parser, print_header, print_row
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from actsure.calibration.probabilities import log_loss
from actsure.io.sequences import load_sequence
from actsure.methods.clips.logistic import _STRENGTHS, _solve, steady_spread
from actsure.training.samples import classes_of, targets_of


def crime(data):
    examples = examples_in(data / "features/crime")
    return [
        (np.array([load_sequence(e.video).mean(axis=0) for e in side]), targets_of(side, classes_of(examples)))
        for side in next(folds_of(examples, 4, 0))
    ]


def made_up(classes, labels_a_clip, clips=4_000):
    """Classes overlap, and features are correlated, so that the solver has work to do."""
    rng = np.random.default_rng(0)
    targets = rng.random((clips, classes)).argsort(axis=1) < labels_a_clip
    causes = targets @ rng.normal(0, 0.6, (classes, 64)) + rng.normal(size=(clips, 64))
    x = (causes @ rng.normal(0, 1 / 8, (64, 512)) + rng.normal(0, 0.2, (clips, 512))).astype(np.float32)
    return [*zip(np.split(x, [clips * 3 // 4]), np.split(targets, [clips * 3 // 4]), strict=True)]


def ours(x, targets, multilabel):
    return _solve(x, targets, multilabel, _STRENGTHS[:2])[-1]


def scikit_learn(x, targets, multilabel):
    """It fits several labels one by one. As in ours, each penalty starts from the solution of the last."""
    columns = []
    for truth in targets.T if multilabel else [targets.argmax(axis=1)]:
        model = LogisticRegression(max_iter=150, tol=1e-4, warm_start=True)
        for strength in _STRENGTHS[:2]:
            model.set_params(C=strength).fit(x, truth)
        columns.append(np.vstack([model.coef_.T, model.intercept_]))
    return np.hstack(columns)


def main() -> None:
    problems = {
        "`crime`, 13 classes": crime(parser(__doc__).parse_args().data),
        "Made up, 157 classes": made_up(157, 1),
        "Made up, 7 labels of 157": made_up(157, 7),
    }
    warnings.simplefilter("ignore", ConvergenceWarning)
    print_header("Features", "Solver", "CPU seconds", "Accuracy", "Log loss")
    for name, ((x, targets), (held, truth)) in problems.items():
        multilabel = targets.sum(axis=1).max() > 1
        x, held = ((side - x.mean(axis=0)) / steady_spread(x) for side in (x, held))
        for solver in (ours, scikit_learn):
            seconds = []
            for _ in range(3):
                start = time.process_time()
                weights = solver(x, targets, multilabel)
                seconds.append(time.process_time() - start)
            logits = held @ weights[:-1] + weights[-1]
            accuracy = truth[np.arange(len(truth)), logits.argmax(axis=1)].mean()
            loss = log_loss(logits, truth, multilabel).mean()
            print_row(name, solver.__name__, f"{min(seconds):.2f}", f"{accuracy:.1%}", f"{loss:.3f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
