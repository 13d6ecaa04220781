"""Skeletons in the labelled video, the timeline page and the editor; and pose files in a review and a search."""

import io
from dataclasses import replace

import numpy as np
import pytest
from fastapi import APIRouter
from fastapi.testclient import TestClient
from PIL import Image

from actsure.calls import make_call
from actsure.core.poses import Poses
from actsure.core.results import Segment, Timeline
from actsure.report import page_skeletons
from actsure.report.footage.pictures import open_pictures
from actsure.report.footage.skeletons import PAPER, lay_out
from actsure.report.timelines import write_timeline_page
from actsure.review.address import Address
from actsure.review.check_routes import check_routes
from actsure.review.individuals import take_individuals
from actsure.review.library import Library, all_tracks
from actsure.review.playback import playback_routes
from actsure.review.project import Project
from actsure.review.project_routes import project_routes
from actsure.review.proposals import answer
from actsure.review.retraining import lesson_of, retrain
from actsure.review.server import make_app
from tests.review.test_learning import until
from tests.videos import write_video

BLUE, ORANGE = [86, 180, 233], [230, 159, 0]
BODY = np.array([[0, 0], [0, 60], [0, 20]])  # a nose, a tail and a neck
PIXEL = "(canvas, [x, y]) => [...canvas.getContext('2d').getImageData(x, y, 1, 1).data]"


def walkers(frames=20):
    """Ada's nose is at (20 + 10 n, 40) in frame n, and Bo's stays at (50, 150)."""
    noses = np.array([[[20 + 10 * frame, 40], [50, 150]] for frame in range(frames)])
    return (noses[:, :, None] + BODY).astype(float)


def write_poses(path, points):
    columns = [(who, part, axis) for who in ("Ada", "Bo") for part in ("nose", "tail", "neck") for axis in "xyl"]
    who, parts, axes = zip(*columns, strict=True)
    header = [
        ["scorer", *["net"] * len(columns)],
        ["individuals", *who],
        ["bodyparts", *parts],
        ["coords", *(axis.replace("l", "likelihood") for axis in axes)],
    ]
    values = np.concatenate([points, np.ones((*points.shape[:3], 1))], axis=3).reshape(len(points), -1)
    rows = [[number, *("" if np.isnan(value) else value for value in row)] for number, row in enumerate(values)]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in header + rows))
    return path


@pytest.fixture
def filmed(tmp_path):
    """2 s of 320 by 240 pixels."""
    write_video(tmp_path / "a.mp4", np.zeros((20, 240, 320, 3), np.uint8), bf="0")
    return write_poses(tmp_path / "aDLC_net.csv", walkers())


@pytest.mark.parametrize("name", ["a.mp4", "aDLC_net.csv"])
def test_each_individual_is_drawn_in_its_colour_on_its_frame(filmed, name):
    with open_pictures(filmed.with_name(name)) as pictures:
        seventh, eighth = pictures.frames([0.79, 0.8])
        [half] = pictures.frames([0.8], short_side=120)
    assert seventh[40, 90].tolist() == eighth[40, 100].tolist() == half[20, 50].tolist() == BLUE
    assert seventh[40, 100].max() == eighth[40, 90].max() == 0
    assert eighth[150, 50].tolist() == ORANGE and eighth[80, 100, 2] > 150  # between the neck and the tail


def test_a_video_is_shown_though_its_pose_file_is_faulty(filmed, caplog):
    write_poses(filmed, np.nan * walkers())
    with open_pictures(filmed.with_name("a.mp4")) as pictures:
        assert next(pictures.frames([0.8])).max() == 0 and "without skeletons" in caplog.text


def test_points_are_joined_by_the_files_edges_or_else_by_the_shortest():
    poses = Poses(walkers().astype(np.float32), np.ones((20, 2, 3), np.float32), ("nose", "tail", "neck"), ("a", "b"))
    assert sorted(lay_out(poses, 10, None).edges.tolist()) == [[0, 2], [1, 2]]
    assert lay_out(replace(poses, edges=((0, 1),)), 10, None).edges.tolist() == [[0, 1]]


