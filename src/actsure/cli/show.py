"""How each kind of result is printed."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from actsure.cli.options import Format
from actsure.cli.printing import percent, plain, print_csv, print_json, print_table
from actsure.cli.show_timeline import show_class_scores
from actsure.core.bouts import clock
from actsure.core.errors import VideoError
from actsure.core.results import (
    HELD_OUT_RATES,
    HeldOutTimelines,
    Prediction,
    TrainingSummary,
    describe_ungrouped,
    prediction_record,
)
from actsure.core.text import counted, shell_command

if TYPE_CHECKING:
    from actsure.analysis.evaluation.scores import Evaluation
    from actsure.analysis.evaluation.standings import Comparison
    from actsure.decoding.scores import TimelineEvaluation
    from actsure.io.check import Check

_SHOWN_CLASSES = 20


def show_predictions(answers: Iterable[Prediction | VideoError], form: Format) -> None:
    if form is Format.json:
        for answer in answers:
            print_json(_failure(answer) if isinstance(answer, VideoError) else prediction_record(answer))
    elif form is Format.csv:
        columns = [
            "video",
            "label",
            "labels",
            "unknown",
            "sure",
            "confidence",
            "novelty",
            "closest",
            "total",
            "aleatoric",
            "epistemic",
            "error",
        ]
        records = [*map(_csv_row, answers)]
        print_csv(records, columns + ["subject"] * any(record.get("subject") for record in records))
    else:
        answers = [*answers]
        rows = [row for answer in answers for row in (_table_row(answer), *_step_rows(answer))]
        has_sure = any(isinstance(answer, Prediction) and answer.sure is not None for answer in answers)
        print_table(["video", "action", "confidence", "novelty", "next"] + ["sure"] * has_sure, rows)


def _failure(error: VideoError) -> dict[str, object]:
    return {"video": error.video, "error": error.cause}


def _csv_row(answer: Prediction | VideoError) -> dict[str, object]:
    if isinstance(answer, VideoError):
        return _failure(answer)
    return (
        vars(answer) | vars(answer.uncertainty) | {"labels": "; ".join(answer.labels), "closest": answer.top[0].label}
    )


def _table_row(answer: Prediction | VideoError) -> list[str]:
    if isinstance(answer, VideoError):
        return [answer.video, "(failed)"]
    others = ", ".join(
        f"{c.label} {c.probability:.0%}" for c in answer.top if c in answer.top[:3] and c.label not in answer.labels
    )
    action = "unknown" if answer.unknown else ", ".join(answer.labels) or "(none)"
    return [
        f"{answer.video}, subject {answer.subject}" if answer.subject else answer.video,
        action,
        percent(answer.confidence) if answer.labels else "-",
        f"{answer.novelty:.3g}",
        others,
        *([] if answer.sure is None else ["yes" if answer.sure else "no"]),
    ]


def _step_rows(answer: Prediction | VideoError) -> list[list[str]]:
    steps = () if isinstance(answer, VideoError) else answer.steps
    return [[f"  {step.start:.1f} to {step.end:.1f} s", f"  {step.label}", percent(step.confidence)] for step in steps]


def show_training(summary: TrainingSummary, out: Path, form: Format) -> None:
    if form is Format.json:
        return print_json({"model": str(out)} | asdict(summary))
    if form is Format.csv:
        low, high = summary.reject_interval or (None, None)
        rates = {"reject_low": low, "reject_high": high, "sure_share": summary.sure_share}
        rates = _held_out_rates(summary.timelines) if summary.timelines else rates
        return print_csv(
            [{"model": str(out)} | vars(summary) | rates],
            ["model", "videos", "groups", "folds", "reject_rate", "accuracy", *rates],
        )
    verb = "Updated" if summary.update else "Trained"
    groups = f" in {counted(summary.groups, 'group')}" * (not summary.ungrouped)
    print(f"{verb} on {counted(summary.videos, 'video')}{groups}; the model is in {plain(out)}.")
    if summary.update:
        print(plain(summary.update))
    unit, command = ("windows", "timeline") if summary.recordings else ("videos", "predict")
    if summary.timelines:
        _show_held_out(summary.timelines)
    elif summary.accuracy is None:
        print("No video was held out, so its accuracy is not known and its confidence is not calibrated.")
    else:
        how = _describe_folds(summary) * (summary.folds > 0)
        print(f"Held-out accuracy: {summary.accuracy:.1%} of {summary.held_out} {unit}{how}.")
        if weak := sorted((item for item in summary.class_accuracy.items() if item[1] < 1), key=lambda item: item[1]):
            print("Weakest classes:", ", ".join(f"{plain(label)} {accuracy:.0%}" for label, accuracy in weak[:3]))
    if summary.ungrouped and summary.held_out:
        print(describe_ungrouped(summary.ungrouped, summary.videos))
    if summary.choice:
        print(summary.choice)
    _list_some(
        "These look like copies. Those of one class in two groups were used once:",
        [" and ".join(pair) for pair in summary.duplicates],
    )
    _list_some("Check these labels:", ["{}: labelled {}, looks like {}".format(*row) for row in summary.disputed])
    _show_promises(summary)
    print(f"Next: actsure {command} YOUR_VIDEOS --model {plain(shell_command(out))}")
    return None


def _describe_folds(summary: TrainingSummary) -> str:
    if not summary.ungrouped:
        return ", in folds by group"
    if summary.ungrouped == summary.videos > summary.groups:
        return f", in folds that keep near-duplicates together ({summary.groups} distinct sets)"
    return ""


def _show_held_out(timelines: HeldOutTimelines) -> None:
    from actsure.analysis.evaluation.meanings import TIMELINE_RATES

    if timelines.held_out_by == "group":
        print(f"What to expect of a new group, from {clock(timelines.seconds)} with each group held out in turn:")
    elif timelines.held_out_by == "recording":
        print(f"What to expect, from {clock(timelines.seconds)} with each recording held out in turn.")
        print("A new animal or person may do worse. To see that, give each recording its group, with several groups:")
    else:
        print(f"From {clock(timelines.seconds)} in blocks of time, since no whole recording could be held out.")
        print("A new recording will probably do worse. To see how much, annotate each action in several:")
    ranges = {name: f"({low:.0%} to {high:.0%})" for name, (low, high) in timelines.ranges.items()}
    rows = _rate_rows(_held_out_rates(timelines), TIMELINE_RATES)
    print_table(["", "", "", ""], [(name, rate, ranges.get(name, ""), meaning) for name, rate, meaning in rows])
    if ranges:
        unit = "group" if timelines.held_out_by == "group" else "recording"
        print(f"In brackets: the lowest and the highest {unit}.")
    show_class_scores(timelines.per_class)
    print()


def _show_promises(summary: TrainingSummary) -> None:
    if summary.reject_rate is None:
        print("It promises no reject rate.")
    elif summary.reject_interval is None:
        rate = f"{summary.reject_rate:.1%} or less"
        print(f"It says unknown for about {rate} of the known time in new recordings like these.")
        if caught := [each.caught for each in summary.hidden.values()]:
            print(
                f"Of a new action it may catch about {sum(caught) / len(caught):.0%}: "
                f"{min(caught):.0%} to {max(caught):.0%} with {len(caught)} of its own hidden in turn. "
                "`actsure discover` looks harder."
            )
    else:
        low, high = summary.reject_interval
        print(
            f"It says unknown for about {summary.reject_rate:.1%} of new videos like these; "
            f"of the next 100, expect {low:.0%} to {high:.0%} (95% interval). "
            "For a timeline it promises no rate."
        )
    if summary.sure_share:
        print(
            f"It marks {summary.sure_share:.0%} of them sure. On average at most {summary.error_rate:.1%} of those "
            "are wrong, not counting unknown actions that it misses."
        )
    elif summary.sure_share == 0:
        print(
            f"It marks no answer sure: the {summary.held_out} held out are too few, or too often wrong, to promise "
            f"{summary.error_rate:.1%} errors. Add videos, or set a higher error_rate."
        )
    elif summary.held_out and not (summary.recordings or summary.update):
        print("It marks no answer sure, since too few groups were held out. Add some, or set a higher error_rate.")


def _held_out_rates(timelines: HeldOutTimelines) -> dict[str, float | None]:
    return {name: rate for name, rate in vars(timelines).items() if name in HELD_OUT_RATES}


def _rate_rows(rates: Mapping[str, Any], meanings: Mapping[str, str]) -> list[tuple[str, str, str]]:
    return [(name, percent(rates[name]), text) for name, text in meanings.items() if rates.get(name) is not None]


def _list_some(heading: str, lines: list[str], whole: str = "model.json", most: int = 10) -> None:
    if lines:
        rest = [f"and {len(lines) - most} more; {whole} lists all"] * (len(lines) > most)
        print(heading, *(f"  {plain(line)}" for line in lines[:most] + rest), sep="\n")


def show_evaluation(scores: "Evaluation | TimelineEvaluation", form: Format) -> None:
    from actsure.analysis.evaluation.meanings import KAPPA, NONE_NEW, RATES, SURE_RATES, TIMELINE_RATES, TRAINED_ON
    from actsure.decoding.scores import TimelineEvaluation

    if form is Format.json:
        return print_json(asdict(scores))
    if isinstance(scores, TimelineEvaluation):
        meanings = dict(TIMELINE_RATES)
        counts = ["seconds", "known_seconds", "unknown_seconds", "true_segments", "predicted_segments"]
        summary = (
            f"{scores.seconds:.0f} s, with {scores.known_seconds:.0f} s of known actions and "
            f"{scores.unknown_seconds:.0f} s of unknown ones; "
            f"{scores.predicted_segments} segments for {scores.true_segments} true ones"
        )
        summary += f"; {scores.subjects} subjects' timelines" if scores.subjects else ""
        added = ["kappa", "subjects"]
    else:
        meanings, counts = dict(RATES), ["known_videos", "unknown_videos"]
        summary = f"{scores.known_videos} of known actions, {scores.unknown_videos} of unknown ones"
        added = ["kappa", *SURE_RATES]
        if scores.accuracy_interval:
            meanings["accuracy"] += " (95% interval {:.1%} to {:.1%})".format(*scores.accuracy_interval)
    if form is Format.csv:
        trained_on = {"trained_on_videos": scores.trained_on.videos if scores.trained_on else 0}
        return print_csv([vars(scores) | trained_on], ["videos", *counts, *meanings, *added, *trained_on])
    if scores.trained_on:
        print(TRAINED_ON)
        show_evaluation(scores.trained_on, form)
        if not scores.videos:
            return print(f"\n{NONE_NEW}")
        print("\nVideos that it had not seen:")
    failed = f"; {len(scores.failed)} more videos failed and are not counted" if scores.failed else ""
    print(f"{counted(scores.videos, 'video')}: {summary}{failed}.")
    kappa = [] if scores.kappa is None else [("kappa", f"{scores.kappa:z.2f}", KAPPA)]
    print_table(["", "", ""], _rate_rows(vars(scores), meanings | SURE_RATES) + kappa)
    if isinstance(scores, TimelineEvaluation):
        return show_class_scores(scores.per_class)
    return _show_weakest_classes(scores)


def _show_weakest_classes(scores: "Evaluation") -> None:
    from actsure.analysis.evaluation.class_outcomes import class_outcomes

    outcomes = class_outcomes(scores.confusion)
    rows = [
        (
            each.label,
            each.videos,
            *(percent(count / each.videos) for count in (each.right, each.rejected, each.misnamed)),
            "-" if (kappa := scores.class_kappa[each.label]) is None else f"{kappa:z.2f}",
        )
        for each in outcomes[:_SHOWN_CLASSES]
    ]
    if rows:
        print()
        print_table(["action", "videos", "right", "called unknown", "misnamed", "kappa"], rows)
    if len(outcomes) > _SHOWN_CLASSES:
        print(f"These are the weakest of {len(outcomes)}; --report shows all.")


def show_comparison(comparison: "Comparison", form: Format) -> None:
    from actsure.analysis.evaluation.standings import describe_runs, verdicts

    runs, rates = comparison.runs, comparison.rates
    rows = [{"method": method, "runs": len(runs[method])} | comparison.summary(method, rates) for method in runs]
    failed = [comparison.failed.get(method, []) for method in runs]
    if form is Format.json:
        for row, failures in zip(rows, failed, strict=True):
            basis = {"unknown_classes": comparison.unknown_classes, "ungrouped": comparison.ungrouped}
            print_json(row | basis | {"failed": [asdict(failure) for failure in failures]})
    elif form is Format.csv:
        counted = [row | {"failed_videos": len(failures)} for row, failures in zip(rows, failed, strict=True)]
        print_csv(counted, list(counted[0]))
    else:
        names = [name for name in rates if any(row[name] is not None for row in rows)]
        print(*map(plain, describe_runs(comparison)), sep="\n")
        print_table(
            ["percent", *runs, ""],
            [[name, *(_with_error(row[name], row[f"{name}_error"]) for row in rows), rates[name]] for name in names],
        )
        for sentence in verdicts(comparison):
            print(sentence)
        _list_some(
            f"Videos that failed, and are not counted: {len(comparison.failures())}",
            [f"{failure.video}: {failure.error}" for failure in comparison.failures()],
            "--format json",
        )


def _with_error(mean: Any, error: Any) -> str:
    return "-" if mean is None else f"{100 * mean:.1f}" + ("" if error is None else f" ± {100 * error:.1f}")


def show_check(check: "Check", form: Format) -> None:
    if form is Format.json:
        return print_json(asdict(check))
    if form is Format.csv:
        rows = [vars(check) | {"problem": problem} for problem in check.problems or [None]]
        return print_csv(rows, ["videos", "classes", "intervals", "groups", "problem", "subjects"])
    counts = {"video": check.videos, "class": check.classes, "group": check.groups, "interval": check.intervals}
    print(", ".join(counted(count, noun) for noun, count in counts.items()) + ".")
    print_table(["class", "videos"], check.per_class.items())
    if check.subjects:
        print_table(["subject", "videos"], check.per_subject.items())
    print(f"{len(check.problems)} problems:" if check.problems else "No problems.")
    for problem in check.problems:
        print(f"  {plain(problem)}")
    return None
