from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from gpu_pipeline.demo.tennis_court import SIZE, SURFACES, Rally, Stadium
from gpu_pipeline.sports.tennis import court
from gpu_pipeline.sports.tennis.court import MIN_SUPPORT, CourtFitter, CourtTracker
from gpu_pipeline.sports.tennis.sport import Tennis
from tests.sports.tennis.scenes import batch_of

RALLY = Rally.random(2, 3.0, seed=0)


@pytest.mark.parametrize("surface", SURFACES)
def test_the_court_is_found_on_any_surface(surface, device):
    fitter = CourtFitter(device)
    picture = Stadium(surface, 0).main_view(RALLY, 1.0)
    fits, lined = fitter.find(batch_of([picture], device=device).luma)
    assert fits.support >= MIN_SUPPORT and lined
    np.testing.assert_allclose(
        fitter.corners(fits.homographies)[0].cpu(), RALLY.corners(1), atol=0.004
    )


def test_the_court_is_followed_through_a_zoom_and_found_again_after_it_is_hidden(device):
    stadium, insets = Stadium("hard", 0), np.linspace(0, 0.14, 16)
    still = stadium.main_view(RALLY, 0.0)
    pictures = [still.resize(SIZE, box=tuple(np.outer((i, 1 - i), SIZE).flat)) for i in insets]
    pictures[8] = stadium.close_up(0, "white")
    corners, _ = CourtTracker(CourtFitter(device)).track(batch_of(pictures, device=device).luma)
    expected = np.array([(RALLY.corners(0) - inset) / (1 - 2 * inset) for inset in insets])
    expected[8] = np.nan
    np.testing.assert_allclose(corners, expected, atol=0.006)


def test_only_courts_are_recognised():
    stadium = Stadium("grass", 0)
    squares = np.full((360, 640, 3), 70, np.uint8)
    squares[::45], squares[:, ::40] = 230, 230
    noise = np.random.default_rng(0).integers(0, 256, squares.shape, np.uint8)
    others = [stadium.close_up(0, "white"), squares, noise, squares * 0]
    assert Tennis().recognise(batch_of([stadium.main_view(RALLY, 0), *others])) == pytest.approx(
        0.2
    )


def test_real_stills(data):
    def share(pattern):
        paths = sorted((data / "footage" / "stills").glob(pattern))
        return Tennis().recognise(batch_of(Image.open(path).convert("RGB") for path in paths))

    assert share("tennis_broadcast/*") == 1
    assert share("baseball_*/*") == 0


def test_a_steady_pan_over_worn_paint_is_followed_with_few_corrections(monkeypatch):
    still = np.array(Stadium("hard", 0).main_view(RALLY, 0.0))
    shifts_px = 6 * np.arange(-10, 10)
    luma = batch_of([np.roll(still, shift, 1) for shift in shifts_px]).luma
    fitter = CourtFitter("cpu")
    monkeypatch.setattr(court, "FIRM_SUPPORT", float(fitter.find(luma[:1])[0].support) + 0.03)
    fitter.follow = Mock(wraps=fitter.follow)
    corners, _ = CourtTracker(fitter).track(luma)
    expected = [np.add(RALLY.corners(0), (shift / SIZE[0], 0)) for shift in shifts_px]
    np.testing.assert_allclose(corners, expected, atol=0.004)
    assert fitter.follow.call_count < len(luma)
