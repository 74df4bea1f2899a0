import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.synthetic.replays import measure
from gpu_pipeline.core.events import Event
from gpu_pipeline.core.parameters import Parameters
from gpu_pipeline.core.tracks import Track
from gpu_pipeline.demo.writing import write_video
from gpu_pipeline.detectors.cuts.hard import find_cuts
from gpu_pipeline.detectors.replays.slow_motion import crossing_levels, find_slow_motion
from tests.detectors.shots import find_replays, measured, shot, slowed

both_modes = pytest.mark.parametrize("skipping", [False, True])


def replays(frames, *, rate=30, gaps=(), methods="default", **options):
    tracks = measured(frames, rate=rate, **options)
    events = find_cuts(tracks) + [Event("gap", *gap) for gap in gaps]
    found = find_replays(tracks, events, len(frames) / rate, Parameters(methods=methods))
    assert all(replay.details["cue"] == "slow_motion" for replay in found)
    return [time_s for replay in found for time_s in (replay.start_s, replay.end_s)]


def between_live(frames):
    return np.concatenate([shot(1, 4), frames, shot(3, 4)])


def test_zero_crossings_in_a_worked_example():
    # About the mean of 4 this is 5, -4, 2, -3, 4, -2, -2: crossings that reach 4, 2, 2, 3 and 2.
    window = np.array([[9.0, 0, 6, 1, 8, 2, 2]])
    assert [crossing_levels(window, count)[0] for count in range(1, 7)] == [4, 3, 2, 2, 2, 0]


@given(st.lists(st.integers(0, 20), min_size=7, max_size=7), st.integers(1, 4))
def test_the_level_is_the_highest_threshold_that_leaves_the_crossings(values, wanted):
    window = 7.0 * np.array(values)
    pairs = list(zip(window - window.mean(), window[1:] - window.mean(), strict=False))
    passing = [
        level
        for level in range(1, 141)
        if sum(max(pair) >= level and min(pair) <= -level for pair in pairs) >= wanted
    ]
    assert crossing_levels(window[None], wanted)[0] == pytest.approx(max(passing, default=0))


@both_modes
@pytest.mark.parametrize("blended", [False, True])
@pytest.mark.parametrize(("factor", "doubled"), [(2, 1), (2.5, 1), (4, 1), (2, 2), (4, 2)])
def test_slow_motion_is_found_from_cut_to_cut(skipping, blended, factor, doubled):
    frames = between_live(slowed(shot(2, 6 / factor), factor, blended=blended))
    found = replays(slowed(frames, doubled), rate=30 * doubled, skipping=skipping)
    assert found == pytest.approx([4, 10], abs=0.11)


@both_modes
def test_zero_crossings_find_repeats_but_not_a_cadence(skipping):
    def found(frames, rate=30):
        return replays(frames, rate=rate, skipping=skipping, methods="paper")

    assert found(between_live(slowed(shot(2, 2), 3))) == pytest.approx([4, 10], abs=0.11)
    assert found(slowed(shot(1, 4), 2), rate=60) == []
    assert found(slowed(shot(1, 4, rate=25), 1.2)) == []
    assert found(shot(1, 0.1)) == found(shot(1, 0.1)[:1].repeat(90, 0)) == []


@both_modes
def test_a_camera_at_twice_the_rate_slowed_three_times(skipping):
    frames = between_live(slowed(shot(2, 4), 1.5))
    assert replays(frames, skipping=skipping) == pytest.approx([4, 10], abs=0.11)


def test_slow_motion_that_starts_within_a_shot():
    frames = shot(1, 12)
    frames = np.concatenate([frames[:150], slowed(frames[150:210], 3), frames[210:]])
    assert replays(frames) == pytest.approx([5, 11], abs=0.25)


@both_modes
@pytest.mark.parametrize(
    ("own", "rate"), [(30, 60), (24, 60), (24, 30), (25, 30), (20, 30), (15, 30)]
)
def test_converted_live_play_is_not_a_replay(skipping, own, rate):
    frames = np.concatenate([shot(seed, 4, rate=own) for seed in (1, 2)])
    assert replays(slowed(frames, rate / own), rate=rate, skipping=skipping) == []


