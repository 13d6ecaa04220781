"""Records what a release stores and answers, through its public names.

With that release first on the path, run `python -m tests.stored.make format3 [MODEL...]`. With no model named, all
are recorded. Only what the folder lacks is written.
"""

import json
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import actsure
from actsure.backbones.extractors.regions import Regions
from actsure.core.settings.networks import NetworkOptions
from actsure.methods.table import METHODS
from tests.backbones.small_detr import write_detr
from tests.stored import inputs
from tests.stored.answers import EXACT, HERE, INPUTS, PLACEHOLDER, ask, open_stored

FOLDS = {"folds": 2, "reject_rate": 0.2}
SMALL = FOLDS | {"hidden_width": 8, "epochs": 2, "max_steps": 8}
ARRAYS = ["known.npy", "strange.npy"]
FEW = ["ball.mp4", "long.mp4", "blank.mp4", "wide.npy"]
SHORT = ["ball.mp4", "blank.mp4", "wide.npy"]  # no border between segments, which flow's rounding would move
ALL = [*FEW, "known.mp4", "strange.mp4", "longest.mp4", "dim.mp4", "frozen.mp4", "noise.mp4"]
LABELS = [inputs.BALL, inputs.BOX, "PlayingGuitar"]
OWN_PARTS = {
    "backbone": "tests.stored.own_parts:Colours",
    "crop_size": 32,
    "method": "softmax",
    "head": "tests.stored.own_parts:Energy",
    "epochs": 20,
}


def trained(out):
    """For each model: its table, its settings, and what it is asked. Those named real- use pretrained weights."""
    tiny = EXACT | {"backbone": str(out / "xclip"), "folds": 2, "reject_rate": 0.2}
    real = EXACT | {"reject_rate": 0.2}
    streams = EXACT | {"folds": 2, "timeline_step_seconds": 0.5}
    localiser = {"method": "transformer", "steps": out / "data/steps.csv", "localiser_epochs": 1}
    methods = {name: SMALL if issubclass(row.options, NetworkOptions) else FOLDS for name, row in METHODS.items()}
    return {name: ("clips", own | {"method": name}, ARRAYS) for name, own in methods.items()} | {
        "several-labels": ("several", FOLDS, ARRAYS),
        "sure": ("clips", FOLDS | {"error_rate": 0.2}, ARRAYS),
        "localiser": ("clips", SMALL | localiser, ARRAYS),
        "recordings": ("timed", FOLDS, ARRAYS),
        "recordings-linear": ("ordered", {"method": "linear", "folds": 2}, [*ARRAYS, "ordered.npy"]),
        "temporal": ("steps", {"folds": 2, "seed": 1}, [*ARRAYS, "data/0.npy"]),  # with no MS-TCN
        "temporal-causal": ("ordered", {"folds": 2, "look_ahead_seconds": 1}, [*ARRAYS, "ordered.npy"]),
        "temporal-hiding": ("ordered", {"folds": 2, "networks": False}, [*ARRAYS, "ordered.npy"]),
        "poses": ("poses", {"folds": 2, "networks": False, "frame_rate": 5}, ["data/poses0.csv"]),
        "video": ("videos", tiny, ALL),
        "video-finetuned": ("videos", SMALL | tiny | {"finetune": True, "reject_rate": 0.4}, [*FEW, "known.mp4"]),
        "video-none-of-these": ("with-others", tiny, ALL),
        "video-several-labels": ("several-videos", tiny, FEW),
        "video-region": ("videos", tiny | {"region": "0,0,0.4,0.9"}, FEW),
        "video-weighed": ("videos", tiny | {"backbone": f"{out}/xclip,flow"}, SHORT),
        "video-exported": ("videos", tiny, SHORT),
        "video-linear": ("videos", tiny | {"method": "linear"}, ALL),
        "video-crops": (
            "videos",
            tiny | {"method": "linear", "test_crops": 3, "test_clips": 2, "frame_stride": 2},
            FEW,
        ),
        "video-dear": ("videos", SMALL | tiny | {"method": "dear"}, ALL),
        "video-softmax": ("videos", SMALL | tiny | {"method": "softmax"}, FEW),
        "video-own-parts": ("videos", SMALL | EXACT | OWN_PARTS, ["ball.mp4", "long.mp4", "blank.mp4"]),
        "two-stream": ("videos", SMALL | tiny | {"method": "two-stream"}, SHORT),
        "two-stream-lstm": ("videos", SMALL | tiny | {"method": "two-stream-lstm"}, SHORT),
        "region-graphs": ("videos", SMALL | tiny | {"method": "region-graphs"}, SHORT),
        "video-recordings": ("recordings", tiny | {"method": "kernel"}, ALL),
        "video-overlapping": ("overlapping", tiny | {"method": "kernel"}, FEW),
        "video-temporal": ("overlapping", streams | {"streams": "flow"}, ["data/overlapping0.mp4", "blank.mp4"]),
        "real-temporal": ("recordings", streams | {"streams": "flow,subject,image"}, ["long.mp4", "blank.mp4"]),
        "real-clips": ("large", real, ["large.mp4", "wide-512.npy"]),
        "real-recordings": (
            "large-recordings",
            real | {"method": "kernel"},
            ["large.mp4", "data/large-recordings0.mp4", "wide-512.npy"],
        ),
    }


