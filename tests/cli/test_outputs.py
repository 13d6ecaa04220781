"""A command replaces only what actsure wrote, and never one of its inputs."""

import json
import os
import shutil

import numpy as np
import openpyxl
import pytest
from safetensors.numpy import save_file

import actsure
from actsure.core.files import content_hash
from actsure.core.outputs import _note

SUFFIXES = [".csv", ".jsonl", ".vtt", ".srt", ".eaf", ".tsv", ".xlsx", ".html"]
HAND_MADE = {
    ".csv": "video,label,start,end\nbusy.npy,dig,2,5\n",
    ".jsonl": '{"video": "busy.npy", "start": 2, "end": 5, "label": "dig"}\n',
    ".vtt": "WEBVTT\n\n00:00:02.000 --> 00:00:05.000\nShe digs here\n\n",
    ".srt": "1\n00:00:02,000 --> 00:00:05,000\nShe digs here\n\n",
    ".eaf": '<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT AUTHOR="">\n</ANNOTATION_DOCUMENT>\n',
    ".tsv": "Time\tSubject\tCode\tModifier\tComment\tStatus\tMedia file path\n2\t\tdig\t\tsure\tSTART\tbusy.npy\n",
    ".html": '<!doctype html>\n<html lang="en">\n<head>\n<title>Notes on actsure</title></head></html>',
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Three annotated recordings and their model; and busy.npy, which has one bout, and calm.npy, which has none."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)

    def record(name, digging):
        np.save(folder / name, 4 * np.eye(2, 10)[digging] + rng.normal(0, 0.3, (len(digging), 10)))

    lines = ["video,label,start,end"]
    for index in range(3):
        record(f"{index}.npy", ([0] * 10 + [1] * 10) * 4)
        lines += [f"{index}.npy,dig,{start},{start + 10}" for start in range(10, 80, 20)]
    (folder / "labels.csv").write_text("\n".join(lines))
    record("busy.npy", [0] * 5 + [1] * 8 + [0] * 5)
    record("calm.npy", [0] * 12)
    actsure.train(folder, out=folder / "model", method="linear")
    return folder


@pytest.fixture
def timeline(run, study):
    def call(out, *more, videos=("busy.npy",)):
        return run("timeline", *(study / name for name in videos), "--model", study / "model", "--out", out, *more)

    return call


@pytest.fixture
def extract(run, clips, tiny_xclip, tmp_path):
    """Of a table with two clips, unless another is given."""
    (tmp_path / "data").mkdir()
    for colour in ("red", "blue"):
        shutil.copy(clips / colour / "0.mp4", tmp_path / f"data/{colour}.mp4")
    (tmp_path / "data/labels.csv").write_text("video,label\nred.mp4,red\nblue.mp4,blue\n")

    def call(*more, data=tmp_path / "data"):
        return run("extract", data, "--out", tmp_path / "out", "--backbone", tiny_xclip, *more)

    return call


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def drop_checksum(file):
    """As a copy from elsewhere has none."""
    _note(content_hash(file)).unlink(missing_ok=True)
    content = file.read_bytes()
    file.unlink()
    file.write_bytes(content)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_timeline_replaces_a_hand_made_file_only_when_told(timeline, tmp_path, suffix):
    out = tmp_path / f"mine{suffix}"
    if suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.active.append(["video", "label"])
        book.save(out)
    else:
        out.write_text(HAND_MADE[suffix])
    before = contents(tmp_path)
    refused = timeline(out)
    assert (refused.code, "--overwrite" in refused.err, contents(tmp_path)) == (2, True, before)
    assert (timeline(out, "--overwrite").code, out.read_bytes() == before[out]) == (0, False)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_timeline_replaces_its_own_file(timeline, tmp_path, suffix):
    out = tmp_path / f"out{suffix}"
    out.touch()  # as mktemp leaves it
    assert (timeline(out).code, timeline(out).code) == (0, 0)
    for video in ("calm.npy", "busy.npy"):
        before = out.read_bytes()
        assert (timeline(out, videos=[video]).code, out.read_bytes() == before) == (0, False)


@pytest.mark.parametrize("suffix", [suffix for suffix in SUFFIXES if suffix != ".xlsx"])
def test_a_copy_corrected_in_a_text_editor_is_kept(timeline, tmp_path, suffix):
    timeline(out := tmp_path / f"out{suffix}")
    (copy := tmp_path / f"copy{suffix}").write_bytes(corrected := out.read_bytes().replace(b"13", b"14"))
    assert corrected != out.read_bytes()
    assert (timeline(copy).code, copy.read_bytes()) == (2, corrected)


@pytest.mark.parametrize("flags", [["timeline", "--probabilities"], ["summary", "--out"]])
def test_a_corrected_copy_of_any_table_is_kept(run, study, tmp_path, flags):
    call = flags[0], study / "busy.npy", "--model", study / "model", flags[1]
    assert [run(*call, tmp_path / "out.csv").code for _ in range(2)] == [0, 0]
    corrected = (tmp_path / "out.csv").read_bytes().replace(b"busy", b"Ada")
    (copy := tmp_path / "copy.csv").write_bytes(corrected)
    assert (run(*call, copy).code, copy.read_bytes()) == (2, corrected)


def test_a_timeline_saved_by_a_spreadsheet_is_kept(timeline, tmp_path):
    timeline(out := tmp_path / "out.csv")
    out.write_bytes(saved := out.read_bytes().replace(b"false", b"FALSE").replace(b"\n", b"\r\n"))
    drop_checksum(out)
    assert (timeline(out).code, out.read_bytes()) == (2, saved)


def test_a_timeline_moved_and_corrected_is_kept(timeline, tmp_path):
    timeline(out := tmp_path / "out.csv")
    try:
        os.setxattr(out, "user.test", b"1")
    except (AttributeError, OSError):
        pytest.skip("this disk has no extended attributes")
    out = out.rename(tmp_path / "moved.csv")
    out.write_text(corrected := out.read_text().replace(",dig,", ",groom,"))
    assert (timeline(out).code, out.read_text()) == (2, corrected)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".eaf", ".tsv"])
