"""One six-second programme in any wrapping: cuts at 2 s and 4 s, and noise loud from 3 to 3.5 s."""

from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import torch

from gpu_pipeline.analysis.extract import extract
from gpu_pipeline.analysis.game import analyse_game
from gpu_pipeline.core.games import Game, Settings
from gpu_pipeline.decoding.batches import FrameBatch
from gpu_pipeline.media.packets import DecodeOptions
from gpu_pipeline.media.probe import probe

NTSC = Fraction(30000, 1001)
H264 = {"preset": "veryfast", "g": "25", "sc_threshold": "0"}
LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1(wide)"}  # decord cannot open AAC as plain 7.1
SHOT_COLOURS = ((150, 150, 60), (40, 130, 60), (130, 30, 50))


def picture(time_s, size=(320, 180)):
    """A patchwork that pans, in a colour and pattern of its own for each shot."""
    shot = min(2, int(time_s / 2 + 1e-6))
    patches = np.random.default_rng(shot).uniform(0.4, 1.6, (6, 24))
    # A camera does not move in whole pixels, so each pixel is the mean of four places.
    x = ((np.arange(4 * size[0]) + 0.5) / size[0] * 2.5 + time_s).astype(int)
    columns = patches[:, x].reshape(6, -1, 4).mean(2)
    y = ((np.arange(size[1]) + 0.5) / size[1] * 6).astype(int)
    return (columns[..., None] * SHOT_COLOURS[shot]).astype(np.uint8)[y]


def noise(start_s=0.0, end_s=6.0):
    times_s = np.arange(6 * 48_000) / 48_000
    level = np.where((times_s >= 3) & (times_s < 3.5), 0.2, 0.006)
    samples = (np.random.default_rng(0).normal(size=len(times_s)) * level).astype(np.float32)
    return samples[round(start_s * 48_000) : round(end_s * 48_000)]


def encode(
    path, *, rate=25, size=(320, 180), codec="libx264", pixel_format="yuv420p", options=H264,
    span_s=(0, 6), shift_s=0, keep=lambda time_s: True, draw=picture, tracks=((1, 1),),
    audio_codec="aac", sound_span_s=None, timecode=None, rotation_deg=0, matrix="ITU709",
    full_range=False, container_options=None,
):  # fmt: skip
    """`tracks` holds each audio track's channel gains. `shift_s` is added to every timestamp."""
    with av.open(str(path), "w", container_options=container_options or {}) as output:
        if timecode:
            output.metadata["timecode"] = timecode
        options = dict(options)
        if codec == "libx264":  # on AVX-512, small pictures are otherwise coded anew each time
            given = filter(None, [options.get("x264-params")])
            options["x264-params"] = ":".join([*given, "cpu-independent=1"])
        video = output.add_stream(codec, rate=rate, options=options)
        video.codec_context.height, video.codec_context.width = draw(0, size).shape[:2]
        video.codec_context.pix_fmt = pixel_format
        video.codec_context.thread_count = 1
        video.codec_context.colorspace = {"ITU709": 1, "ITU601": 6}[matrix]
        video.codec_context.color_range = 2 if full_range else 1
        if rotation_deg:
            video.set_display_rotation(rotation_deg)
        layouts = [LAYOUTS[len(gains)] for gains in tracks]
        audio = [output.add_stream(audio_codec, rate=48_000, layout=name) for name in layouts]
        packets = []
        for index in range(round(span_s[0] * rate), round(span_s[1] * rate)):
            if keep(index / rate):
                time_s = index / round(rate)  # keeps the cuts on whole frames at NTSC rates
                frame = av.VideoFrame.from_ndarray(draw(time_s, size), "rgb24").reformat(
                    format=pixel_format,
                    dst_colorspace=matrix,
                    dst_color_range="JPEG" if full_range else "MPEG",
                    threads=1,
                )
                frame.pts, frame.time_base = index + round(shift_s * rate), 1 / Fraction(rate)
                packets += video.encode(frame)
        packets += video.encode(None)
        start_s, end_s = sound_span_s or span_s
        for stream, gains in zip(audio, tracks, strict=True):
            channels = np.outer(noise(start_s, end_s), gains).astype(np.float32).reshape(1, -1)
            for first in range(0, channels.shape[1], 1920 * len(gains)):
                part = channels[:, first : first + 1920 * len(gains)]
                frame = av.AudioFrame.from_ndarray(part, "flt", stream.codec_context.layout.name)
                frame.sample_rate, frame.time_base = 48_000, Fraction(1, 48_000)
                frame.pts = round((start_s + shift_s) * 48_000) + first // len(gains)
                packets += stream.encode(frame)
            packets += stream.encode(None)
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def joined(path, *parts, announced=True):
    """Recordings joined end to end, as `cat` joins transport streams."""
    flags = {"mpegts_flags": "+initial_discontinuity"} if announced and path.suffix == ".ts" else {}
    pieces = [encode(path, container_options=flags, **part).read_bytes() for part in parts]
    path.write_bytes(b"".join(pieces))
    return path


def analyse(path, audio_tracks=None, threads=1, programme=None, **settings):
    game = Game(name="game", source=str(path), audio_tracks=audio_tracks, programme=programme)
    return analyse_game(game, Settings(**{"device": "cpu", **settings}), threads=threads)


class Collector(list):
    """An extractor that keeps what it is fed."""

    add = list.append

    def finish(self):
        return {}


def read(path, **options):
    """The extraction of a file, with the pictures and the sound that were decoded."""
    batches, chunks = Collector(), Collector()
    extraction = extract(probe(str(path)), [batches], [chunks], DecodeOptions(**options))
    whole = FrameBatch.join(batches)
    whole = replace(whole, luma=whole.luma.cpu(), chroma=whole.chroma.cpu())
    sound = [chunk.samples.cpu() for chunk in chunks]
    return extraction, whole, torch.cat(sound).numpy() if sound else None


def times_of(result, kind):
    return [event.start_s for event in result.events if event.kind == kind]


def loud_span_s(result):
    energy = result.tracks["energy"]
    loud_s = energy.times_s[energy.values > energy.values.max() / 30]
    return [loud_s[0], loud_s[-1] + energy.times_s[1] - energy.times_s[0]]
