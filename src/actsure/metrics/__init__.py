"""Metrics for closed-set and open-set action recognition, as pure functions over arrays.

Rates lie in 0..1. Input for which a metric has no value raises ValueError, and never gives NaN.
"""

from actsure.metrics.classification import cohen_kappa, expected_calibration_error, mean_average_precision
from actsure.metrics.open_set import (
    OpenMacroF1,
    OpennessPoint,
    aupr,
    auroc,
    balanced_accuracy,
    fpr95,
    open_macro_f1,
    open_set_confusion,
    openness,
)
from actsure.metrics.segments import SegmentScores, segment_scores

__all__ = [
    "OpenMacroF1",
    "OpennessPoint",
    "SegmentScores",
    "aupr",
    "auroc",
    "balanced_accuracy",
    "cohen_kappa",
    "expected_calibration_error",
    "fpr95",
    "mean_average_precision",
    "open_macro_f1",
    "open_set_confusion",
    "openness",
    "segment_scores",
]
