"""Live, replay or break: synthetic broadcasters of each kind, and short spans of real ones."""

import numpy as np
import pytest

from benchmarks.datasets.broadcasts import read_labels, source
from benchmarks.evaluators.spans import f1_by_time, shared_s, total_s
from gpu_pipeline.analysis.extract import extract
from gpu_pipeline.core.events import Event, shot_edges, spans_of
from gpu_pipeline.core.spans import merge
from gpu_pipeline.core.tracks import Track
from gpu_pipeline.detectors.cuts.hard import find_cuts
from gpu_pipeline.detectors.phases.decide import find_phases, observe
from gpu_pipeline.detectors.score_box import find_overlays, find_score_box
from gpu_pipeline.extractors.audio import GeneralAudioExtractor
from gpu_pipeline.extractors.breaks import break_extractors
from gpu_pipeline.extractors.video import GeneralVideoExtractor
from gpu_pipeline.media.packets import DecodeOptions
from gpu_pipeline.media.probe import probe
from tests.detectors.programmes import Programme, cued


@pytest.mark.parametrize(
    ("box", "box_in_replays", "wipes", "cues"),
    [
        (True, False, True, ["wipe", "score_box"]),
        (True, False, False, ["score_box"]),
        (True, True, True, ["wipe"]),
        (False, False, True, ["wipe"]),
    ],
)
def test_replays_are_found_from_the_cues_that_a_broadcaster_uses(box, box_in_replays, wipes, cues):
    programme = Programme(box=box)
    for _ in range(2):
        programme.plays(3).replay(wipes=wipes, box=box_in_replays)
    found = programme.plays(1).phases(main_view=False, sound=False)
    assert [(event.kind, event.details["cues"]) for event in found] == [("replay", cues)] * 2
    np.testing.assert_allclose(spans_of(found, "replay"), [(27, 39), (69, 81)], atol=0.3)


def test_dissolves_alone_make_no_replay():
    assert Programme().plays().replay(wipes=False).plays(1).phases(sound=False) == []


def test_a_squeeze_back_or_a_new_innings_is_live():
    programme = Programme(box=True).plays(3).squeeze_back(8).plays(1)
    programme.innings = 1
    assert programme.plays(3).phases(main_view=False, sound=False) == []


def test_the_box_is_told_from_the_logo_and_followed_in_time():
    tracks = Programme(box=True, logo=True).plays(3).replay(wipes=False).plays().tracks(sound=False)
    box, logo = find_overlays(tracks)
    assert box.box == pytest.approx((4 / 64, 30 / 36, 20 / 64, 34 / 36), abs=0.03)
    assert box.shown.times_s[~box.shown.values].tolist() == list(range(27, 39))
    assert (box.is_box_shaped, logo.is_box_shaped, logo.shown.values.all()) == (True, False, True)


def test_a_clean_feed_has_no_box_and_no_break():
    programme = Programme().plays(5)
    assert find_score_box(programme.tracks(sound=False)) is None
    assert programme.phases(main_view=False) == []


@pytest.mark.parametrize(("main_view", "sound"), [(True, True), (False, True), (False, False)])
def test_adverts_are_found_from_cut_to_cut(main_view, sound):
    programme = Programme().plays(3).shots(15, 1.25, "music", staged=True).plays(1)
    assert cued(programme.phases(main_view=main_view, sound=sound)) == [("adverts", 27, 42)]


def test_a_glimpse_of_the_main_view_inside_a_trailer_is_part_of_the_break():
    programme = Programme().plays().shots(16, 1, "music", staged=True)
    programme.game.append((24, 25))
    assert cued(programme.plays(1).phases()) == [("adverts", 18, 34)]


def test_a_play_between_two_breaks_is_kept():
    programme = Programme().plays().shots(12, 1, "music", staged=True).plays(1)
    programme.shots(12, 1, "music", staged=True)
    assert spans_of(programme.plays(1).phases(), "break") == [(18, 30), (39, 51)]


def test_black_joins_the_break():
    programme = Programme().plays().black(0.5).shots(14, 2, "music", staged=True).black(0.5)
    assert spans_of(programme.plays(1).phases(), "break") == [(18, 33)]