def test_3d_shows_place_from_above_and_height_from_the_side():
    turn = np.linspace(0, 2 * np.pi, 200)
    places = 100 * np.column_stack([1.5 * np.cos(turn), np.sin(turn), 0 * turn])
    points = places[:, None, None] + [[0, 0, 0], [10, 0, 0], [20, 0, 0]]
    points[np.r_[:20, 100:120], 0, 2] += [-10, 0, 10]  # the third point rears above the second
    poses = Poses(points.astype(np.float32), np.ones((200, 1, 3), np.float32), ("a", "b", "c"), ("mouse",))
    skeletons = lay_out(poses, 10, None)
    (above, side), floor = np.split(skeletons.points[:, 0], 2, axis=1), skeletons.guides[1][1]
    assert above[..., 0].max() < 480 <= side[..., 0].min()
    (x0, y0), (x1, y1) = np.diff(above[[30, 50, 70], 0], axis=0)
    assert x0 * y1 - y0 * x1 < 0  # it turns left, and a picture's rows count downwards
    assert np.abs(above[110, 2] - above[110, 1]).max() < 1
    assert side[50, :, 1] == pytest.approx([floor] * 3, abs=8) and side[110, 2, 1] < floor - 50


def timeline_of(path, seconds, **more):
    return Timeline(str(path), seconds, (Segment(str(path), 0.8, 1.2, "walk", False, 0.9, 0),), **more)


def test_the_page_draws_over_the_video_at_its_time(page, filmed, tmp_path):
    write_timeline_page(tmp_path / "a.html", [(None, timeline_of(filmed, 2))])
    page.goto((tmp_path / "a.html").as_uri())
    assert page.get_attribute("video", "src") == "a.mp4"
    page.evaluate("document.querySelector('video').currentTime = 0.801")
    canvas = page.locator(".picture canvas")  # three times the video's size
    until(lambda: canvas.evaluate(PIXEL, [301, 121]), lambda pixel: pixel == [*BLUE, 255])
    assert canvas.evaluate(PIXEL, [271, 121])[3] == 0 and canvas.evaluate(PIXEL, [151, 451]) == [*ORANGE, 255]


def test_the_page_plays_poses_alone_and_marks_unseen_time(page, tmp_path, monkeypatch):
    monkeypatch.setattr(page_skeletons, "_MOST_VALUES", 150)
    file, features = write_poses(tmp_path / "a.csv", walkers()), tmp_path / "b.npy"
    pairs = [(None, timeline_of(file, 2, unseen=((1.6, 2.0),))), (None, timeline_of(features, 2))]
    write_timeline_page(tmp_path / "a.html", pairs, frame_rate=10)
    page.goto((tmp_path / "a.html").as_uri())
    page.wait_for_selector(".timeline-name")
    assert page.locator(".recording").first.locator(".timeline-name").all_inner_texts() == ["walk", "(not seen)"]
    assert page.locator(".totals tbody tr").first.inner_text().split("\t") == ["walk", "1", "0:00.4", "25.0%"]
    assert (page.locator("video").count(), page.locator(".player").count()) == (0, 1)
    assert "one frame in 2" in page.inner_text(".player")
    page.locator(".clock input").fill("0.9")
    with open_pictures(file, 10) as pictures:
        nose, before = (1.5 * pictures.skeletons.points[[8, 6], 0, 0]).round().tolist()
    canvas = page.locator(".picture canvas")
    until(lambda: canvas.evaluate(PIXEL, nose), lambda pixel: pixel == [*BLUE, 255])
    assert canvas.evaluate(PIXEL, before) == [*PAPER, 255]
    page.click(".clock button")
    page.wait_for_function("() => document.querySelector('.clock input').value == 2")


def open_review(files, table):
    project, routes = Project(files, table, make_call("review", {"frame_rate": 10})), APIRouter(prefix="/editor")
    take_individuals(project, None)
    for own in (project_routes(project), playback_routes(project, table.parent), check_routes(project, [], str)):
        routes.include_router(own)
    address = Address(8000)
    return project, TestClient(make_app(routes, address), f"{address.url}editor/")