def test_a_shot_from_25_hz_among_others_is_not_a_replay():
    assert replays(between_live(slowed(shot(2, 5, rate=25), 1.2))) == []


@both_modes
@pytest.mark.parametrize(("factor", "expected"), [(2.5, []), (2, [4, 10]), (3, [4, 10])])
def test_film_inserted_at_60_hz_is_told_from_slow_motion(skipping, factor, expected):
    middle = slowed(shot(2, 6 / factor, rate=60), factor)
    frames = np.concatenate([shot(1, 4, rate=60), middle, shot(3, 6, rate=60)])
    assert replays(frames, rate=60, skipping=skipping) == pytest.approx(expected, abs=0.11)


@both_modes
def test_short_inserts_at_half_the_rate_do_not_add_up_to_a_replay(skipping):
    inserts = slowed(np.concatenate([shot(2, 3), shot(4, 3)]), 2)
    frames = np.concatenate([shot(1, 6, rate=60), inserts, shot(3, 6, rate=60)])
    assert replays(frames, rate=60, skipping=skipping) == []


def test_full_rate_adverts_do_not_make_doubled_play_a_replay():
    play = slowed(np.concatenate([shot(1, 4), shot(2, 4)]), 2)
    assert replays(np.concatenate([play, shot(3, 3, rate=60)]), rate=60) == []


@both_modes
def test_freezes_and_noisy_stills_are_not_replays(skipping):
    still = shot(2, 1)[:1].clip(16, 235).repeat(150, 0)
    pulsing = still.copy()
    pulsing[::3] += np.random.default_rng(0).integers(0, 6, pulsing[::3].shape, np.uint8)
    frames = between_live(np.concatenate([still, shot(2, 1), pulsing]))
    assert replays(frames, skipping=skipping) == []


def test_frames_concealed_in_a_gap_are_not_a_replay():
    frames = between_live(slowed(shot(2, 2), 3))
    assert replays(frames, gaps=[(4.0, 10.0)]) == []


@pytest.mark.parametrize("blended", [False, True])
def test_slow_motion_survives_an_encoder_and_the_reader(tmp_path, blended):
    frames = between_live(slowed(shot(2, 2), 3, blended=blended))
    path = write_video(tmp_path / "game.mp4", (frame[..., None].repeat(3, 2) for frame in frames))
    for every_frame in (False, True):
        tracks = measure(path, every_frame=every_frame)
        (replay,) = find_replays(tracks, find_cuts(tracks), 14.0)
        assert (replay.start_s, replay.end_s) == pytest.approx((4, 10), abs=0.11)


def test_a_shot_without_a_burst_does_not_join_the_slow_motion_around_it():
    frames = np.concatenate([slowed(shot(1, 2), 3), shot(2, 6), slowed(shot(3, 2), 3)])
    tracks = measured(np.concatenate([frames, shot(4, 12)]), rate=30)
    steps = tracks["steps"]
    tracks["steps"] = Track.join([steps.between(0, 6), steps.between(12, 30)])
    found = find_slow_motion(tracks, [(6, 6), (12, 12), (18, 18)], [], 30, Parameters().slow_motion)
    assert found == [(0, 6), (12, 18)]


@pytest.mark.parametrize(
    ("contrast", "is_box_shown", "is_found"), [(0.1, 1, False), (0.1, 0, True), (1, 1, True)]
)
def test_only_clear_slow_motion_counts_under_a_score_box(contrast, is_box_shown, is_found):
    frames = np.concatenate([shot(1, 6), slowed(shot(2, 2), 3), shot(3, 6)])
    tracks = measured((100 + contrast * (frames - 100.0)).astype(np.uint8), rate=30)
    shown = Track(np.arange(18.0), np.full(18, bool(is_box_shown)))
    found = find_slow_motion(tracks, [(6, 6), (12, 12)], [], 18, Parameters().slow_motion, shown)
    assert found == [(6, 12)] * is_found


def test_live_play_between_habitual_slow_replays_stays_live():
    parts = [part for n in range(1, 5) for part in (shot(n, 9), slowed(shot(n + 4, 2), 3))]
    found = replays(np.concatenate([*parts, shot(9, 4)]), skipping=True)
    assert found == pytest.approx([9, 15, 24, 30, 39, 45, 54, 60], abs=0.2)
