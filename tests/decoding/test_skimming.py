"""Skimming decodes little, sees the cuts, chooses alike in chunks, and is never damage."""

from dataclasses import replace
from itertools import islice

import av
import numpy as np
import pytest

from benchmarks.synthetic.programmes import H264, encode, picture
from gpu_pipeline.analysis.extract import extract
from gpu_pipeline.core.parameters import DEFAULTS
from gpu_pipeline.decoding.frame_selection import BURST_EVERY_S, Decision, FrameSelector
from gpu_pipeline.decoding.skimming import MAX_HOLE_S, SkimSelector, is_skimmed
from gpu_pipeline.detectors.cuts.hard import find_cuts
from gpu_pipeline.detectors.replays.slow_motion import find_slow_motion
from gpu_pipeline.extractors.video import GeneralVideoExtractor
from gpu_pipeline.media.demuxer import Demuxer
from gpu_pipeline.media.probe import probe
from gpu_pipeline.media.timestamps import TimedPacket
from tests.analysis.test_extract import OPTIONS, assert_same, blanked, extracted, gaps, in_chunks

SKIMMING = replace(OPTIONS, selector=SkimSelector)
FIXED = {**H264, "x264-params": "bframes=3:b-adapt=0"}
CODINGS = {
    "closed.mp4": {"options": FIXED | {"g": "44"}},
    "open.mkv": {"options": H264 | {"g": "32", "x264-params": "open-gop=1:bframes=3:b-adapt=0"}},
    "long.mp4": {"options": FIXED | {"g": "140"}},
    "no_b_frames.mp4": {"options": H264 | {"g": "140", "bf": "0"}},
    "stuffed.mxf": {
        "codec": "mpeg2video",
        "options": {"g": "12", "bf": "2", "sc_threshold": "1000000000", "bufsize": "400k"}
        | dict.fromkeys(("b", "minrate", "maxrate"), "2M"),
    },
}
CUTS_S = [6.2, 12.4]


def three_shots(time_s, size):
    shot, since_s = divmod(time_s + 1e-6, 6.2)
    return picture(2 * shot + since_s / 6, size)


def grainy(time_s, size):
    """A detailed still with a little noise, so that every packet is of some size."""
    detail = np.random.default_rng(0).integers(200, size=(size[1], size[0], 3))
    detail[:16] += np.random.default_rng(round(25 * time_s)).integers(50, size=detail[:16].shape)
    return detail.astype(np.uint8)


def encoded(folder, name):
    return encode(
        folder / name, size=(160, 90), span_s=(0, 18), draw=three_shots, tracks=(), **CODINGS[name]
    )


def skimmed(info, options=SKIMMING):
    return extract(info, [GeneralVideoExtractor()], [], options)


def choices(info, options=OPTIONS):
    selector = SkimSelector(info, options)
    with Demuxer(info) as demuxer:
        chosen = [choice for timed in demuxer.packets() for choice in selector.choose(timed)]
    return chosen + selector.finish()


@pytest.mark.parametrize("name", CODINGS)
def test_cuts_are_bracketed_from_few_frames_whole_and_in_chunks(tmp_path, monkeypatch, name):
    monkeypatch.setenv("HIGHLIGHTS_SKIM", "1")
    info = probe(str(encoded(tmp_path, name)))
    whole = extracted(info)
    assert not gaps(whole) and whole.frames == 450
    unskimmed = extracted(info, options=replace(OPTIONS, selector=FrameSelector))
    has_short_gops = int(CODINGS[name]["options"]["g"]) <= 50
    assert whole.frames_decoded < (0.7 if has_short_gops else 1) * unskimmed.frames_decoded
    assert np.diff(whole.tracks["signature"].times_s).max() < MAX_HOLE_S + 0.07
    for cut, true_s in zip(find_cuts(whole.tracks), CUTS_S, strict=True):
        assert cut.details["after_s"] < true_s < cut.start_s + 1e-3 < true_s + 0.2
    assert_same(in_chunks(info, 3), whole)


def refreshed(time_s, size):
    """One shot, whose noise changes where an earlier encoder had its keyframes."""
    noise = np.random.default_rng(int(time_s / 1.28)).integers(11, size=(size[1], size[0], 1))
    return grainy(time_s, size) // 2 + noise.astype(np.uint8)


def dissolving(time_s, size):
    """So slowly that no packet stands out."""
    return grainy(time_s, size) // 2 + np.uint8(np.interp(time_s, [2.2, 3.9], [0, 60]))


@pytest.mark.parametrize(("draw", "changes_shot"), [(refreshed, False), (dissolving, True)])
def test_keyframes_overrule_the_sizes_of_the_packets_between(tmp_path, draw, changes_shot):
    options = FIXED | {"g": "50"}
    info = probe(str(encode(tmp_path / "a.mp4", size=(160, 90), options=options, draw=draw)))
    assert bool(skimmed(info).tracks["signature"].between(2.45, 3.9)) == changes_shot


