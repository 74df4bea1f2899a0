"""The programme's sound is found among tracks and channels that hold other things."""

from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition

from gpu_pipeline.decoding.audio import read_sound
from gpu_pipeline.media.probe import probe
from gpu_pipeline.media.survey.audio_streams import explain_tracks

HZ = 48_000
TIMES_S = np.arange(3 * HZ) / HZ
RANDOM = np.random.default_rng(0)
GAME, OTHER = RANDOM.normal(size=(2, 3 * HZ)) * (0.06 + 0.05 * np.sin(3 * TIMES_S))
HISS = RANDOM.normal(size=3 * HZ) * (0.001 + 0.0003 * np.sin(5 * TIMES_S))
TONE = 0.1 * np.sin(2 * np.pi * 1000 * TIMES_S)
DIES = OTHER * (TIMES_S < 2)
# Biphase mark: the level turns at each bit, and again in the middle of a one.
TURNS = np.stack([np.ones(6000), RANDOM.random(6000) < 0.3], axis=1).ravel()
TIMECODE = np.repeat(np.cumsum(TURNS) % 2 - 0.5, 12) / 2


def bursts(word, bits):
    """One channel of SMPTE 337 data."""
    frames = RANDOM.uniform(-1, 1, (75, 1920))
    frames[:, :40], frames[:, 40] = 0, (word / 2 ** (bits - 1) + 1) % 2 - 1
    return frames.ravel()


DATA_16 = [bursts(0xF872, 16), bursts(0x4E1F, 16)]
DATA_20 = [bursts(0x6F872, 20), bursts(0x54E1F, 20)]


def write(path, tracks, marks=()):
    with av.open(str(path), "w") as output:
        video = output.add_stream("ffv1", rate=25, width=16, height=16)
        streams = [output.add_stream("pcm_s24le", rate=HZ, layout=f"{len(t)}c") for t in tracks]
        for stream, mark in zip(streams, marks, strict=False):
            if isinstance(mark, str):
                stream.metadata["language"] = mark
            else:
                stream.disposition = mark
        for index in range(75):
            picture = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8), "rgb24")
            output.mux(video.encode(picture))
            for stream, channels in zip(streams, tracks, strict=True):
                part = np.array([channel[1920 * index :][:1920] for channel in channels], "f4")
                layout = stream.codec_context.layout.name
                frame = av.AudioFrame.from_ndarray(part.T.reshape(1, -1), "flt", layout)
                frame.sample_rate, frame.time_base, frame.pts = HZ, Fraction(1, HZ), 1920 * index
                output.mux(stream.encode(frame))
    return path


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    return read_sound(write(tmp_path_factory.mktemp("sound") / "a.mkv", [[GAME]]))


@pytest.mark.parametrize(
    ("tracks", "marks", "chosen", "why"),
    [
        ([[HISS, HISS], [GAME, GAME]], (), (2,), "1: hiss"),
        ([[DIES, DIES], [GAME, GAME]], (), (2,), "1: dead for part"),
        ([[DIES[::-1], DIES[::-1]], [GAME, GAME]], (), (2,), "1: dead for part"),
        ([[GAME, GAME], [OTHER, OTHER]], (), (1,), "2: an alternative"),
        ([[OTHER, OTHER], [GAME, GAME]], (0, Disposition.default), (2,), "the file's default"),
        ([[OTHER], [GAME]], ("qad", "fra"), (2,), "1: audio description"),
        ([[OTHER], [GAME]], (Disposition.visual_impaired,), (2,), "1: audio description"),
        ([[GAME], [OTHER]], ("eng", "spa"), (1,), "2: an alternative"),
        ([[TIMECODE], [GAME], [GAME], [TONE]], (), (2, 3), "1: timecode"),
        ([[TIMECODE, GAME]], (), (1,), "without channel 1 (timecode)"),
        ([[GAME, TONE]], (), (1,), "without channel 2 (a steady tone)"),
        ([DATA_16, [GAME, GAME]], (), (2,), "1: Dolby E"),
        ([DATA_20[:1], DATA_20[1:], [GAME], [GAME]], (), (3, 4), "1,2: Dolby E"),
        ([[*DATA_20, GAME, GAME]], (), (1,), "without channel 2 (Dolby E"),
    ],
)
def test_only_the_programme_is_heard(game, tmp_path, tracks, marks, chosen, why):
    info = probe(str(write(tmp_path / "a.mkv", tracks, marks)))
    assert info.audio_tracks == chosen
    assert why in explain_tracks(info.audio, chosen, asked=False)
    assert np.corrcoef(read_sound(info.source), game)[0, 1] > 0.99


@pytest.mark.parametrize(("track", "held"), [(DATA_20, "Dolby E"), ([TIMECODE], "timecode")])
def test_data_is_never_taken_for_sound_unless_asked_for(tmp_path, track, held):
    info = probe(str(write(tmp_path / "a.mkv", [track])))
    assert info.audio_tracks == () and held in info.remarks[0]
    assert probe(info.source, (1,)).audio_tracks == (1,)
