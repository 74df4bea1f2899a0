"""Chunks join to the whole, and frames that are left out on purpose are no damage."""

import pickle
from itertools import pairwise
from math import inf

import av
import numpy as np
import pytest

from benchmarks.synthetic.programmes import H264, Collector, encode, joined, picture
from gpu_pipeline.analysis.chunk_plans import plan_chunks
from gpu_pipeline.analysis.chunks import join
from gpu_pipeline.analysis.extract import extract
from gpu_pipeline.analysis.pieces import Division
from gpu_pipeline.decoding.frame_selection import Decision, FrameSelector
from gpu_pipeline.decoding.reader import OVERLAP_S
from gpu_pipeline.extractors.audio import GeneralAudioExtractor
from gpu_pipeline.extractors.breaks import break_extractors
from gpu_pipeline.extractors.video import GeneralVideoExtractor
from gpu_pipeline.media import stored
from gpu_pipeline.media.damage import gap_events
from gpu_pipeline.media.demuxer import Demuxer
from gpu_pipeline.media.packets import DecodeOptions
from gpu_pipeline.media.probe import probe

OPTIONS = DecodeOptions(threads=1)
SOUND_TRACKS = ("energy", "voice", "tonality", "octaves")
OPEN_GOP = {**H264, "g": "27", "x264-params": "open-gop=1:bframes=2:b-adapt=0"}
MPEG2 = {"codec": "mpeg2video", "options": {"g": "12", "bf": "2", "b": "1M"}}
# An AAC decoder adds noise of its own, which must not depend on where it began.
RECIPES = {
    "open_gop.mp4": {"options": OPEN_GOP, "audio_codec": "aac", "sound_span_s": (1.5, 18)},
    "open_gop.mkv": {"options": OPEN_GOP, "audio_codec": "pcm_s16le", "sound_span_s": (9, 18)},
    "mono_tracks.mxf": {**MPEG2, "audio_codec": "pcm_s16le", "tracks": ((1,), (-0.5,))},
    "restarts.ts": [
        {"options": OPEN_GOP, "audio_codec": "mp2", "span_s": span_s, "shift_s": shift_s}
        for span_s, shift_s in (((0, 6), 100), ((6, 12), 20), ((12, 18), 9000))
    ],
}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chunks")
    common = {"size": (160, 90), "span_s": (0, 18), "draw": lambda t, size: picture(t % 6, size)}
    sound = np.random.default_rng(0).normal(size=18 * 48_000) * np.linspace(0.01, 0.2, 18 * 48_000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "benchmarks.synthetic.programmes.noise",
            lambda start_s, end_s: sound[round(start_s * 48_000) : round(end_s * 48_000)],
        )
        return {
            name: joined(folder / name, *(common | part for part in recipe))
            if isinstance(recipe, list)
            else encode(folder / name, **common | recipe)
            for name, recipe in RECIPES.items()
        }


def extracted(info, *chunk, options=OPTIONS):
    video, audio = break_extractors()
    video, audio = [*video, GeneralVideoExtractor()], [*audio, GeneralAudioExtractor()]
    return pickle.loads(pickle.dumps(extract(info, video, audio, options, *chunk)))


def in_chunks(info, count):
    chunks = pickle.loads(pickle.dumps(plan_chunks(info, OPTIONS, Division(count, shortest_s=5))))
    assert len(chunks) == count
    return join(extracted(info, *chunk) for chunk in reversed(chunks))


def gaps(extraction):
    return [(e.start_s, e.end_s, e.details["lost"]) for e in gap_events(extraction.tracks["gaps"])]


def assert_same(found, whole, *, same_sound=True):
    assert (found.frames, found.frames_decoded) == (whole.frames, whole.frames_decoded)
    assert found.duration_s == whole.duration_s and found.tracks.keys() == whole.tracks.keys()
    for name, track in whole.tracks.items():
        other = found.tracks[name]
        np.testing.assert_allclose(other.times_s, track.times_s, atol=1e-6, err_msg=name)
        if name == "keyframes" or track.values.dtype == np.uint8:
            np.testing.assert_array_equal(other.values, track.values, err_msg=name)
        elif name not in SOUND_TRACKS or same_sound:
            rounding = 1e-3 if name == "tonality" else 1e-5  # its values lie about zero
            np.testing.assert_allclose(other.values, track.values, 2e-3, rounding, err_msg=name)


