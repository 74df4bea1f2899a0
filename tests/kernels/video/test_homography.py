import numpy as np
import pytest
import torch

from gpu_pipeline.kernels.video.homography import (
    block_means,
    homography_between,
    pixel_centres,
    project,
    sample,
)

SQUARE = np.array([(0.0, 0.0), (1, 0), (1, 1), (0, 1)])


def by_linear_equations(source, target):
    rows = []
    for (x, y), (u, v) in zip(source, target, strict=True):
        rows += [(x, y, 1, 0, 0, 0, -u * x, -u * y), (0, 0, 0, x, y, 1, -v * x, -v * y)]
    return np.append(np.linalg.solve(rows, target.ravel()), 1).reshape(3, 3)


def test_homographies_match_the_linear_equations(device):
    source, target = SQUARE + np.random.default_rng(0).uniform(-0.2, 0.2, (2, 5, 4, 2))
    points = torch.tensor(source, device=device)
    found = homography_between(points, torch.tensor(target, device=device))
    expected = [by_linear_equations(*pair) for pair in zip(source, target, strict=True)]
    np.testing.assert_allclose(found.cpu(), expected, atol=1e-9)
    np.testing.assert_allclose(project(found, points).cpu(), target, atol=1e-9)


def test_points_that_coincide_give_no_number_and_no_error(device):
    square = torch.tensor(SQUARE, device=device)
    assert not homography_between(torch.zeros_like(square), square).isfinite().any()


def test_sampling_at_the_pixel_centres_returns_the_picture(device):
    picture = torch.arange(12.0, device=device).view(1, 1, 3, 4)
    centres = pixel_centres(3, 4, picture.device)[None]
    torch.testing.assert_close(sample(picture, centres), picture)
    middle = torch.full((1, 1, 1, 2), 0.5, device=device)
    assert sample(picture, middle).item() == pytest.approx(5.5)


@pytest.mark.parametrize("side_px", [2, 4])
def test_block_means_match_numpy(side_px, device):
    planes = np.random.default_rng(0).integers(0, 256, (3, 2, 8, 12), np.uint8)
    expected = planes.reshape(3, 2, 8 // side_px, side_px, -1, side_px).mean((3, 5))
    found = block_means(torch.tensor(planes, device=device), side_px)
    np.testing.assert_array_equal(found.cpu(), expected)
