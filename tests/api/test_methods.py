"""The papers' methods through `run`, and other thresholds through the same detection."""

from dataclasses import replace

import numpy as np
import pytest

from gpu_pipeline import run, status
from gpu_pipeline.analysis.detect import detect_game
from gpu_pipeline.archive.store import Archive
from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.events import spans_of
from gpu_pipeline.core.parameters import DEFAULTS, Parameters
from gpu_pipeline.core.spans import overlap_s
from gpu_pipeline.core.track_layouts import Voice
from gpu_pipeline.core.weights import load_model, save_model
from gpu_pipeline.demo.sound import Soundtrack
from gpu_pipeline.demo.writing import write_video
from gpu_pipeline.extractors.audio import GeneralAudioExtractor
from gpu_pipeline.sports.generic import Generic
from tests.detectors.shots import shot, slowed

DURATION_S = 22.0


def by_the_rules(frames):
    """Grey frames as RGB with a bright middle, over grass that a pitcher divides."""
    pictures = (frames[..., None] // 2).repeat(3, 3)
    pictures[:, 94:] = (60, 130, 50)
    pictures[:, 36:, 112:144] = 235
    return pictures


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    """The tracks, and the events of each choice of methods.

    0-4 s passes the pitch rules, 4-10 s repeats frames and 14-20 s blends them. A voice speaks
    until 8 s, and from 12 s the crowd's level jumps about.
    """
    folder = tmp_path_factory.mktemp("methods")
    rest = [slowed(shot(2, 2), 3), shot(3, 4), slowed(shot(4, 2), 3, blended=True), shot(5, 2)]
    pictures = [*by_the_rules(shot(1, 4)), *np.concatenate(rest)[..., None].repeat(3, 3)]
    sound = Soundtrack(DURATION_S, 0)
    sound.crowd(0, DURATION_S, -45)
    sound.commentary(0.5, 8)
    for start_s in np.arange(12, 20, 0.4):
        sound.crowd(start_s, start_s + 0.2, -25)
    # Lossless, since AAC's artefacts sway the speech detector and differ between releases.
    source = write_video(folder / "game.mp4", pictures, sound=sound.samples(), audio_codec="alac")
    events = {}
    for methods in ("default", "paper"):
        run(source, folder / "archive", sport="baseball", methods=methods)
        (record,) = status(folder / "archive")
        assert (record.status, record.methods) == ("done", methods)
        events[methods] = Archive(folder / "archive").events("game")
        assert ("decode" in record.stage_seconds) == (methods == "default")
    return Archive(folder / "archive").tracks("game"), events


def seconds(game, kind, start_s, end_s):
    """How much of the span has such events: by default, and by the paper's methods."""
    return [overlap_s(spans_of(found, kind), start_s, end_s) for found in game[1].values()]


def test_zero_crossings_find_repeated_frames_but_not_blended_ones(game):
    assert seconds(game, "replay", 0, 14) == pytest.approx([6, 6], abs=0.2)
    assert seconds(game, "replay", 14, 22) == pytest.approx([6, 0], abs=0.2)


def test_the_four_rules_take_any_such_picture_for_a_pitch(game):
    assert seconds(game, "pitch_view", 0, 22) == pytest.approx([0, 4], abs=0.2)


def test_the_two_mixtures_take_any_unsteady_sound_for_speech(game):
    default_s, paper_s = seconds(game, "speech", 12, 20)
    assert default_s < 2 and paper_s > 6
    assert min(seconds(game, "speech", 0, 8)) > 2


def test_unknown_methods_are_refused(tmp_path):
    with pytest.raises(UsageError, match="default, paper"):
        run(tmp_path, tmp_path / "archive", methods="best")


@pytest.mark.parametrize(
    ("group", "changes"),
    [
        ("cuts", {"min_surprise": 1e3}),
        ("slow_motion", {"longest_s": 5}),
        ("speech", {"sure_log_odds": 1e3}),
        ("excitement", {"min_log_odds": -1e3}),
        ("clips", {"shortest_reaction_s": -2, "cut_reach_s": 0}),
    ],
)
def test_other_thresholds_reach_their_detector(game, group, changes):
    tracks, _ = game
    other = Parameters(**{group: replace(getattr(DEFAULTS, group), **changes)})
    usual = detect_game(tracks, DURATION_S, Generic())
    assert detect_game(tracks, DURATION_S, Generic(), parameters=other) != usual


def test_the_users_speech_and_excitement_models_are_used(game, tmp_path):
    tracks, _ = game
    always_high = load_model("excitement")
    always_high["weights"][1] = 1e-30
    save_model("excitement", always_high, {}, tmp_path)
    usual, refitted = (
        overlap_s(spans_of(detect_game(tracks, DURATION_S, sport)[0], "excited_speech"), 0, 8)
        for sport in (Generic(), Generic(str(tmp_path)))
    )
    assert refitted > usual + 2

    save_model(
        "speech", {name: 0 * array for name, array in load_model("speech").items()}, {}, tmp_path
    )
    voice = GeneralAudioExtractor(str(tmp_path)).tracks_of(np.ones(16_000, np.float32))["voice"]
    assert not voice.values[:, Voice.SPEECH_LOG_ODDS].any()