def packet_at(path, time_s):
    with av.open(str(path)) as container:
        video = container.streams.video[0]
        packets = container.demux(video)
        return next(p for p in packets if (p.pts - video.start_time) * p.time_base >= time_s)


def blanked(path, time_s, copy):
    content, packet = bytearray(path.read_bytes()), packet_at(path, time_s)
    middle = packet.pos + packet.size // 2
    content[middle : middle + 100] = bytes(100)
    copy.write_bytes(content)
    return probe(str(copy))


@pytest.mark.parametrize("name", RECIPES)
def test_joined_chunks_equal_the_whole(sources, name):
    info = probe(str(sources[name]))
    whole = extracted(info)
    assert gaps(whole) == ([(0, 9, "sound")] if "mkv" in name else [])
    assert_same(in_chunks(info, 3), whole)


def test_sound_whose_timestamps_stray_is_the_same_in_chunks(sources, tmp_path):
    with av.open(sources["open_gop.mp4"]) as source, av.open(tmp_path / "a.mkv", "w") as copy:
        streams = {stream: copy.add_stream_from_template(stream) for stream in source.streams}
        for packet in filter(lambda packet: packet.size, source.demux()):
            if packet.stream.type == "audio":
                packet.pts = packet.dts = round(packet.pts * 1.001)
            packet.stream = streams[packet.stream]
            copy.mux(packet)
    info = probe(str(tmp_path / "a.mkv"))
    assert_same(in_chunks(info, 3), extracted(info))


def test_damage_that_crosses_an_edge_is_one_gap(sources, tmp_path):
    info = blanked(sources["open_gop.mp4"], 9.72, tmp_path / "a.mp4")
    whole = extracted(info)
    assert gaps(whole) == [(pytest.approx(9.8, abs=0.1), pytest.approx(10.8), "picture")]
    assert_same(in_chunks(info, 2), whole)


def test_a_lost_stretch_can_hold_a_whole_chunk(sources, tmp_path):
    path = sources["restarts.ts"]
    content, first, last = path.read_bytes(), packet_at(path, 3).pos, packet_at(path, 5).pos
    (tmp_path / "a.ts").write_bytes(content[:first] + content[last:])
    info = probe(str(tmp_path / "a.ts"))
    whole = extracted(info)
    assert any(start_s < 3.5 and end_s > 4.5 for start_s, end_s, _ in gaps(whole))
    spans = pairwise([0, 3.5, 4.5, inf])
    assert_same(join(extracted(info, span, whole.tracks["keyframes"]) for span in spans), whole)


@pytest.mark.parametrize("after_bytes", range(188, 188 * 40, 188 * 9))
def test_sound_follows_a_restart_just_after_the_keyframe_sought(sources, tmp_path, after_bytes):
    source, path = sources["restarts.ts"], tmp_path / "a.ts"
    keys = extract(probe(str(source)), [], [], OPTIONS).tracks["keyframes"]
    content, key_s, at = source.read_bytes(), keys.times_s[2], keys.values[2, 0]
    path.write_bytes(content[: at + after_bytes] + content[packet_at(source, key_s - 1.6).pos :])
    info = probe(str(path))
    keyframes = extract(info, [], [], OPTIONS).tracks["keyframes"]

    def sound_from(start_s):
        with Demuxer(info, keyframes) as demuxer:
            sound = (t for t in demuxer.packets(start_s, 7, (start_s, 7)) if not t.is_picture)
            return [(timed.time_s, bytes(timed.packet)) for timed in sound if timed.time_s > 5]

    assert sound_from(key_s + 1.25) == sound_from(-inf) != []


def test_chunks_beyond_the_end_of_a_cut_off_copy_are_empty(sources, tmp_path):
    path = sources["open_gop.mkv"]
    (tmp_path / "a.mkv").write_bytes(path.read_bytes()[: packet_at(path, 9.5).pos])
    info = probe(str(tmp_path / "a.mkv"))
    chunks = [extract(info, [], [], OPTIONS, span) for span in pairwise([0, 5, 15, inf])]
    assert gaps(join(chunks)) == gaps(extract(info, [], [], OPTIONS))
    assert gaps(join(chunks))[-1] == (pytest.approx(9.5, abs=0.2), pytest.approx(18), "picture")
    with pytest.raises(ValueError, match="do not meet"):
        join(chunks[::2])


