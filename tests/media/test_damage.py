"""Damage is never hidden, and bad files get a reason."""

import random
from dataclasses import replace

import av
import pytest

from benchmarks.synthetic.programmes import analyse, encode, joined, loud_span_s, times_of
from gpu_pipeline.ingest.summary import RunSummary
from gpu_pipeline.media import probe as probing
from gpu_pipeline.media.damage import DamageTracker, find_gaps, gap_events, is_blanked
from gpu_pipeline.scoreboard.makers import why_no_score
from tests.pretend_gpu import pretend_nvdec

FAST_START = {"movflags": "+faststart"}
MXF = {"codec": "mpeg2video", "options": {"b": "2M", "bf": "2"}, "audio_codec": "pcm_s16le"}
SOURCES = {
    "a.mp4": {"container_options": FAST_START},
    "a.ts": {},
    "a.mkv": {},
    "a.mxf": MXF,
    "a.avi": {"audio_codec": "pcm_s16le"},
}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return {name: encode(folder / name, **recipe) for name, recipe in SOURCES.items()}


def position_at(path, time_s):
    with av.open(str(path)) as container:
        video = container.streams.video[0]
        packets = container.demux(video)
        return next(p.pos for p in packets if (p.pts - video.start_time) * p.time_base >= time_s)


def gaps(result):
    return [(e.start_s, e.end_s, e.details["lost"]) for e in result.events if e.kind == "gap"]


def saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    return tmp_path / name


@pytest.mark.parametrize("every_frame", [False, True])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mxf", "a.avi"])
def test_a_copy_that_stopped_early_is_partial(sources, tmp_path, name, every_frame):
    content = sources[name].read_bytes()[: position_at(sources[name], 4.6) + 100]
    result = analyse(saved(tmp_path, name, content), every_frame=every_frame)
    assert result.record.status == "partial" and "missing or damaged" in result.record.reason
    assert 4 <= gaps(result)[-1][0] <= 4.8
    assert times_of(result, "cut")[0] == pytest.approx(2)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv"])
def test_a_download_whose_end_is_still_zeros_is_partial(sources, tmp_path, name):
    content = sources[name].read_bytes()
    kept = position_at(sources[name], 3)
    result = analyse(saved(tmp_path, name, content[:kept] + bytes(len(content) - kept + 200_000)))
    assert result.record.status == "partial"


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.flv", "a.mkv"])
def test_finished_files_joined_with_cat_are_whole_or_partial(tmp_path, name):
    content = encode(tmp_path / name, size=(96, 54)).read_bytes()
    result = analyse(saved(tmp_path, name, 2 * content))
    if name == "a.mkv":
        assert (result.record.status, result.record.duration_s) == ("done", pytest.approx(12))
    else:
        assert result.record.status == "partial"
        assert gaps(result)[-1][:2] == pytest.approx((6, 12), abs=0.2)


def test_a_long_capture_that_lacks_its_last_minute_is_partial(sources):
    info, length_s = replace(probing.probe(str(sources["a.ts"])), size_bytes=10**10), 10_800

    def lost_s(unread_s):
        log = replace(
            DamageTracker(info).log(),
            end_s=length_s - unread_s,
            read_bytes=round(info.size_bytes * (1 - unread_s / length_s)),
            heard=[(0, length_s)],
        )
        return sum(gap.end_s - gap.start_s for gap in gap_events(find_gaps(info, log)))

    assert (lost_s(1), lost_s(60)) == (0, pytest.approx(60))


@pytest.mark.parametrize("every_frame", [False, True])
def test_times_stay_true_after_lost_packets(sources, tmp_path, every_frame):
    content = sources["a.ts"].read_bytes()
    first, last = (position_at(sources["a.ts"], time_s) for time_s in (0.4, 1.5))
    result = analyse(
        saved(tmp_path, "a.ts", content[:first] + content[last:]), every_frame=every_frame
    )
    assert result.record.status == "partial"
    start_s, end_s, lost = next(gap for gap in gaps(result) if gap[2] == "picture")
    assert start_s < 0.6 and 1.4 < end_s <= 2 and lost == "picture"
    assert times_of(result, "cut")[-1] == pytest.approx(4)
    assert loud_span_s(result) == pytest.approx([3, 3.5], abs=0.05)
    assert not times_of(result, "replay")
    assert all(s.clip_end_s <= start_s or s.clip_start_s >= end_s for s in result.segments)


