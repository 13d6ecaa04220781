"""How often real annotations are asked about as unscored: as they are, and with a stretch of each recording removed."""

import lzma
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from common import parser, print_header, print_row

from actsure.core.recording import Recording
from actsure.core.settings.groups import DataSettings
from actsure.io.facts import length_of
from actsure.io.formats import read_dataset
from actsure.io.unscored import unscored_question

# For poses, the rate and the lines above the first frame.
SETS = {"recordings/suturing": None, "recordings/ceiling": None, "poses/mice": (20, 3), "poses/rats": (30, 4)}
# From a bout's start and end and its recording's length, to what is left of it.
CUTS: dict[str, Callable[[float, float, float], tuple[float, float]]] = {
    "all": lambda start, end, _: (start, end),
    "the first 90 s": lambda start, end, _: (start, min(end, 90)),
    "the first half": lambda start, end, length: (start, min(end, length / 2)),
    "the second half": lambda start, end, length: (max(start, length / 2), end),
    "all but the middle third": lambda start, end, length: (
        (0, 0) if 2 < 3 * (start + end) / length < 4 else (start, end)
    ),
}


def read(folder: Path, poses: tuple[int, int] | None) -> list[Recording]:
    def length(each: Recording) -> float | None:
        if poses is None:
            return length_of(each, DataSettings())
        return (lzma.decompress(Path(f"{each.video}.xz").read_bytes()).count(b"\n") - poses[1]) / poses[0]

    return [replace(each, duration_seconds=length(each)) for each in read_dataset([folder], DataSettings()).examples]


def kept(recording: Recording, cut: str, label: str | None = None) -> Recording:
    own = [each for each in recording.intervals if label in (None, each.label)]
    spans = [CUTS[cut](each.start_seconds, each.end_seconds, recording.duration_seconds or 0) for each in own]
    cuts = (replace(each, start_seconds=a, end_seconds=b) for each, (a, b) in zip(own, spans, strict=True) if a < b)
    return replace(recording, intervals=tuple(cuts))


def asked(studies: Sequence[Sequence[Recording]]) -> str:
    return (
        f"{sum(bool(unscored_question(own, lambda each: each.duration_seconds)) for own in studies)} of {len(studies)}"
    )


def main() -> None:
    data = parser(__doc__).parse_args().data
    sets = [read(data / name, poses) for name, poses in SETS.items()]
    print_header("Annotations kept", "Whole sets", "One recording alone", "One behaviour alone")
    for cut in CUTS:
        wholes = [[kept(each, cut) for each in own] for own in sets]
        labels = [(own, label) for own in sets for label in sorted({name for each in own for name in each.labels})]
        behaviours = [[kept(each, cut, label) for each in own] for own, label in labels]
        print_row(cut, asked(wholes), asked([[each] for own in wholes for each in own]), asked(behaviours))


if __name__ == "__main__":
    main()