def test_a_growing_capture_is_read_on_from_its_last_step(sources, tmp_path, monkeypatch):
    content, path = sources["restarts.ts"].read_bytes(), tmp_path / "a.ts"
    path.write_bytes(content[: len(content) * 17 // 18])
    first = extracted(probe(str(path)), (0, 13))
    assert not gaps(first)
    path.write_bytes(content)
    whole, read_packets, positions = extracted(probe(str(path))), stored.read_packets, []
    monkeypatch.setattr(
        stored,
        "read_packets",
        lambda *given: (positions.append(p.pos or inf) or p for p in read_packets(*given)),
    )
    rest = extracted(probe(str(path)), (13, inf), first.tracks["keyframes"])
    assert_same(join([first, rest]), whole)
    assert min(positions) > len(content) * 0.4


@pytest.mark.parametrize("name", RECIPES)
def test_a_chunk_decodes_only_its_span_and_overlap(sources, name):
    info, batches = probe(str(sources[name])), Collector()
    keyframes = extract(info, [], [], OPTIONS).tracks["keyframes"]
    extract(info, [batches], [], OPTIONS, (8, 10), keyframes)
    assert 8 - OVERLAP_S - 1.1 <= batches[0].times_s[0] <= 8 - OVERLAP_S + 0.1
    assert batches[-1].times_s[-1] < 10 + OVERLAP_S + 0.5


def test_only_what_has_an_extractor_is_decoded(sources, monkeypatch):
    info = probe(str(sources["open_gop.mp4"]))
    heard = extract(info, [], [GeneralAudioExtractor()], OPTIONS)
    assert (heard.frames, heard.frames_decoded, len(heard.tracks["energy"])) == (450, 0, 600)
    monkeypatch.setattr("gpu_pipeline.decoding.audio.decode_sound", None)
    seen = extract(info, [Collector()], [], OPTIONS)
    assert seen.frames_decoded > 0 and not gaps(seen)


def test_joined_chunks_of_a_broadcast_equal_the_whole(data):
    info = probe(str(data / "broadcasts" / "adverts.ts"))
    whole, found = extracted(info), in_chunks(info, 3)
    assert_same(found, whole, same_sound=False)
    ratios = (found.tracks["energy"].values + 1e-7) / (whole.tracks["energy"].values + 1e-7)
    assert np.quantile(np.abs(10 * np.log10(ratios)), 0.99) < 0.5  # dB


class GopStarts(FrameSelector):
    """Takes the first four packets of each GOP."""

    count = 0

    def decide(self, timed):
        self.count = 1 if timed.packet.is_keyframe else self.count + 1
        return Decision.DECODE if self.count <= 4 else Decision.DROP

    def keeps(self, time_s):
        return True


@pytest.mark.parametrize("x264", ["open-gop=0", "open-gop=1"])
def test_frames_left_out_on_purpose_are_no_damage(tmp_path, x264):
    coding = {**H264, "g": "50", "x264-params": f"{x264}:bframes=2:b-adapt=0"}
    path = encode(tmp_path / "a.mp4", options=coding)
    options = DecodeOptions(threads=1, selector=GopStarts)
    whole = extracted(probe(str(path)), options=options)
    assert not gaps(whole) and whole.frames == 150 and 8 <= whole.frames_decoded <= 12
    coverage = whole.tracks["coverage"]
    is_next = np.diff(coverage.times_s, prepend=-1) < 0.05
    assert is_next.any() and (coverage.values == is_next).all()
    content, keyframe = bytearray(path.read_bytes()), packet_at(path, 2).pos
    content[keyframe + 200 : keyframe + 700] = bytes([1]) * 500  # only a decoder can tell
    path.write_bytes(content)
    assert gaps(extracted(probe(str(path)), options=options)) == [(2, 4, "picture")]


@pytest.mark.parametrize(("name", "count"), [("open_gop.mp4", 3), ("restarts.ts", 1)])
def test_one_worker_divides_a_long_game_unless_that_needs_another_read(
    sources, monkeypatch, name, count
):
    hourly = Division(longest_s=6, shortest_s=1)
    monkeypatch.setattr("gpu_pipeline.analysis.chunk_plans.WHOLE", hourly)
    assert len(plan_chunks(probe(str(sources[name])), OPTIONS, hourly)) == count