def test_a_threaded_decoder_hides_no_damage(sources, tmp_path):
    assert analyse(sources["a.mp4"], threads=4).record.status == "done"
    content = bytearray(sources["a.mp4"].read_bytes())
    keyframe = position_at(sources["a.mp4"], 3)
    content[keyframe + 200 : keyframe + 700] = bytes([1]) * 500
    assert gaps(analyse(saved(tmp_path, "a.mp4", content), threads=4)) == [(3, 4, "picture")]
    cut_off = sources["a.mp4"].read_bytes()[:keyframe]
    assert analyse(saved(tmp_path, "a.mp4", cut_off), threads=4).record.status == "partial"


def test_a_long_loss_in_a_capture_keeps_the_clock(tmp_path):
    parts = [{"span_s": (0, 2), "shift_s": 10}, {"span_s": (2, 6), "shift_s": 70}]
    result = analyse(joined(tmp_path / "a.ts", *parts))
    assert gaps(result) == [(pytest.approx(2, abs=0.1), pytest.approx(62), "picture")]
    assert loud_span_s(result) == pytest.approx([63, 63.5], abs=0.05)


def test_recordings_joined_without_a_flag_are_whole(tmp_path):
    parts = [{"span_s": (0, 2), "shift_s": 10}, {"span_s": (2, 6), "shift_s": 5}]
    result = analyse(joined(tmp_path / "a.ts", *parts, announced=False))
    assert (result.record.status, result.record.frames) == ("done", 150)


def test_a_fragmented_recording_cut_inside_a_fragment_is_partial(tmp_path):
    fragmented = {"movflags": "frag_keyframe+empty_moov"}
    content = encode(tmp_path / "a.mp4", container_options=fragmented).read_bytes()
    assert analyse(tmp_path / "a.mp4").record.status == "done"
    in_the_sound = content.rindex(b"moof") - 500
    assert analyse(saved(tmp_path, "a.mp4", content[:in_the_sound])).record.status == "partial"


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize(
    "recipe", [{"keep": lambda t: not 0.3 < t < 1.9}, {"keep": lambda t: t >= 1}]
)
def test_a_held_or_late_picture_is_not_damage(tmp_path, name, recipe):
    record = analyse(encode(tmp_path / name, **recipe)).record
    assert (record.status, record.reason) == ("done", why_no_score())


def test_one_garbled_timestamp_moves_nothing(sources, tmp_path):
    content = bytearray(sources["a.ts"].read_bytes())
    header = content.index(b"\x00\x00\x01\xe0", position_at(sources["a.ts"], 1.3))
    content[header + 10] ^= 0x04  # minutes later, in both timestamps
    content[header + 15] ^= 0x04
    result = analyse(saved(tmp_path, "a.ts", content))
    assert result.record.duration_s == pytest.approx(6)
    assert times_of(result, "cut") == pytest.approx([2, 4])


def test_a_complaint_after_dropping_references_is_checked_with_all_of_them(tmp_path):
    path = encode(tmp_path / "a.mp4", rate=60, options={"g": "60", "b_strategy": "0"})
    assert "read again" not in analyse(path).record.route_reason
    content = bytearray(path.read_bytes())
    keyframe = position_at(path, 3)
    content[keyframe + 200 : keyframe + 700] = bytes([1]) * 500
    result = analyse(saved(tmp_path, "a.mp4", content))
    assert "read again" in result.record.route_reason
    assert gaps(result) == [(3, 4, "picture")]


def test_sound_that_stops_early_is_reported(tmp_path):
    result = analyse(encode(tmp_path / "a.mp4", span_s=(0, 8), sound_span_s=(0, 2)))
    assert gaps(result) == [(pytest.approx(2, abs=0.05), 8, "sound")]
    assert result.record.status == "partial" and result.segments


def with_dropout(source, path):
    """A copy that was recorded without the sound from 1 to 3 s."""
    options = FAST_START if path.suffix == ".mp4" else {}
    with av.open(str(source)) as old, av.open(str(path), "w", container_options=options) as new:
        streams = [new.add_stream_from_template(stream) for stream in old.streams]
        for packet in old.demux():
            is_lost = packet.size and packet.stream.type == "audio" and 1 < packet.pts / 48_000 < 3
            if packet.size and not is_lost:
                packet.stream = streams[packet.stream_index]
                new.mux(packet)
    return path


