import os
import re

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from actsure.core.errors import VideoError
from actsure.io.poses import deeplabcut_csv, holds_poses, read_poses
from tests.pose_files import NAMES, instances_of, walkers, write_csv, write_h5, write_slp
from tests.shared import shared

PAIR = ("individual1", "individual2")


@pytest.mark.parametrize("write", [write_csv, write_h5])
@pytest.mark.parametrize(("individuals", "dimensions"), [(None, 2), (None, 3), (PAIR, 2), (PAIR, 3)])
def test_deeplabcut(tmp_path, write, individuals, dimensions):
    points = walkers(individuals=len(individuals or "1"), dimensions=dimensions)
    points[3, -1, 1:] = points[5] = np.nan
    poses = read_poses(write(tmp_path / ("a.csv" if write is write_csv else "a.h5"), points, individuals))
    assert_array_equal(poses.points, points)
    assert_array_equal(poses.likelihoods, ~np.isnan(points[..., 0]) * (0.75 if dimensions == 2 else 1))
    assert (poses.names, poses.individuals) == (NAMES, individuals or ("animal",))


def test_landmarks_are_no_animal(tmp_path):
    poses = read_poses(write_csv(tmp_path / "a.csv", walkers(), ("single", "mouse")))
    assert poses.individuals == ("mouse",)
    assert_array_equal(poses.points, walkers()[:, 1:])


def test_rows_keep_their_frames_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(deeplabcut_csv, "_BLOCK_CHARACTERS", 100)
    expected = np.full((10, 2, 3, 2), np.nan)
    expected[[2, 3, 9, 6]] = walkers(4)
    assert_array_equal(read_poses(write_csv(tmp_path / "a.csv", walkers(4), PAIR, [2, 3, 9, 6])).points, expected)


def _quoted(text, mark="."):
    return "\n".join(",".join(f'"{cell.replace(".", mark)}"' for cell in line.split(",")) for line in text.splitlines())


@pytest.mark.parametrize(
    ("save", "encoding"),
    [
        (lambda text: text.replace(",", ";").replace(".", ",").replace("\n", "\r\n"), "cp1252"),
        (lambda text: text.replace(",", "\t"), "utf-16"),
        (lambda text: "Day 1,,\n\n" + text.replace("\n", "\n,,,\n") + "Checked by hand\n", "utf-8-sig"),
        (_quoted, "utf-8"),
        (lambda text: _quoted(text, ","), "utf-8"),
        (lambda text: re.sub(",+\n", "\n", text), "utf-8"),
        (lambda text: re.sub(",(?=[,\n])", ",NA", text), "utf-8"),
    ],
)
def test_a_csv_that_was_saved_again_reads_the_same(tmp_path, save, encoding):
    points = walkers()
    points[2:4, 1] = points[7, 0, 0] = np.nan
    text = write_csv(tmp_path / "a.csv", points, ("Zoé", "Max")).read_text("utf-8")
    (path := tmp_path / "b.csv").write_bytes(save(text).encode(encoding))
    assert_array_equal(read_poses(path).points, points)
    assert read_poses(path).individuals == ("Zoé", "Max")
    assert holds_poses(path)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: "", "empty"),
        (lambda text: text[:150], "cut short"),
        (lambda text: text[:-30], "cut short"),
        (lambda text: text + "\0" * 99, "cut short"),
        (lambda text: text[: text.index("\n0,") + 1], "no animal"),
        (lambda text: re.sub(r"\d+\.\d+", "", text), "no animal"),
        (lambda text: text.replace("\n19,", "\n99999999999,"), "past the limit"),
        (lambda text: text.replace("\n9,", "\n99999999999,"), "past the limit"),
        (lambda text: text.replace("\n9,", "\n8,"), "frame 8 more than once"),
        (lambda text: text.replace("51.25", "51.250.000"), "'51.250.000' where a number belongs"),
        (lambda text: text.replace("51.25", "51,25"), "more cells than the header"),
        (lambda text: text.replace("\n0,", "\nlabeled-data/m1/img0.png,"), "labelled by hand"),
        (lambda text: "video,label\na.mp4,run\n", "no pose file"),
    ],
)
def test_a_bad_csv_is_refused(tmp_path, spoil, cause):
    path = write_csv(tmp_path / "a.csv", walkers(), PAIR)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(VideoError, match=cause):
        read_poses(path)


