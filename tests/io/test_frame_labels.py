import tarfile

import numpy as np
import pytest

from actsure.core.errors import ActsureError
from actsure.core.recording import Interval, Layout
from actsure.core.settings.groups import DataSettings
from actsure.io.benchmarks.frame_files import read_runs
from actsure.io.check import check_dataset
from actsure.io.dataset import Counts
from actsure.io.formats import read_dataset
from actsure.io.sequences import load_sequence
from tests.shared import shared

TEA, MILK = "P03_cam01_P03_tea", "P47_stereo01_P47_milk"
FRAMES = "SIL\n" * 15 + "take_cup\n" * 30 + "pour\n" * 15 + "take_cup\n" * 15
STEPS = (Interval(1, 3, "take_cup"), Interval(3, 4, "pour"), Interval(4, 5, "take_cup"))


def write(file, text=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def read(path, **settings):
    return read_dataset([path], DataSettings(**settings))


@pytest.fixture
def root(tmp_path):
    for name in (TEA, MILK):
        write(tmp_path / f"groundTruth/{name}.txt", FRAMES)
    (tmp_path / "features").mkdir()
    return tmp_path


@pytest.mark.parametrize(
    ("task", "labels", "steps", "intervals"),
    [
        ("videos", ("tea",), STEPS, ()),
        ("steps", ("take_cup", "pour"), STEPS, ()),
        ("timeline", ("take_cup", "pour"), (), STEPS),
    ],
)
def test_each_task(root, task, labels, steps, intervals):
    dataset = read(root, task=task)
    tea = dataset.examples[0]
    assert (tea.labels, tea.steps, tea.intervals, tea.group) == (labels, steps, intervals, "P03")
    assert tea.video == root / f"features/{TEA}.npy"
    assert (dataset.counts, dataset.problems) == (Counts(2, 2, 6), ())


def test_parts_and_bundles(root):
    def names(path, split):
        return [example.video.stem for example in read(path, split=split).examples]

    assert (names(root, "train"), names(root, "train1")) == ([TEA], [MILK])
    for line in (f"{MILK}.txt", MILK, f"#bundle\r\n./data/groundTruth/{MILK}.txt"):
        bundle = write(root / "splits/test.split1.bundle", line)
        assert names(bundle, None) == names(bundle, "test") == names(root / "groundTruth", "test1") == [MILK]
    with pytest.raises(ActsureError, match="train4"):
        names(root, "val")
    assert "P09_cam01_P09_tea.txt is left out" in read(write(bundle, f"{TEA}\nP09_cam01_P09_tea")).problems[0]


@pytest.mark.parametrize(("shape", "transposed"), [((8, 75), True), ((73, 8), False), ((75, 75), True)])
def test_the_frame_labels_tell_which_axis_is_time(root, shape, transposed):
    stored = np.random.default_rng(0).random(shape, dtype=np.float32)
    np.save(root / f"features/{TEA}.npy", stored)
    tea = read(root).examples[0]
    assert tea.layout == Layout(15, transposed)
    assert np.array_equal(load_sequence(tea.video, tea.layout), stored.T if transposed else stored)


def test_where_both_axes_fit_the_other_files_decide(root):
    np.save(root / f"features/{TEA}.npy", np.ones((73, 75)))
    np.save(root / f"features/{MILK}.npy", np.ones((75, 8)))
    assert read(root).examples[0].layout == Layout(15, False)


def test_features_of_another_length_are_named_once(root):
    np.save(root / f"features/{TEA}.npy", np.ones((8, 150)))
    np.save(root / f"features/{MILK}.npy", np.ones((8, 75)))
    found = check_dataset([root], DataSettings(task="steps"))
    (problem,) = found.problems
    assert "75 frames, which fits neither axis" in problem
    assert (found.videos, found.intervals, found.groups) == (2, 6, 1)


def test_a_video_of_another_camera_does_not_stand_in(root):
    write(root / "raw/P03/webcam01/P03_tea.avi")
    stereo = write(root / "raw/P47/stereo/P47_milk_ch0.avi")
    tea, milk = read(root, videos=root / "raw").examples
    assert (tea.video, milk.video, milk.layout) == (root / f"raw/features/{TEA}.npy", stereo, None)
    own = write(root / "raw/P03/cam01/P03_tea.avi")
    assert read(root, videos=root / "raw").examples[0].video == own


def test_coarse_segments_count_from_one(tmp_path):
    segments = [(1, 15, "SIL"), (16, 45, "take_cup"), (46, 60, "pour"), (61, 50, "stir"), (61, 75, "take_cup")]
    labels = "".join(f'<MotionLabel name="{n}" startPoint="{a}" endPoint="{b}"/>' for a, b, n in segments)
    write(tmp_path / f"tea/{TEA}.xml", f"<MotionLabeling><Limb>{labels}</Limb></MotionLabeling>")
    write(tmp_path / f"milk/{MILK}.txt", "".join(f"{a}-{b} {n} \n" for a, b, n in segments))
    dataset = read(tmp_path)
    assert [example.steps for example in dataset.examples] == [STEPS, STEPS]
    assert dataset.counts.intervals == 8
    assert ["stir runs from frame 61 to 50" in problem for problem in dataset.problems] == [True, True]


def test_50salads_has_no_activity_and_its_own_rate(tmp_path):
    write(tmp_path / "mapping.txt", "0 action_start\n1 cut\n")
    write(tmp_path / "groundTruth/rgb-07-2.txt", "0\n" * 30 + "1\n" * 15 + "cutt\n")
    dataset = read(tmp_path)
    (salad,) = dataset.examples
    assert (salad.labels, salad.steps, salad.group) == (("cut",), (Interval(1, 1.5, "cut"),), "07")
    assert "'cutt' is not in the mapping" in dataset.problems[0]


def test_gtea_counts(tmp_path):
    with tarfile.open(shared("data/benchmarks/gtea.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    root = next(tmp_path.rglob("groundTruth")).parent
    assert read(root).counts == Counts(28, 7, 526)
    assert {example.group for example in read(root, split="test2").examples} == {"S2"}


def test_xml_with_entities_is_refused(tmp_path):
    (tmp_path / "a.xml").write_text('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>')
    with pytest.raises(ActsureError, match="DOCTYPE"):
        read_runs(tmp_path / "a.xml")