def test_a_dropout_that_the_index_declares_is_partial_but_read_whole(sources, tmp_path):
    result = analyse(with_dropout(sources["a.mp4"], tmp_path / "a.mp4"))
    assert gaps(result) == [(pytest.approx(1, abs=0.05), pytest.approx(3, abs=0.05), "sound")]
    assert (result.record.status, result.record.read_whole) == ("partial", True)
    summary = RunSummary(unchanged=[result.record])
    assert (summary.exit_code, summary.problems) == (0, [result.record])


@pytest.mark.parametrize("fault", ["cut off", "picture", "sound", "index", "no index"])
def test_any_other_loss_beside_a_dropout_fails_the_run(sources, tmp_path, fault):
    path = with_dropout(sources["a.mp4"], tmp_path / ("a.mkv" if fault == "no index" else "a.mp4"))
    content, keyframe = bytearray(path.read_bytes()), position_at(path, 4)
    if fault == "cut off":
        del content[-300:]
    elif fault == "picture":
        content[keyframe + 200 : keyframe + 700] = bytes([1]) * 500
    elif fault == "sound":  # the packets after the dropout, which make it longer
        with av.open(str(path)) as container:
            for packet in container.demux(audio=0):
                if packet.size and 3 <= packet.pts / 48_000 < 3.5:
                    content[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    elif fault == "index":  # the long packet's duration, the second in the sound's table
        duration = content.rindex(b"stts", 0, content.index(b"mdat")) + 24
        content[duration : duration + 4] = (4 * 48_000).to_bytes(4)
    result = analyse(saved(tmp_path, path.name, content))
    assert (result.record.status, result.record.read_whole) == ("partial", False)
    assert RunSummary(worked_on=[result.record]).exit_code == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Moved to tape.\n" * 9, "not a media file"),
        (b"\0\0\0\x10ftypisom0000", "index"),
    ],
)
def test_unreadable_files_fail_with_the_cause(tmp_path, content, cause):
    record = analyse(saved(tmp_path, "a.mp4", content)).record
    assert record.status == "failed" and cause in record.reason


@pytest.mark.parametrize(
    "text",
    ["ffconcat version 1.0\nfile a.ts\n", "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\na.ts\n"],
)
def test_a_file_cannot_make_the_decoder_open_another(sources, tmp_path, text, monkeypatch):
    saved(tmp_path, "a.ts", sources["a.ts"].read_bytes())
    monkeypatch.chdir(tmp_path)
    assert "not a media file" in analyse(saved(tmp_path, "list.mp4", text.encode())).record.reason
    (tmp_path / "below").mkdir()
    outside = saved(tmp_path, "below/list.m3u8", text.replace("a.ts", "../a.ts").encode())
    assert analyse(outside).record.status == "failed"


@pytest.mark.parametrize(
    "limit", ["MAX_PIXELS", "MAX_DURATION_S", "MAX_AUDIO_TRACKS", "MAX_RATE_HZ"]
)
def test_limits_refuse_before_decoding(sources, monkeypatch, limit):
    monkeypatch.setattr(probing, limit, 0)
    record = analyse(sources["a.mp4"]).record
    assert record.status == "failed" and "limit" in record.reason


@pytest.mark.parametrize("seed", range(24))
def test_corruption_is_accounted_for(sources, tmp_path, seed):
    from benchmarks.corruption import corrupted

    name = list(SOURCES)[seed % len(SOURCES)]
    content = corrupted(sources[name].read_bytes(), random.Random(seed))
    record = analyse(saved(tmp_path, name, content)).record
    assert record.status == "done" or record.reason
    if record.status == "done" and name != "a.ts":  # a capture does not say how long it was
        assert record.duration_s == pytest.approx(6, abs=0.5)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_blank_sector_is_found_although_nvdec_flags_nothing(sources, tmp_path, monkeypatch, name):
    content = bytearray(sources[name].read_bytes())
    keyframe = position_at(sources[name], 3)
    content[keyframe + 200 : keyframe + 712] = bytes(512)
    pretend_nvdec(monkeypatch)
    result = analyse(saved(tmp_path, name, content))
    assert result.record.route == "nvdec" and gaps(result) == [(3, 4, "picture")]


@pytest.mark.parametrize("size", [90, 300, 70_000])
def test_padding_between_units_is_not_damage(size):
    unit = b"\x65" * size + bytes(500)
    for prefix in (b"\0\0\1", len(unit).to_bytes(4)):
        assert not is_blanked(3 * (prefix + unit))
        assert is_blanked(prefix + unit[:9] + bytes(64) + unit[73:])