def test_a_timeline_corrected_by_an_editor_that_saves_a_new_file_is_kept(timeline, tmp_path, suffix):
    timeline(out := tmp_path / f"out{suffix}")
    corrected = out.read_bytes().replace(b"dig", b"groom")
    out.unlink()
    out.write_bytes(corrected)
    assert (timeline(out).code, out.read_bytes()) == (2, corrected)


def test_an_earlier_timeline_that_was_put_back_is_replaced(timeline, tmp_path):
    timeline(out := tmp_path / "out.csv")
    earlier = out.read_bytes()
    timeline(out, videos=["calm.npy"])
    out.unlink()
    out.write_bytes(earlier)
    assert (timeline(out, videos=["calm.npy"]).code, out.read_bytes() == earlier) == (0, False)


def test_one_hand_made_file_among_several_stops_all(timeline, tmp_path):
    (tmp_path / "out.calm.srt").write_text(HAND_MADE[".srt"])
    before = contents(tmp_path)
    refused = timeline(tmp_path / "out.srt", videos=["busy.npy", "calm.npy"])
    assert (refused.code, "out.calm.srt" in refused.err, contents(tmp_path)) == (2, True, before)


@pytest.mark.parametrize("truth", ["labels.csv", "link.csv", "."])
def test_the_truth_is_never_replaced(timeline, tmp_path, truth):
    timeline(out := tmp_path / "labels.csv")
    os.link(out, tmp_path / "link.csv")
    before = contents(tmp_path)
    refused = timeline(out, "--set", f"truth={tmp_path / truth}", "--overwrite", videos=["calm.npy"])
    assert (refused.code, "is an input" in refused.err, contents(tmp_path)) == (2, True, before)


