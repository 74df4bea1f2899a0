"""The same programme must read the same however it is wrapped."""

import json
import shutil
import subprocess
from fractions import Fraction
from importlib.util import find_spec

import numpy as np
import pytest

from benchmarks.synthetic.formats import FORMATS, MPEG2
from benchmarks.synthetic.programmes import (
    NTSC,
    analyse,
    encode,
    joined,
    loud_span_s,
    picture,
    read,
    times_of,
)
from gpu_pipeline.decoding.resize import Batcher
from gpu_pipeline.decoding.sampler import FrameSampler
from gpu_pipeline.media.probe import probe
from gpu_pipeline.media.seek import SpanReader
from gpu_pipeline.scoreboard.makers import why_no_score
from tests.pretend_gpu import pretend_nvdec

NOT_FOR_NVDEC = ("prores.mov", "xdcam.mxf", "odd_size.mkv", "packed_rgb.mov")

needs_decord = pytest.mark.skipif(not find_spec("decord"), reason="decord is not installed")


@pytest.fixture(scope="module")
def wrapped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrappings")

    def make(name):
        path, recipe = folder / name, FORMATS[name]
        if not path.exists():
            joined(path, *recipe) if isinstance(recipe, list) else encode(path, **recipe)
        return path

    return make


def assert_programme(result, name):
    recipe = FORMATS[name] if isinstance(FORMATS[name], dict) else {}
    stretch = 1.001 if recipe.get("rate") == NTSC else 1
    assert (result.record.status, result.record.reason) == ("done", why_no_score())
    assert result.record.duration_s == pytest.approx(6 * stretch, abs=0.005)
    assert result.record.start_timecode == recipe.get("timecode")
    assert times_of(result, "cut") == pytest.approx([2 * stretch, 4 * stretch], abs=0.002)
    # AVI cannot say how long B-frames delay the picture.
    assert loud_span_s(result) == pytest.approx([3, 3.5], abs=0.1 if "avi" in name else 0.05)
    assert not times_of(result, "replay")


@pytest.mark.parametrize("every_frame", [False, True])
@pytest.mark.parametrize("name", FORMATS)
def test_pyav_reads_every_wrapping(wrapped, name, every_frame, device):
    result = analyse(wrapped(name), every_frame=every_frame, device=device)
    assert_programme(result, name)
    on_gpu = "upload" if name in NOT_FOR_NVDEC else "nvdec"
    assert result.record.route == ("cpu" if device == "cpu" else on_gpu), result.record.route_reason


@pytest.mark.parametrize(
    "name", ["hevc_10bit.mp4", "rotated.mp4", "pillarboxed.mp4", "format_changes.ts"]
)
def test_every_look_takes_frames_laid_out_as_nvdecs(wrapped, name, monkeypatch):
    pretend_nvdec(monkeypatch)
    monkeypatch.setattr(Batcher, "_converted", None)  # no look may get a frame from the CPU
    result = analyse(wrapped(name))
    assert_programme(result, name)
    assert result.record.route == "nvdec"


@needs_decord
@pytest.mark.parametrize("name", FORMATS)
def test_decord_is_right_or_refuses(wrapped, name, device):
    result = analyse(wrapped(name), decoder="decord", device=device)
    if result.record.status == "failed" and not name.endswith((".mp4", ".mxf")):
        assert "use --decoder pyav" in result.record.reason
    else:
        assert_programme(result, name)
        assert result.record.decoder == "decord"


@pytest.mark.parametrize("decoder", ["pyav", pytest.param("decord", marks=needs_decord)])
@pytest.mark.parametrize(
    "name",
    ["hevc_10bit.mp4", "prores.mov", "xdcam.mxf", "full_range.mp4", "bt601.mp4", "rotated.mp4"],
)
def test_pictures_have_the_colours_that_were_drawn(wrapped, name, decoder, device):
    from gpu_pipeline.kernels.video.colour import to_rgb

    _, batch, _ = read(wrapped(name), every_frame=True, decoder=decoder, device=device)
    rgb = to_rgb(batch.luma[:, ::2, ::2], batch.chroma).permute(0, 2, 3, 1).numpy() * 255
    for index in (10, 60, 110):
        errors = np.abs(rgb[index] - picture(index / 25, (128, 72)))
        assert np.median(errors, axis=(0, 1)).max() < 3.5


@pytest.mark.parametrize("name", FORMATS)
def test_spans_hold_exactly_the_frames_of_the_whole_read(wrapped, name):
    reader, batch, _ = read(wrapped(name), every_frame=True)
    with SpanReader(probe(str(wrapped(name))), reader.tracks["keyframes"]) as spans:
        for start_s, end_s in [(4.3, 5.1), (1.1, 2.5), (0, 0.7), (3.9, 4.1), (5.5, 9)]:
            decoded = list(spans.frames(start_s, end_s))
            times_s = [item.time_s for item in decoded if item.track == 0]
            wanted = (batch.times_s >= start_s - 0.001) & (batch.times_s < end_s - 0.001)
            assert times_s == pytest.approx(batch.times_s[wanted].tolist())
            heard_s = [item.time_s for item in decoded if item.track]
            assert [item.time_s for item in spans.sound(start_s, end_s)] == heard_s
            assert heard_s[0] <= max(start_s, 0.5) + 0.002 and heard_s[-1] > min(end_s, 6) - 0.15


