"""What `temporal` costs, as whole processes: a timeline beside X-CLIP's windows, and training on more data."""

import resource
import shutil
import tempfile
from pathlib import Path

from common import ACTSURE, examples_in, parser, print_header, print_row, timed

from actsure.io.tables.table import format_table

# Without the trial of X-CLIP, which takes as long on any amount of data. Run recordings.py first, to fill the cache.
STREAMS = ("--set", "streams=flow,subject,image")
# Decoders are processes of their own. They are waited for, so that their time is counted.
TIMELINE = """
import sys, actsure
from actsure.video import isolated
list(actsure.load(sys.argv[1], cache=sys.argv[2]).timeline_many(sys.argv[3:]))
isolated._stop_idle()
"""


def cpu_seconds(command, **environment):
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    timed(command, **environment)
    return used() - before


def table(path, examples, copies=1):
    """A copy is in its recording's group, and shares its stored features. A link would be the same recording."""
    rows = []
    for number in range(copies):
        for example in examples:
            shutil.copy(example.video, copy := path.with_name(f"{path.stem}-{number}-{example.video.name}"))
            times = ({"label": i.label, "start": i.start_seconds, "end": i.end_seconds} for i in example.intervals)
            rows += [row | {"video": copy.name, "group": example.group} for row in times]
    path.write_text(format_table(rows, ["video", "label", "start", "end", "group"]), encoding="utf-8")
    return path


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("job", choices=["timeline", "training"])
    arguments.add_argument("--against", type=Path, help="the checkout that runs X-CLIP's windows; else this one")
    chosen = arguments.parse_args()
    examples = examples_in(chosen.data / "recordings/suturing")
    with tempfile.TemporaryDirectory() as scratch:
        if chosen.job == "training":
            print_header("Data", "Time", "Ratio", "Peak memory")
            times = []
            for copies in (1, 10):
                data = table(Path(scratch, f"{copies}.csv"), examples, copies)
                seconds, memory, _ = timed(
                    [*ACTSURE, "train", data, "--out", Path(scratch, f"model{copies}"), *STREAMS]
                )
                times.append(seconds)
                print_row(f"{copies} × `suturing`", f"{seconds:.0f} s", f"{seconds / times[0]:.1f}", f"{memory:.2f} GB")
            return
        shortest = min(examples, key=lambda example: example.intervals[-1].end_seconds)
        theirs = {"PYTHONPATH": str(chosen.against / "src")} if chosen.against else {}
        few = table(Path(scratch, "few.csv"), [shortest])
        timed([*ACTSURE, "train", few, "--backbone", "xclip", "--out", Path(scratch, "windows")], **theirs)
        timed([*ACTSURE, "train", chosen.data / "recordings/suturing", "--out", Path(scratch, "temporal")])
        videos = [example.video for example in examples[::13]]
        print_header("Method", "CPU time", "Ratio")
        used = []
        for name, environment in (("windows", theirs), ("temporal", {})):
            call = [ACTSURE[0], "-c", TIMELINE, Path(scratch, name), Path(scratch, f"cache-{name}"), *videos]
            used.append(cpu_seconds(call, **environment))
            print_row(name, f"{used[-1]:.1f} s", f"1/{used[0] / used[-1]:.1f}")


if __name__ == "__main__":
    main()