# The arguments of `load`, and what is asked.
UNTRAINED = {
    "video-labels": ({"backbone": f"{PLACEHOLDER}/xclip", "labels": LABELS}, [n for n in ALL if n.endswith(".mp4")]),
    "video-kinetics": ({"backbone": f"{PLACEHOLDER}/xclip", "top": 5}, ["ball.mp4", "long.mp4"]),
    "real-labels": ({"labels": LABELS}, ["large.mp4"]),
    "real-kinetics": ({"top": 5}, ["large.mp4"]),
}


def write_inputs(out, scratch):
    (scratch / "data").mkdir()
    inputs.write_questions(scratch)
    inputs.write_feature_tables(scratch / "data")
    inputs.write_video_tables(scratch / "data")
    inputs.write_pose_table(scratch / "data")
    shutil.copytree(HERE / "format1/xclip", scratch / "xclip")
    write_detr(scratch / "detr", queries=10)  # all are kept, so that rounding cannot choose among them
    for name in ("known.mp4", "review.csv"):
        shutil.copy(HERE / "format1" / name, scratch)
    shutil.copytree(scratch, out, dirs_exist_ok=True, copy_function=lambda a, b: Path(b).exists() or shutil.copy(a, b))


def write_model(folder, table, settings):
    with patch.object(Regions, "source", str(INPUTS / "detr")):
        actsure.train(INPUTS / f"data/{table}.csv", out=folder, **settings)
    if folder.name.endswith("-exported"):
        export_in_place(folder)
    card = json.dumps(json.loads((folder / "model.json").read_text()))
    for path in (str(INPUTS), os.path.relpath(INPUTS, folder)):
        card = card.replace(path, PLACEHOLDER)
    (folder / "model.json").write_text(card)
    if (weights := folder / "weights.safetensors").stat().st_size > 1e6:
        pack(weights)


def export_in_place(folder):
    """Without the wheel, which is only a copy of the source."""
    with tempfile.TemporaryDirectory() as scratch:
        model = shutil.move(folder, scratch)
        subprocess.run([sys.executable, "-m", "actsure", "export", "--model", model, "--out", folder], check=True)
    next(folder.glob("*.whl")).unlink()


def pack(file):
    for_floats = {"id": lzma.FILTER_LZMA2, "lc": 2, "lp": 2}
    file.with_name(f"{file.name}.xz").write_bytes(lzma.compress(file.read_bytes(), filters=[for_floats]))
    file.unlink()


def write_answers(folder, arguments, names, scratch):
    if not (folder / "answers.json").exists():
        recognizer = open_stored(folder, scratch, arguments)
        answers = {name: ask(recognizer, INPUTS / name) for name in names}
        if folder.name.endswith("-kinetics"):  # rounding picks the rival names there, so novelty varies by processor
            answers = {name: {"predict": {"top": each["predict"]["top"]}} for name, each in answers.items()}
        for timeline in (each["timeline"] for each in answers.values() if "timeline" in each):
            del timeline["origin"]  # it names today's version
            if folder.name == "poses":  # their measures are rounded to float16, which can fall either way
                labels = [{"label": each["label"]} for each in timeline["segments"]]
                answers = {names[0]: {"timeline": {"segments": labels, "unseen": timeline["unseen"]}}}
        folder.mkdir(exist_ok=True)
        (folder / "answers.json").write_text(json.dumps({"load": arguments, "answers": answers}))


def main(out, names, scratch):
    write_inputs(INPUTS, scratch)
    models = trained(INPUTS)
    for name in names or models:
        table, settings, asked = models[name]
        if not (folder := out / "models" / name).exists():
            write_model(folder, table, settings)
        write_answers(folder, {"trust_code": True} if name == "video-own-parts" else {}, asked, scratch)
    if names:
        return
    for name, (arguments, asked) in UNTRAINED.items():
        write_answers(out / "models" / name, arguments, asked, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(HERE / sys.argv[1], sys.argv[2:], Path(name))