def test_a_recording_with_no_segments_is_listed(timeline, run, study, tmp_path):
    videos = ["busy.npy", "calm.npy"]
    printed = timeline(tmp_path / "out.csv", "--format", "csv", videos=videos).out
    for text in (printed, (tmp_path / "out.csv").read_text()):
        assert ["calm.npy,,,,,,," in line for line in text.splitlines()] == [False, False, True]
    checked = run("check", tmp_path / "out.csv", "--format", "json")
    assert (checked.code, checked.records[0]["videos"], checked.records[0]["intervals"]) == (0, 2, 1)
    timeline(tmp_path / "out.jsonl", videos=videos)
    calm = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[1])
    assert calm["video"] == str(study / "calm.npy")
    assert (calm["start"], calm["end"], calm["label"], calm["unknown"]) == (0, 12, None, False)


def test_truth_that_is_not_drawn_is_reported(timeline, study, tmp_path):
    truth = "--set", f"truth={study / 'labels.csv'}"
    recordings = ["0.npy", "1.npy", "2.npy"]
    assert "truth" not in timeline(tmp_path / "out.html", *truth, videos=recordings).err.replace(str(tmp_path), "")
    warnings = timeline(tmp_path / "out.html", *truth, videos=["0.npy", "busy.npy"]).err
    assert "the truth of 2 of its 3 videos matches no recording" in warnings
    assert f"no truth for 1 of the 2 recordings, such as {study / 'busy.npy'}" in warnings
    assert "only --out FILE.html draws it" in timeline(tmp_path / "out.csv", *truth, videos=recordings).err


def test_help_recommends_the_format_that_boris_imports(run):
    assert ".xlsx (BORIS)" in " ".join(run("timeline", "--help").out.split())


@pytest.mark.parametrize("own", [["red.npy"], ["labels.csv"], ["red.npy", "blue.npy", "labels.csv"]])
def test_extract_replaces_a_users_features_only_when_told(extract, tmp_path, own):
    (out := tmp_path / "out").mkdir()
    for name in own:  # as like an export as they can be
        if name == "labels.csv":
            (out / name).write_bytes(b"video,label\nred.npy,red\nblue.npy,blue\n")
        else:
            np.save(out / name, np.random.default_rng(0).normal(size=(1, 16)).astype(np.float32))
    before = contents(out)
    refused = extract()
    assert (refused.code, "--overwrite" in refused.err, contents(out)) == (2, True, before)
    assert (extract("--overwrite").code, extract().code) == (0, 0)
    assert (out / "red.npy").read_bytes() != before.get(out / "red.npy")


def test_extract_replaces_its_own_files_until_they_are_changed(extract, tmp_path):
    out = tmp_path / "out"
    assert (extract().code, extract().code) == (0, 0)
    (tmp_path / "data/labels.csv").write_text("video,label\nred.mp4,warm\nblue.mp4,cold\n")
    assert (extract().code, (out / "labels.csv").read_text()) == (0, "video,label\nred.npy,warm\nblue.npy,cold\n")
    (out / "labels.csv").write_bytes(b"video,label\nred.npy,hot\nblue.npy,cold\n")
    before = contents(out)
    assert (extract().code, contents(out)) == (2, before)


def test_extract_never_replaces_the_table_that_it_reads(extract, tmp_path):
    (out := tmp_path / "out").mkdir()
    np.save(tmp_path / "data/a.npy", np.ones((3, 16)))
    (out / "labels.csv").write_text("video,label\n../data/a.npy,red\n")
    before = contents(out)
    for refused in (extract(data=out / "labels.csv"), extract("--overwrite", data=out)):
        assert (refused.code, "is an input" in refused.err, contents(out)) == (2, True, before)


@pytest.mark.parametrize(("columns", "times"), [("", ""), (",start,end", ",0.0,1.0")])
def test_extract_keeps_the_split(extract, tmp_path, columns, times):
    table = f"video,label{columns},split\nred.mp4,red{times},train\nblue.mp4,blue{times},test\n"
    (tmp_path / "data/labels.csv").write_text(table)
    extract()
    assert (tmp_path / "out/labels.csv").read_text() == table.replace(".mp4", ".npy")


@pytest.mark.parametrize("card", ['{"format": "layers-model", "modelTopology": {}}', "[]", "no JSON"])
def test_train_never_replaces_another_tools_model(run, study, tmp_path, card):
    (tmp_path / "model.json").write_text(card)
    refused = run("train", study, "--out", tmp_path, "--overwrite")
    assert (refused.code, contents(tmp_path)) == (2, {tmp_path / "model.json": card.encode()})