def test_a_broadcast_is_skimmed_alike_in_chunks(data, monkeypatch):
    monkeypatch.setenv("HIGHLIGHTS_SKIM", "1")
    info = probe(str(data / "broadcasts" / "adverts.ts"))
    whole = extracted(info)
    assert not gaps(whole) and np.diff(whole.tracks["signature"].times_s).max() > 0.5
    assert_same(in_chunks(info, 4), whole, same_sound=False)


def test_damage_is_reported_even_where_nothing_would_be_decoded(tmp_path):
    options = H264 | {"g": "50", "bf": "0", "qp": "10"}
    path = encode(tmp_path / "a.mp4", options=options, draw=grainy, tracks=())
    dropped = [t for t, decision in choices(probe(str(path))) if decision is Decision.DROP]
    time_s = max(dropped, key=lambda timed: timed.packet.size).time_s
    found = gaps(skimmed(blanked(path, time_s - 1e-3, tmp_path / "b.mp4")))
    assert found == [(time_s, time_s // 2 * 2 + 2, "picture")]


def test_nvdec_is_given_every_reference_of_what_it_decodes(tmp_path):
    chosen = choices(probe(str(encoded(tmp_path, "closed.mp4"))), replace(OPTIONS, nvdec=True))
    is_dropped = np.array([decision is Decision.DROP for _, decision in chosen])
    is_keyframe = np.array([timed.packet.is_keyframe for timed, _ in chosen])
    assert is_dropped.mean() > 0.4
    assert (is_dropped | is_keyframe)[1:][is_dropped[:-1]].all()


def test_slow_motion_by_repeated_frames_is_found(data, tmp_path):
    with av.open(str(data / "broadcasts" / "soccer_bundesliga.mp4")) as container:
        frames = islice(container.decode(video=0), 250, 600)
        live = [frame.to_ndarray(format="rgb24")[::2, ::2].copy() for frame in frames]
    shown = [*live, *(frame for frame in live[:70] for _ in range(3))]
    path = encode(
        tmp_path / "a.mp4", options=FIXED | {"g": "40"}, span_s=(0, len(shown) / 25), tracks=(),
        draw=lambda time_s, size: shown[round(25 * time_s)],
    )  # fmt: skip
    tracks = skimmed(probe(str(path))).tracks
    (found,) = find_slow_motion(tracks, [(14, 14)], [], len(shown) / 25, DEFAULTS.slow_motion)
    assert found == pytest.approx((14, 22.4), abs=1)
    assert tracks["coverage"].between(1, 11).values.mean() < 0.2


@pytest.mark.parametrize(
    ("codec", "rate", "gop_groups", "sizes", "is_slow"),
    [
        ("h264", 25, 28, [(9000, 200, 150, 3000)], True),
        ("h264", 25, 28, [(9000, 3000, 1500, 1500)], False),
        (
            "h264",
            60,
            45,
            [(9000, 200, 150, 200), (9000, 200, 200, 200), (9000, 3000, 90, 90)],
            True,
        ),
        ("h264", 60, 45, [(9000, 3000, 150, 200)], False),  # 30 Hz, doubled
        ("mpeg2video", 25, 4, [(44_000, 21_000, 9000)], True),
        ("mpeg2video", 25, 4, [(44_000, 10_000, 9000)], False),
    ],
)
def test_sizes_that_suggest_repeats_get_regular_bursts(
    tmp_path, codec, rate, gop_groups, sizes, is_slow
):
    info = replace(probe(str(encode(tmp_path / "a.mp4", span_s=(0, 1)))), codec=codec, rate=rate)
    selector, chosen, length = SkimSelector(info, OPTIONS), [], len(sizes[0])
    first = 13 * rate // length  # just after one of the bursts that live play gets too
    for group in range(first, 23 * rate // length):
        for at, size in enumerate(sizes[group % len(sizes)]):
            is_keyframe = not at and (group - first) % gop_groups == 0
            packet = av.Packet(b"\xff" * (100_000 if is_keyframe else size))
            packet.is_keyframe, time_s = is_keyframe, (group * length - at) / rate
            chosen += selector.choose(TimedPacket(packet, time_s, time_s, 1 / rate, True))
    full_s = np.sort([timed.time_s for timed, decision in chosen if decision is Decision.DECODE])
    if is_slow:
        assert np.diff([13, *full_s, 21]).max() < BURST_EVERY_S + 0.2
    else:
        assert not len(full_s)


def test_only_long_files_of_large_pictures_are_skimmed(data):
    short = probe(str(data / "broadcasts" / "speed_1080i.ts"))
    game = replace(short, duration_s=600)
    assert is_skimmed(game, OPTIONS) and not is_skimmed(short, OPTIONS)
    assert is_skimmed(replace(short, size_bytes=16 * short.size_bytes), OPTIONS)  # rejoined
    assert not is_skimmed(replace(game, width=720, height=576), OPTIONS)
    assert not is_skimmed(game, replace(OPTIONS, every_frame=True))


def test_a_gop_as_short_as_a_shot_is_decoded_to_its_end(tmp_path):
    recipe = {"draw": grainy, "tracks": (), "options": H264 | {"g": "75", "bf": "0"}}
    source = encode(tmp_path / "a.mp4", size=(160, 90), span_s=(0, 9), **recipe)
    assert extracted(probe(str(source)), options=SKIMMING).frames_decoded == 225
