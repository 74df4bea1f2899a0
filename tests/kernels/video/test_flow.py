import numpy as np
import pytest
import torch
from torchvision.ops import roi_align

from gpu_pipeline.kernels.video import flow_histograms as sofh
from gpu_pipeline.kernels.video.flow import dense_flow
from gpu_pipeline.kernels.video.homography import crop

Y, X = np.mgrid[:56, :64].astype(np.float32)


def texture(x, y):
    waves = np.random.default_rng(0).uniform(-0.45, 0.45, (12, 3))
    return 128 + sum(14 * np.sin(a * x + b * y + 9 * phase) for a, b, phase in waves)


def random_motion(device):
    before, after, flow = torch.rand(3, 2, 2, 56, 64, generator=torch.manual_seed(0)).to(device)
    return 40 * before[0], 40 * after[0], 8 * flow - 3, torch.tensor([0.08, 0.1], device=device)


@pytest.mark.parametrize(
    "u, v", [(0 * X, 0 * Y), (0.4 + 0 * X, -0.7 + 0 * Y), (4 + 0 * X, 2 + 0 * Y), (Y / 20, -X / 30)]
)
def test_flow_recovers_a_known_motion(device, u, v):
    before, after = (
        torch.tensor(p).float().to(device) for p in (texture(X + u, Y + v), texture(X, Y))
    )
    found = dense_flow(before[None], after[None])[0].cpu().numpy()
    assert np.hypot(*(found - (u, v)))[8:-8, 8:-8].mean() < 0.15


def test_flow_is_zero_on_plain_ground_and_the_same_in_any_batch(device):
    before, after, *_ = random_motion(device)
    assert not dense_flow(before * 0, after * 0).any()
    alone = dense_flow(before[1:], after[1:])
    torch.testing.assert_close(dense_flow(before, after)[1:], alone, atol=0.02, rtol=0)


def test_histograms_match_a_loop(device):
    before, after, flow, elapsed_s = random_motion(device)
    change = np.clip((np.abs((after - before)[0].cpu().numpy()) - 4) / 16, 0, 1)
    velocity = flow[0].cpu().numpy() * 3.6 / 64 / 0.08
    x_m, height_m = (X + 0.5) * 3.6 / 64 - 1.8, 2.85 - (Y + 0.5) * 3.6 / 64
    trunk = change * (abs(x_m) < 0.5) * (abs(height_m - 1.05) < 0.55)
    running = (velocity * trunk).sum((1, 2)) / (trunk.sum() + 5)
    u, v = velocity - running[:, None, None]
    expected = []
    for speed in (u, -u, v, -v):
        for band_m in (2.0, 1.25, 0.5):
            for slice_m in (-1, -0.5, 0, 0.5, 1):
                share = (1 - abs(height_m - band_m) / 0.75).clip(0)
                share *= (1 - abs(x_m - slice_m) / 0.5).clip(0)
                expected.append((speed.clip(0, 4) * change * share).sum() / (change.sum() + 50))
    found = sofh.slice_histograms(before, after, flow, elapsed_s)[0].cpu()
    np.testing.assert_allclose(found, [*np.sqrt(expected), *running], atol=1e-4)


def test_mirroring_the_histograms_is_mirroring_the_pictures(device):
    before, after, flow, elapsed_s = random_motion(device)
    flipped = torch.stack((-flow[:, 0], flow[:, 1]), 1).flip(-1)
    torch.testing.assert_close(
        sofh.mirrored(sofh.slice_histograms(before, after, flow, elapsed_s)),
        sofh.slice_histograms(before.flip(-1), after.flip(-1), flipped, elapsed_s),
    )


def test_crops_are_those_of_roi_align(device):
    pictures = torch.rand(3, 40, 60, generator=torch.Generator().manual_seed(0))
    boxes = torch.tensor([(0.1, 0.2, 0.7, 0.9), (0.5, 0.5, 0.6, 0.6), (0.05, 0.1, 0.95, 0.3)])
    regions = list((boxes * torch.tensor((60, 40, 60, 40)))[:, None])
    expected = roi_align(pictures[:, None], regions, (6, 8), sampling_ratio=2, aligned=True)
    found = crop(pictures.to(device), boxes.to(device), (8, 6))
    torch.testing.assert_close(found.cpu(), expected[:, 0], atol=1e-4, rtol=0)


def test_each_crop_comes_from_its_own_picture(device):
    ramps = torch.tensor(np.stack((X, Y)), device=device).byte()
    boxes = torch.tensor([(0.25, 0, 0.75, 1), (0, 0.5, 1, 0.75)], device=device)
    first, second = crop(ramps, boxes, (4, 2)).cpu()
    np.testing.assert_allclose(first, [[19.5, 27.5, 35.5, 43.5]] * 2)
    np.testing.assert_allclose(second, [[31] * 4, [38] * 4])