def test_every_second_frame_is_counted_from_the_keyframe_even_an_odd_one(tmp_path):
    fixed_gops = {"x264-params": "keyint=25:scenecut=0:bframes=3:b-adapt=0"}
    encode(tmp_path / "a.mp4", options=fixed_gops, span_s=(0, 2))
    with SpanReader(probe(str(tmp_path / "a.mp4"))) as spans:
        times_s = [picture.time_s for picture in spans.pictures(1.16, 1.9, 0.08)]
    assert times_s == pytest.approx(np.arange(29, 48, 2) / 25)


def test_default_skips_frames_and_marks_only_true_neighbours(wrapped):
    reader, batch, _ = read(wrapped("double_rate.mp4"))
    with_references = read(wrapped("double_rate.mp4"), drop_reference_b_frames=False)[
        0
    ].frames_decoded
    assert reader.frames_decoded < 0.9 * with_references < 0.9**2 * reader.frames
    assert reader.frames == 360
    steps = np.round(np.diff(batch.times_s) * 60)
    assert (batch.adjacent[1:] == (steps == 1)).all() and steps.max() <= 8


def test_scattered_pictures_do_not_fall_in_step_with_a_repeating_programme(tmp_path):
    def draw(time_s, size):
        return picture(2 if time_s % 4 < 1 else 4, size)

    path = encode(
        tmp_path / "a.mp4", rate=5, span_s=(0, 128), draw=draw, options={"g": "5"}, tracks=()
    )
    with FrameSampler(probe(str(path))) as sampler:
        is_green = sampler.samples(32, (64, 36)).chroma[:, 1].float().mean((1, 2)) < 128
    assert 4 <= is_green.sum() <= 12


@pytest.mark.parametrize(
    ("stored", "nominal"), [("239/4", "60000/1001"), ("30", "30"), ("15", "15")]
)
def test_a_slightly_odd_rate_is_named_as_editors_name_it(tmp_path, stored, nominal):
    path = encode(tmp_path / "a.mp4", rate=Fraction(stored), span_s=(0, 1))
    assert probe(str(path)).rate == Fraction(nominal)


@pytest.mark.parametrize("every_frame", [False, True])
def test_a_cut_between_two_fields_is_one_hard_cut(tmp_path, every_frame):
    def woven(time_s, size):
        lines = picture(time_s, size)
        lines[::2] = picture(time_s + 0.04, size)[::2]  # PyAV codes the bottom field first
        return lines

    interlaced = {**MPEG2["options"], "flags": "+ildct+ilme", "b": "8M"}
    recipe = {"codec": "mpeg2video", "options": interlaced, "size": (1280, 720), "tracks": ()}
    path = encode(tmp_path / "a.mxf", draw=woven, span_s=(0, 3), **recipe)
    (cut,) = [e for e in analyse(path, every_frame=every_frame).events if e.kind == "cut"]
    assert cut.start_s == pytest.approx(2) and not cut.details.get("gradual")


def test_batch_size_changes_nothing(wrapped):
    _, large, _ = read(wrapped("clean.mp4"))
    _, small, _ = read(wrapped("clean.mp4"), batch_frames=7)
    assert large.luma.equal(small.luma) and (large.adjacent == small.adjacent).all()


def test_audio_tracks_are_chosen_or_overridden(wrapped):
    path = wrapped("xdcam.mxf")
    assert probe(str(path)).audio_tracks == (3, 4)
    assert not analyse(path, audio_tracks=(1, 2)).tracks["energy"].values.any()
    assert analyse(path, audio_tracks=(5,)).record.reason == "no audio track 5: the file has 4"


def test_channels_add_by_power_whatever_their_polarity(wrapped):
    powers = [np.mean(read(wrapped(name))[2] ** 2) for name in ("clean.mp4", "anti_phase.mp4")]
    assert powers[1] == pytest.approx(powers[0], rel=0.2)
    assert np.mean(read(wrapped("centre_of_eight.mp4"))[2] ** 2) == pytest.approx(
        powers[0] / 2, rel=0.2
    )


def test_files_made_by_another_ffmpeg(data, tmp_path):
    if not shutil.which("ffmpeg"):
        pytest.skip("the ffmpeg program is not installed")
    subprocess.run(["bash", data / "awkward" / "make.sh", tmp_path], check=True)
    answers = json.loads((data / "awkward" / "expected.json").read_text())
    for name, expected in answers["files"].items():
        slack = answers["tolerance"] | expected.get("tolerance", {})
        for every_frame in (False, True):
            result = analyse(tmp_path / name, every_frame=every_frame)
            record = result.record
            found = {
                "frames": record.frames,
                "duration_s": record.duration_s,
                "cuts_s": times_of(result, "cut"),
                "loud_s": loud_span_s(result) if result.tracks.get("energy") else None,
            }
            for key, value in found.items():
                assert value == pytest.approx(expected[key], abs=slack[key]), (name, key)
            assert record.status == expected["status"], name
            assert record.start_timecode == expected["start_timecode"], name
            assert not times_of(result, "replay"), name


def test_a_span_that_starts_between_two_coded_fields_loses_no_frame(data):
    info = probe(str(data / "broadcasts" / "speed_1080i.ts"))
    with SpanReader(info) as spans:
        times_s = [item.time_s for item in spans.frames(0.61, 1.01, sound=False)]
        assert times_s == pytest.approx(np.arange(16, 26) / 25)
        assert spans.damaged_from_s is None