def test_bad_hdf5_files_are_refused(tmp_path):
    whole = write_h5(tmp_path / "a.h5", walkers(), PAIR).read_bytes()
    (tmp_path / "cut.h5").write_bytes(whole[:-99])
    (tmp_path / "a.nwb").write_bytes(whole)
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file["df_with_missing"] = h5py.ExternalLink(tmp_path / "a.h5", "df_with_missing")
    write_slp(tmp_path / "none.slp", [], [])
    write_slp(tmp_path / "far.slp", [(10**10, 0, walkers()[0, 0])], ["track_0"])
    write_slp(tmp_path / "labels.slp", [(frame, -1, walkers()[0, 0], "user") for frame in (5, 900)], [])
    causes = {"cut.h5": "cut short", "a.nwb": "sio convert", "link.h5": "other files", "none.slp": "no animal"}
    for name, cause in (causes | {"far.slp": "past the limit", "labels.slp": "by hand", "b.h5": "no such"}).items():
        with pytest.raises(VideoError, match=cause):
            read_poses(tmp_path / name)


def test_a_pickle_runs_nothing(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(VideoError, match="no pose file"):
        read_poses(write_h5(tmp_path / "a.h5", walkers(), PAIR, heading=lambda _: Maker()))
    assert not (tmp_path / "made").exists()
    path = write_h5(tmp_path / "b.h5", walkers(), PAIR, heading=lambda cells: tuple(map(np.str_, cells)))
    assert read_poses(path).names == NAMES


def test_a_file_is_read_once_until_it_changes(tmp_path):
    path = write_csv(tmp_path / "a.csv", walkers(), PAIR)
    assert read_poses(path) is read_poses(path)
    assert len(read_poses(write_csv(path, walkers(5), PAIR)).points) == 5


def test_sleap_labels_with_a_correction(tmp_path):
    points = walkers()
    points[4, 1, 2] = np.nan
    instances = [(3, 0, points[3, 0] + 9, "user"), *instances_of(points.copy())]
    poses = read_poses(write_slp(tmp_path / "a.slp", instances, ["male", "female"], shape=[25, 9, 9, 1]))
    points[3, 0] += 9
    assert_array_equal(poses.points, np.concatenate([points, np.full((5, 2, 3, 2), np.nan)]))
    assert poses.likelihoods[3, :, 0].tolist() == [1, 0.5]
    assert (poses.names, poses.individuals, poses.edges) == (NAMES, ("male", "female"), ((0, 1), (1, 2)))


def test_fragments_join_the_individual_that_was_nearest(tmp_path):
    points = walkers(60)
    tracks = np.repeat([[0, 1], [3, 2], [4, 2], [5, 6]], 15, axis=0)
    points[13:15] = points[43:45, 0] = np.nan
    instances = [(frame, tracks[frame, who], own) for frame, who, own in instances_of(points)]
    instances += [(frame, 7, points[0, 0] + 90) for frame in (0, 1, 30)]
    poses = read_poses(write_slp(tmp_path / "a.slp", instances, [f"track_{number}" for number in range(8)]))
    assert poses.individuals == ("track_0", "track_1")
    assert_array_equal(poses.points, points)


@pytest.mark.parametrize(("tracks", "expected"), [(["track_0", "track_1"], ("track_0",)), (["a", "b"], ("a", "b"))])
def test_named_tracks_stay_apart(tmp_path, tracks, expected):
    instances = [(frame, frame // 10, own) for frame, _, own in instances_of(walkers(20, 1))]
    poses = read_poses(write_slp(tmp_path / "a.slp", instances, tracks))
    assert poses.individuals == expected
    assert_array_equal(np.nanmax(poses.points, axis=1), walkers(20, 1)[:, 0])


def test_instances_need_no_tracks(tmp_path):
    instances = [(frame, -1, own) for frame, _, own in instances_of(walkers())]
    assert_array_equal(read_poses(write_slp(tmp_path / "a.slp", instances, [])).points, walkers())


@pytest.mark.parametrize("order", [(1, 3, 2, 0), (0, 2, 3, 1), (0, 1, 2, 3)])
def test_sleap_analysis_in_any_order_of_axes(tmp_path, order):
    points = walkers()
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["tracks"], file["track_occupancy"] = points.transpose(order), np.ones((20, 2))
        file["point_scores"] = points[..., 0].transpose([axis for axis in order if axis != 3]) / 256
        file["node_names"], file["track_names"], file["edge_inds"] = NAMES, ["track_0", "track_1"], [[2, 1]]
    poses = read_poses(tmp_path / "a.h5")
    assert_array_equal(poses.points, points)
    assert_array_equal(poses.likelihoods, points[..., 0] / 256)
    assert poses.edges == ((2, 1),)


def test_jabs_sorts_by_identity_and_stores_y_first(tmp_path):
    stored, confidence = np.arange(2 * 2 * 12 * 2).reshape(2, 2, 12, 2), np.ones((2, 2, 12))
    confidence[0, 0, 5] = 0
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["poseest/points"], file["poseest/confidence"] = stored.astype("u2"), confidence
        file["poseest/instance_embed_id"], file["poseest/id_mask"] = [[1, 2], [2, 9]], [[0, 0], [0, 1]]
    poses = read_poses(tmp_path / "a.h5")
    assert poses.individuals == ("1", "2")
    assert_array_equal(poses.points[:, :, 0], [[[1, 0], [25, 24]], [[np.nan, np.nan], [49, 48]]])
    assert np.isnan(poses.points[0, 0, 5]).all()


def test_real_files():
    folder = shared("data/poses/formats")
    expected = {  # shape, edges and missing share; sleap-io finds the same shares in the first three
        "flies13.slp": ((1350, 2, 13, 2), 12, 0.035),
        "three_flies.slp": ((128, 3, 13, 2), 12, 0.116),
        "jabs_pose_est_v5.h5": ((250, 4, 12, 2), 11, 0.154),
        "centered_pair_matlab.analysis.h5": ((1100, 2, 24, 2), 23, 1 - (24761 + 23702) / 52800),
        "raw_clip1DLC_resnet50_OpenFieldHighResApr8shuffle1_1030000.h5": ((7200, 1, 6, 2), 0, 0),
    }
    for name, (shape, edges, missing) in expected.items():
        poses = read_poses(folder / name)
        assert (poses.points.shape, len(poses.edges)) == (shape, edges)
        assert np.isnan(poses.points).mean() == pytest.approx(missing, abs=6e-4)
    matlab, standard = (read_poses(folder / f"centered_pair_{each}.analysis.h5") for each in ("matlab", "standard"))
    assert_array_equal(matlab.points, standard.points)
    assert read_poses(folder / "openfield_dlc.csv").points[2, 0, 0] == pytest.approx([76.200439, 80.736603])
    with pytest.raises(VideoError, match="NWB"):
        read_poses(folder / "sample.nwb")


@pytest.mark.parametrize("filler", [0, -1])
def test_an_individual_whose_coordinates_are_all_a_filler_is_missing(tmp_path, filler):
    points = walkers()
    points[:, 0, 0] = 0  # as where poses are centred on one point
    expected = points.copy()
    points[2:5, 1], expected[2:5, 1] = filler, np.nan
    assert_array_equal(read_poses(write_csv(tmp_path / "a.csv", points, PAIR)).points, expected)
