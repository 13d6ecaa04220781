"""The rates that are shown to people, each with its meaning."""

RATES = {
    "accuracy": "known videos whose first choice is right, even if called unknown",
    "ece": "gap between confidence and accuracy",
    "map": "mean average precision",
    "known_rejected": "known videos called unknown",
    "unknown_rejected": "unknown videos called unknown",
    "balanced_accuracy": "mean of known accepted and unknown rejected",
    "auroc": "how well novelty ranks unknown above known; not a catch rate",
    "aupr": "average precision in finding the unknown",
    "fpr95": "known videos lost to catch 95% of unknown ones",
    "open_macro_f1": "macro F1, averaged over openness",
}
SURE_RATES = {
    "known_sure": "known videos marked sure",
    "sure_wrong": "wrong answers among those",
    "unknown_sure": "unknown videos marked sure, which no promise covers",
}
TIMELINE_RATES = {
    "frame_accuracy": "time answered rightly, background included",
    "accuracy": "known actions' time named rightly",
    "mean_class_f1": "F1 of each action's time, averaged",
    "edit": "how alike the orders of segments are",
    "f1_10": "F1 of segments that overlap the true one by 10%",
    "f1_25": "F1 of segments that overlap the true one by 25%",
    "f1_50": "F1 of segments that overlap the true one by 50%",
    "map": "mean average precision per frame",
    "ece": RATES["ece"],
    "known_rejected": "known time called unknown",
    "unknown_rejected": "unknown time called unknown",
    "balanced_accuracy": RATES["balanced_accuracy"],
    "auroc": RATES["auroc"],
    "aupr": RATES["aupr"],
    "fpr95": "known time lost to catch 95% of unknown time",
}
KAPPA = "Cohen's kappa: agreement beyond chance, where 0 is chance and 1 is full"
TRAINED_ON = "Videos that the model was trained on. These figures flatter it, and are not to be reported:"
NONE_NEW = "There is no other video, so nothing here says how it does on new ones. `train` printed that."
LOWER_IS_BETTER = ("ece", "known_rejected", "fpr95")