@pytest.mark.parametrize(("subject", "expected"), [("", [None]), ("ada", ["Ada", "Bo"])])
def test_a_table_that_names_an_individual_makes_each_a_subject(tmp_path, subject, expected):
    points = walkers(80)
    points[40:, 1] = np.nan
    file, table = write_poses(tmp_path / "a.csv", points), tmp_path / "out.csv"
    table.write_text(f"video,subject,label,start,end,reviewed\na.csv,{subject},walk,0,1,true\n")
    project, client = open_review([file], table)
    shown = client.get("recordings/0").json()
    assert ([each["name"] for each in shown["subjects"]] or [None]) == expected
    assert (shown["seconds"], shown["is_faithful"], shown["decisions"][0]["subject"]) == (8, False, expected[0])
    assert {each["subject"] for each in client.post("checks", json={"more": 20}).json()["checks"]} == {*expected}
    library = Library(project)
    until(library.is_read, bool)
    library.close()
    moments = library.moments()
    assert [track.subject for track in moments.tracks] == expected
    # Ada's first second is labelled, and Bo's last four are not seen.
    assert np.flatnonzero(moments.decided(project.decisions())).tolist() == ([0, 12, 13, 14, 15] if subject else [0])


def test_a_review_of_one_individual_trains_a_model_of_individuals(tmp_path):
    points = np.repeat(walkers(1), 200, axis=0) + np.random.default_rng(0).normal(0, 0.3, (200, 2, 3, 2))
    points[np.r_[20:50, 120:150], 0, 0, 0] += 12 * np.sin(np.arange(60))
    rows = ",true,0,20", "nod,,2,5", "nod,,12,15"
    table = tmp_path / "out.csv"
    table.write_text(
        "video,subject,label,unknown,start,end,reviewed\n" + "".join(f"a.csv,Ada,{r},true\n" for r in rows)
    )
    project, _ = open_review([write_poses(tmp_path / "a.csv", points)], table)
    model = retrain(project, lesson_of(project, None))
    ada, bo = ([each for each in own.segments if each.label] for own in answer(model, all_tracks(project)))
    assert [round(each.start) for each in ada] == [2, 12] and bo == []


def test_a_table_may_name_the_pose_file_of_a_video_under_review(filmed, tmp_path):
    (table := tmp_path / "out.csv").write_text(f"video,label,start,end,reviewed\n{filmed.name},walk,0,1,true\n")
    project, _ = open_review([filmed, tmp_path / "a.mp4"], table)
    assert (project.names, [each.recording for each in project.decisions()]) == (["a.mp4"], [0])


def test_features_show_the_video_beside_them_or_nothing(filmed, tmp_path):
    filmed.unlink()
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", np.zeros((2, 3)))
    _, client = open_review([tmp_path / "a.npy", tmp_path / "b.npy"], tmp_path / "out.csv")
    assert [each["pictured"] for each in client.get("project").json()["recordings"]] == [True, False]
    assert [client.get(f"recordings/{number}").json()["width"] for number in (0, 1)] == [320, 0]
    assert client.get("recordings/0/video").content == (tmp_path / "a.mp4").read_bytes()
    assert Image.open(io.BytesIO(client.get("recordings/0/still").content)).size == (320, 240)


def test_a_search_finds_who_moves_alike_and_words_need_video(run, tmp_path):
    def runs(name, who, first):
        points = np.repeat(walkers(1), 120, axis=0) + np.random.default_rng(first).normal(0, 0.3, (120, 2, 3, 2))
        points[first : first + 20, who, 0, 0] += 12 * np.sin(np.arange(20))
        return write_poses(tmp_path / name, points)

    one, two = runs("one.csv", 0, 20), runs("two.csv", 1, 70)
    like = "--like", one, "--set", "like_span=2,4", "--set", "like_subject=Ada"
    best = run("search", one, two, *like, "--set", "frame_rate=10", "--format", "json").records[0]
    assert (best["video"], best["subject"]) == (str(two), "Bo") and 7 <= best["start"] < best["end"] <= 9
    outcome = run("search", one, "--text", "a rat")
    assert outcome.code == 1 and "needs video" in outcome.err
