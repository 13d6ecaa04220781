"""Region graphs, against cases worked by hand, and on made-up video with a small detector."""

import numpy as np
import pytest
import torch

import actsure
from actsure.backbones.extractors.regions import BOXES, NODES, Regions
from actsure.core.recording import Recording
from actsure.core.settings.networks import RegionOptions
from actsure.extractors import EXTRACTORS
from actsure.extractors.base import Extractor
from actsure.features.series import Series
from actsure.methods.base import Samples, Task
from actsure.methods.papers.region_graphs import Graphs, RegionGraphs, overlap_graphs
from tests.stored.answers import INPUTS


def test_overlap_graphs():
    a, b, d = (0.0, 0, 2, 2), (5, 5, 6, 6), (1, 0, 3, 2)
    front, back = overlap_graphs(torch.tensor([[[a, b], [a, d]]]))
    torch.testing.assert_close(front[0], torch.tensor([[0, 0, 0.75, 0.25], [0] * 4, [0] * 4, [0] * 4]))
    assert back[0].tolist() == [[0] * 4, [0] * 4, [1, 0, 0, 0], [1, 0, 0, 0]]
    assert not overlap_graphs(torch.zeros(1, 2, 2, 4))[0].any()  # boxes of no area give no NaN


def test_graphs_see_the_order_of_frames_and_not_of_boxes():
    torch.manual_seed(0)
    graphs, nodes, corners = Graphs(5, 8), torch.randn(1, 3, 4, 5), 0.5 * torch.rand(1, 3, 4, 2)
    for parameter in graphs.parameters():
        parameter.data.normal_(std=0.5)
    boxes = torch.cat([corners, corners + 0.4], dim=3)
    answer = graphs(nodes, boxes)
    shuffled = [torch.cat([each[:, :1].roll(1, 2), each[:, 1:]], dim=1) for each in (nodes, boxes)]
    torch.testing.assert_close(graphs(*shuffled), answer)
    assert (graphs(nodes.flip(1), boxes.flip(1)) - answer).abs().max() > 0.01
    answer.square().sum().backward()
    assert graphs.w.weight.grad.norm() > 1e-3 and graphs.w_prime.weight.grad.norm() > 1e-3


def test_similarity_is_a_softmax_of_unscaled_products():
    graphs = Graphs(2, 2)
    graphs.w.weight.data, graphs.w_prime.weight.data = torch.eye(2), torch.tensor([[np.log(3), 0], [0, 0]]).float()
    torch.testing.assert_close(graphs.similarity_graph(torch.eye(2)[None])[0], torch.tensor([[0.75, 0.25], [0.5, 0.5]]))


def film(rng, *orders):
    """In each window ten things stay in their places, and turn from one look to the other. The means tell nothing."""
    looks = np.concatenate([np.eye(2)[[order] * 4 + [1 - order] * 4] for order in orders])
    left = np.arange(10) / 10
    boxes = np.tile(np.stack([left, 0 * left, left + 0.1, 0 * left + 1], axis=1).ravel(), (len(looks), 1))
    nodes = np.tile(looks, 10) + rng.normal(0, 0.1, (len(looks), 20))
    rows = {"whole": np.ones((1, 1)), NODES: nodes, BOXES: boxes}
    return {name: Series(each.astype(np.float32), np.zeros((len(each), 2))) for name, each in rows.items()}


@pytest.mark.parametrize("videos", [[(0,), (1,)], [(0,), (1, 1), (0, 1)]], ids=["one label", "several"])
def test_it_learns_what_a_thing_turns_into(videos):
    rng, targets = np.random.default_rng(0), np.array([[0 in each, 1 in each] for each in videos])
    task = Task(classes=("on", "off"), inputs=("whole", NODES, BOXES), width=1, multilabel=len(videos) > 2)
    method = RegionGraphs(task, RegionOptions(hidden_width=16, epochs=10, batch_size=4, learning_rate=0.02))
    features = [film(rng, *each) for each in videos * 4]
    method.fit(Samples(features, np.tile(targets, (4, 1)), np.arange(len(features))))
    logits = method.score([film(rng, *each) for each in videos]).logits
    assert ((logits > (0 if task.multilabel else logits.mean(axis=1, keepdims=True))) == targets).all()
    assert np.ptp(logits[0]) > 2


class Blind(Extractor):
    kind, outputs, short_side = "blind", ("blind/frames",), 32

    def extract(self, window):
        return {"blind/frames": np.ones((1, 2))}


def test_video_is_learnt_through_the_boxes_which_are_never_averaged(clips, colour_video, tmp_path, monkeypatch, run):
    monkeypatch.setitem(EXTRACTORS, "blind", Blind)
    monkeypatch.setattr(Regions, "source", str(INPUTS / "detr"))
    monkeypatch.setattr(Regions, "short_side", 48)
    rows = [f"{video},{video.parent.name},{video.stem}" for video in sorted(clips.glob("*/[0-3].mp4"))]
    (tmp_path / "labels.csv").write_text("\n".join(["video,label,group", *rows]))
    quick = {"epochs": 4, "folds": 2, "hidden_width": 16, "learning_rate": 0.02, "batch_size": 4, "reject_rate": 0}
    quick |= {"backbone": "blind", "max_steps": 2, "window_seconds": 1}
    trained = actsure.train(tmp_path / "labels.csv", out=tmp_path / "model", method="region-graphs", **quick)
    loaded = actsure.load(tmp_path / "model")
    for name in ("red", "green", "blue"):
        assert loaded.predict(clips / name / "7.mp4") == trained.predict(clips / name / "7.mp4")
        assert loaded.predict(clips / name / "7.mp4").top[0].label == name
    [features] = loaded._model.reader.read([Recording(colour_video(tmp_path / "long.mp4", (200, 40, 40), seconds=3))])
    assert (len(features["blind/frames"].rows), len(features[BOXES].rows)) == (2, 24)
    refused = run("export", "--model", tmp_path / "model", "--out", tmp_path / "export")
    assert refused.code and "region-graphs" in refused.err and "cannot be exported" in " ".join(refused.err.split())


@pytest.mark.parametrize(("table", "rates"), [("clips", {}), ("poses", {"frame_rate": 5})])
def test_arrays_and_poses_are_refused(table, rates):
    with pytest.raises(actsure.ActsureError, match=r"finds objects in video.*\.npy files or poses.*--method"):
        actsure.train(INPUTS / f"data/{table}.csv", method="region-graphs", **rates)
