import pytest
import torch

from actsure.backbones.base import normalise
from actsure.backbones.detr import load_detr, roi_align
from tests.backbones.small_detr import write_detr


@torch.no_grad()
def test_detr_gives_transformers_answers_and_keeps_the_likeliest_objects(tmp_path):
    theirs, ours = write_detr(tmp_path, queries=12), load_detr(str(tmp_path), "")
    pictures = torch.randint(256, (2, 70, 100, 3), dtype=torch.uint8)
    expected = theirs(normalise(pictures, torch.float32).permute(0, 3, 1, 2))
    x, y, width, height = expected.pred_boxes.unbind(2)
    corners = torch.stack([x - width / 2, y - height / 2, x + width / 2, y + height / 2], dim=2).clamp(0, 1)
    logits, boxes, _ = ours(pictures)
    torch.testing.assert_close((logits, boxes), (expected.logits, corners), atol=1e-4, rtol=0)
    scores = expected.logits[0].softmax(dim=1)[:, :2].amax(dim=1)
    best = sorted(range(12), key=lambda query: -scores[query])[:3]
    torch.testing.assert_close(ours.regions(pictures, 3)[0][0], boxes[0, best])


def test_roi_align_of_a_ramp_gives_the_bins_centres():
    rows, columns = torch.meshgrid(torch.arange(10) + 0.5, torch.arange(20) + 0.5, indexing="ij")
    boxes = torch.tensor([[[0.1, 0.2, 0.8, 0.9], [0, 0, 0.02, 0.02]]])
    across, down = roi_align(torch.stack([columns, rows])[None], boxes)[0]
    torch.testing.assert_close(across[0], torch.tensor([3.0, 5, 7, 9, 11, 13, 15]).expand(7, 7))
    torch.testing.assert_close(down[0].T, torch.tensor([2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5]).expand(7, 7))
    assert across[1].flatten().tolist() == pytest.approx([0.5] * 49, abs=1e-5)  # the border does not fade to 0
