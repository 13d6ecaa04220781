"""`train --timelines`: each training recording's timeline, from the fold that held it out."""

from collections.abc import Sequence
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.outputs import OutputGuard, is_replaceable
from actsure.core.recording import Recording
from actsure.core.results import Origin
from actsure.io.timelines.formats import check_output, write_timelines
from actsure.model.model import Model
from actsure.model.recognizer import join_subjects, of_subject
from actsure.training.timelines import Pairs

_BY_BLOCKS = (
    "This timeline is from models that learnt from other parts of the same recording, "
    "so it is probably better than that of a new one."
)


def check_timelines(file: Path, examples: Sequence[Recording], inputs: Sequence[str], *, is_update: bool) -> None:
    """Before the work. A changed file is never replaced, since --overwrite is routine here, for the model's sake."""
    if is_update or not any(example.intervals for example in examples):
        raise ActsureError("--timelines is for training on recordings with start and end times. Leave it out.")
    if file.suffix.lower() not in (".csv", ".jsonl"):
        raise ActsureError(f"{file} must end in .csv or .jsonl. Give --timelines such a name.")
    OutputGuard(inputs).check_not_inputs([file])
    check_output(file, len(examples))
    if file.exists() and not is_replaceable(file):
        raise ActsureError(f"{file} exists, and actsure did not write it, or it was changed since. Give another path.")


def write_held_out(file: Path, held_out: Pairs, model: Model) -> None:
    training = model.training
    assert training
    if not training.timelines:
        raise ActsureError(f"Nothing could be held out, so {file} was not written. Annotate more recordings.")
    timelines, remarks = [], (_BY_BLOCKS,) * (training.timelines.held_out_by == "time")
    for video, pairs in groupby(held_out, lambda pair: pair[0].video):
        own = [of_subject(timeline, example.subject, example.region) for example, timeline in pairs]
        checksum = training.checksums.get(str(video.absolute()), "")
        origin = Origin(*model.source, version("actsure"), checksum, "held_out=true")
        whole = join_subjects(own) if own[0].subject else own[0]
        timelines.append(whole.with_facts(classes=model.classes, remarks=remarks, origin=origin))
    check_timelines(file, [example for example, _ in held_out], (), is_update=False)  # it may have been edited since
    write_timelines(timelines, file)