def test_train_replaces_its_own_model_when_damaged_but_no_other_weights(study, tmp_path):
    out = shutil.copytree(study / "model", tmp_path / "model")
    for file in out.iterdir():
        file.write_bytes(file.read_bytes()[:-20])
    actsure.train(study, out=out, overwrite=True, method="linear")
    assert actsure.load(out).classes == ("dig",)
    save_file({"layer.weight": np.ones(3)}, out / "weights.safetensors")
    before = contents(out)
    with pytest.raises(actsure.ActsureError, match="never replaced"):
        actsure.train(study, out=out, overwrite=True, method="linear")
    assert contents(out) == before


@pytest.mark.parametrize("command", [["evaluate", "--model", "model"], ["compare", "--methods", "linear"]])
def test_a_report_replaces_only_a_report(run, write_sequences, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    actsure.train(data := write_sequences(tmp_path / "data", groups=6), out="model", method="linear")
    (page := tmp_path / "index.html").write_text(HAND_MADE[".html"])
    call = [*command, data, "--report", page]
    assert (run(*call).code, page.read_text()) == (2, HAND_MADE[".html"])
    assert run(*call, "--overwrite").code == 0
    assert run(*call).code == 0
    drop_checksum(page)
    assert run(*call).code == 2


def test_review_does_not_take_over_a_hand_made_table(run, study, tmp_path):
    (tmp_path / "mine.csv").write_text("video,label,unknown,start,end,reviewed\nbusy.npy,dig,,2,5,\n")
    refused = run("review", study / "busy.npy", "--model", "absent", "--out", tmp_path / "mine.csv")
    assert (refused.code, "no review wrote it" in refused.err) == (2, True)


def test_clearing_the_cache_spares_another_tools_hash_named_files(run, extract, tmp_path):
    cache = tmp_path / "cache"
    (cache / "features/ab").mkdir(parents=True)
    (cache / "checkpoints").mkdir()
    np.savez(cache / f"features/ab/{'ab' * 32}.npz", embedding=np.ones(3))
    (cache / f"features/ab/{'ab' * 16}.jpg").write_bytes(b"a picture")
    save_file({"layer.weight": np.ones(3)}, cache / f"checkpoints/{'ab' * 16}.safetensors")
    before = contents(cache)
    extract("--cache", cache)
    assert len(contents(cache)) > len(before)
    assert (run("cache", "--cache", cache, "--clear").code, contents(cache)) == (0, before)


def test_features_cached_before_the_last_change_to_int8_are_not_used(extract, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("actsure.core.store._VERSION", 2)
        extract("--cache", tmp_path / "cache")
    fresh = np.load(tmp_path / "out/red.npy")
    for entry in (tmp_path / "cache").rglob("*.npz"):
        with np.load(entry) as archive:
            arrays = dict(archive)
        np.savez(entry, **{name: -array if name == "frames" else array for name, array in arrays.items()})
    extract("--cache", tmp_path / "cache")
    np.testing.assert_allclose(np.load(tmp_path / "out/red.npy"), fresh, atol=1e-4)


def test_the_table_about_beside_the_timelines_gives_each_file_its_rate(timeline, tmp_path):
    (tmp_path / "t.about.csv").write_text("video,rows_per_second\nbusy.npy,0.5\n")
    assert timeline(tmp_path / "t.csv", videos=("busy.npy", "calm.npy")).code == 0
    assert [row["bin_end"] for row in actsure.summary(tmp_path / "t.csv", classes="dig")] == [36, 12]


def test_training_reads_the_groups_beside_its_timelines(run, study, tmp_path):
    (tmp_path / "t.about.csv").write_text("video,group\n0.npy,a\n1.npy,a\n2.npy,b\n")
    model = actsure.train(study, method="linear", timelines=tmp_path / "t.csv")
    assert model.training.groups == 2
    outcome = run("train", study, "--method", "linear", "--out", tmp_path / "m", "--timelines", tmp_path / "t.csv")
    assert "3 videos in 2 groups" in outcome.out