def test_the_studio_is_a_break():
    programme = Programme().plays().shots(24, 8, "commentary", staged=True).plays(1)
    assert cued(programme.phases()) == [("studio", 18, 42)]


@pytest.mark.parametrize("box", [True, False])
def test_a_celebration_under_arena_music_is_never_a_sure_break(box):
    programme = Programme(box=True, logo=True).plays(4).shots(20, 1, "music+cheer", box=box)
    found = programme.plays(1).phases()
    assert cued(found) == []
    assert not box or found == []


def test_a_long_lull_is_live():
    assert Programme().plays().shots(60, 6, "crowd+commentary").plays(1).phases() == []


def test_adverts_with_no_game_to_compare_with_are_unsure_throughout():
    found = Programme().shots(24, 1, "music", staged=True).phases(main_view=False)
    assert (cued(found), cued(found, "unsure_break")) == ([], [("adverts", 0, 24)])


def test_supplied_breaks_are_not_reported_again():
    programme = Programme().plays().shots(16, 1, "music", staged=True).plays(1)
    assert cued(programme.phases(events=[Event("break", 18, 26)])) == [("adverts", 26, 34)]


@pytest.mark.parametrize("length_s", [0.25, 0.5, 6])
def test_a_single_shot_is_live(length_s):
    assert Programme().shots(length_s, length_s).phases(main_view=False) == []


def real_span(game, start_s, end_s):
    """The events in a span of a recording, as if it were a file, and its labels on that clock."""
    video, audio = break_extractors()
    video, audio = [*video, GeneralVideoExtractor()], [*audio, GeneralAudioExtractor()]
    read = extract(probe(str(source(game))), video, audio, DecodeOptions(), (start_s, end_s))
    tracks = {name: Track(one.times_s - start_s, one.values) for name, one in read.tracks.items()}
    tracks["motion"] = tracks["motion"].between(tracks["look"].times_s[1], end_s)
    cuts = find_cuts(tracks)

    def labelled(kind):
        spans = (np.array(read_labels()[game].spans_of(kind)) - start_s).clip(0, end_s - start_s)
        return [(from_s, to_s) for from_s, to_s in spans.tolist() if from_s < to_s]

    return cuts + find_phases(observe(tracks, cuts, end_s - start_s)), labelled


@pytest.mark.usefixtures("data")
def test_real_cricket_with_wipes_a_squeeze_back_and_adverts():
    events, labelled = real_span("cricket_csk-kkr", 90, 250)
    assert f1_by_time(spans_of(events, "replay"), labelled("replay")) > 0.9
    assert f1_by_time(spans_of(events, "break"), labelled("advert")) > 0.99
    assert set(np.ravel(spans_of(events, "break"))) <= set(shot_edges(events, 160))


@pytest.mark.usefixtures("data")
def test_real_silent_basketball_with_a_picture_every_second_or_so():
    events, labelled = real_span("basketball_nba", 540, 720)
    assert f1_by_time(spans_of(events, "replay"), labelled("replay")) > 0.9
    assert spans_of(events, "break", "unsure_break") == []
    assert len(shot_edges(events, 180)) < 45  # of about 260 pictures


@pytest.mark.usefixtures("data")
def test_a_real_studio_is_found_even_if_the_first_guess_takes_it_for_live(monkeypatch):
    def all_live(broadcast, in_view):
        return np.ones(len(in_view), bool)

    monkeypatch.setattr("gpu_pipeline.detectors.phases.decide._likely_live", all_live)
    events, labelled = real_span("cricket_post-match", 0, 404)
    not_live = merge(spans_of(events, "replay", "break", "unsure_break"))
    assert shared_s(not_live, labelled("studio")) > 0.85 * total_s(labelled("studio"))


@pytest.mark.usefixtures("data")
def test_a_real_presentation_is_not_live():
    events, labelled = real_span("cricket_post-match", 85, 235)
    assert total_s(spans_of(events, "replay", "break", "unsure_break")) > 145
    assert shared_s(spans_of(events, "replay"), labelled("replay")) > 0.75 * total_s(
        labelled("replay")
    )
