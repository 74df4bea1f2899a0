"""Captions and subtitle tracks, gathered in the general pass."""

import re
import shutil
from math import inf

import av
import numpy as np
import pytest

import gpu_pipeline as highlights
from benchmarks.harness import cache
from gpu_pipeline.analysis.extract import extract
from gpu_pipeline.core.tracks import Track
from gpu_pipeline.media.packets import SOFTWARE
from gpu_pipeline.media.probe import probe
from gpu_pipeline.media.text.collector import TEXT_TRACKS, embedded_words
from tests.media.caption_bytes import pop_on, roll_up

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")

# The first channel of the sample. The third is in French.
SAMPLE_LINES = ["PERIOD, FOLKS.", "WE\u2019RE LOSING TIME FROM QUESTION", "PERIOD."]
PICTURE = ["-f", "lavfi", "-i", "testsrc=64x36:rate=10:duration=30"]
USER_DATA = {  # what begins it, and what begins the slice that it precedes
    "mpeg2video": (b"\xb2", b"\x01"),
    "libx264": (b"\x06", b"[\x01\x21\x41\x65]"),
    "libx265": (b"\x4e\x01", b"[\x00-\x2a]"),
}
SRT = """1
00:00:02,000 --> 00:00:04,000
<b>José</b>
scores

2
00:00:21,000 --> 00:00:23,000
Again
"""


def ffmpeg(*arguments):
    cache.ffmpeg(*arguments)
    return arguments[-1]


def words(path, split_s):
    """Read without decoding, which must give the same tracks whole as in two chunks."""
    info = probe(str(path))
    spans = ((0.0, inf), (0.0, split_s), (split_s, inf))
    whole, *chunks = (extract(info, [], [], SOFTWARE, span, text=True).tracks for span in spans)
    for name in TEXT_TRACKS:
        joined = Track.join([chunk[name] for chunk in chunks])
        assert np.array_equal(joined.times_s, whole[name].times_s)
        assert np.array_equal(joined.values, whole[name].values)
    return [
        (round(e.start_s, 1), e.details["text"]) for e in embedded_words(whole, info.duration_s)
    ]


@pytest.fixture
def sample(data):
    return data / "awkward" / "public" / "mux.js_multi-channel-608-captions.ts"


def captioned(path, codec, sent):
    """Write pictures with B-frames, each with the next pair of bytes as ATSC A/53 user data."""
    with av.open(str(path), "w") as output:
        options = {"bf": "2", "g": "15"}
        if codec == "libx265":
            options["x265-params"] = "log-level=none"
        stream = output.add_stream(codec, 30, options, width=64, height=64)
        frames = [av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8)) for _ in range(180)]
        for packet in (packet for frame in (*frames, None) for packet in stream.encode(frame)):
            pair = sent[2 * packet.pts :][:2] or b"\x80\x80"
            data = b"GA94\x03\x42\xff\xfc" + pair + b"\xfa\0\0\xff"
            header, first_slice = USER_DATA[codec]
            if codec != "mpeg2video":
                data = bytes([4, len(data) + 3]) + b"\xb5\0\x31" + data + b"\x80"
            content = bytes(packet)
            at = re.search(b"\0\0\1" + first_slice, content).start()
            marked = av.Packet(content[:at] + b"\0\0\1" + header + data + content[at:])
            for name in ("stream", "time_base", "pts", "dts", "is_keyframe"):
                setattr(marked, name, getattr(packet, name))
            output.mux(marked)
    return path


@pytest.mark.parametrize(
    ("name", "codec"), [("a.ts", "mpeg2video"), ("a.mkv", "libx264"), ("a.mp4", "libx265")]
)
def test_captions_are_read_in_the_order_of_showing(tmp_path, name, codec):
    lines = [f"LINE NUMBER {number} OF THE MATCH" for number in range(8)]
    found = words(captioned(tmp_path / name, codec, b"".join(map(roll_up, lines))), 3.0)
    assert found == [(round((6 + 19 * at) / 30, 1), line) for at, line in enumerate(lines)]


def test_real_captions_are_read_once(sample):
    found = words(sample, 3.0)
    assert [text for _, text in found][1:] == SAMPLE_LINES


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mkv", "srt"), ("a.mkv", "ass"), ("a.mp4", "mov_text")]
)
def test_a_subtitle_track_is_read(tmp_path, name, codec):
    (tmp_path / "in.srt").write_text(SRT, encoding="utf-8")
    path = ffmpeg(*PICTURE, "-i", tmp_path / "in.srt", "-g", 10, "-c:s", codec, tmp_path / name)
    assert words(path, 20.0) == [(2, "José scores"), (21, "Again")]


def test_a_caption_track_is_read(tmp_path):
    lines = (
        f"00:00:{at}:00\t{pop_on('AT', at).hex(' ', 2)}\n\n" for at in ("00", "12", "22", "26")
    )
    (tmp_path / "in.scc").write_text("Scenarist_SCC V1.0\n\n" + "".join(lines))
    path = ffmpeg(*PICTURE, "-i", tmp_path / "in.scc", "-g", 10, "-c:s", "copy", tmp_path / "a.mov")
    assert [(int(at), text) for at, text in words(path, 20.0)][:3] == [
        (0, "AT 00"), (12, "AT 12"), (22, "AT 22"),
    ]  # fmt: skip


def test_a_run_stores_captions_and_the_next_takes_up_a_side_file(sample, tmp_path):
    source, archive = shutil.copy(sample, tmp_path / "game.ts"), tmp_path / "archive"
    highlights.run(source, archive, sport="generic")
    (tmp_path / "game.srt").write_text(SRT, encoding="utf-8")
    assert not highlights.run(source, archive).worked_on
    said = [one.details for one in highlights.events(archive, "game") if one.kind == "words"]
    assert [one["text"] for one in said if one["origin"] == "captions"][1:] == SAMPLE_LINES
    assert [one["text"] for one in said if one["origin"] == "subtitles"] == ["José scores"]
