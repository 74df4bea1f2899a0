"""A play as a thumbnail, and as a small fragmented MP4 that is sent while it is being made.

Decoding a whole HD clip takes seconds, but runs faster than it plays: so the browser can start
after the first fragment, and the work stops as soon as the editor moves on.
"""

from collections.abc import Generator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from gpu_pipeline.core.errors import MediaError
from gpu_pipeline.core.segments import RankedPlay
from gpu_pipeline.core.timecode import format_hms
from gpu_pipeline.delivery.clips import Clip, clips_of
from gpu_pipeline.delivery.options import SelectionOptions
from gpu_pipeline.delivery.render import pictures
from gpu_pipeline.delivery.render.encoder import ClipEncoder
from gpu_pipeline.delivery.render.mixdown import SAMPLE_RATE_HZ, Mixdown
from gpu_pipeline.delivery.render.reels import Source, pictures_of
from gpu_pipeline.delivery.resolver import SourceResolver
from gpu_pipeline.media.mixing import Samples
from gpu_pipeline.media.seek import SpanReader

HEIGHT = 432
THUMBNAIL_HEIGHT = 180
BLACK, WHITE = 16, 235
AAC_DELAY_SAMPLES = 1024
H264 = {"preset": "ultrafast", "tune": "zerolatency", "crf": "24", "g": "15"}
AAC = {"b": "128k", "aac_coder": "fast"}
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+default_base_moof", "flush_packets": "1"}


def stream_preview(archive: Path, play: RankedPlay) -> Generator[bytes, None, None]:
    """Encode a play as H.264 baseline and AAC, with silence if the source has no sound.

    Frame n is the clip's frame n and shows at n / rate, so that the page can trim by it.
    """
    source, clip = _located(archive, play)
    canvas = pictures.choose_canvas(
        [clip],
        [source.info],
        height=min(HEIGHT, pictures.display_size(source.info)[1]),
        rate=clip.rate,
    )
    conformer, pipe = pictures.FrameConformer(source.info, canvas), _Pipe()
    with (
        SpanReader(source.info, source.keyframes) as reader,
        av.open(pipe, "w", format="mp4", options=FRAGMENTED) as container,
    ):
        encoder, sound = ClipEncoder(container, canvas, H264), _sound_of(reader, clip)
        sent = AAC_DELAY_SAMPLES  # sound from 0 would start before it, and delay every picture
        audio = container.add_stream("aac", SAMPLE_RATE_HZ, dict(AAC), layout="stereo")

        def fit(picture: av.VideoFrame) -> av.VideoFrame:
            return _captioned(conformer.fit(picture), reader.damaged_from_s)

        for _ in encoder.encode(clip, pictures_of(reader, clip), source.info, fit):
            # Each picture goes in with the sound that plays under it.
            if (samples := sound[:, sent : round(encoder.position_s * SAMPLE_RATE_HZ)]).size:
                frame = av.AudioFrame.from_ndarray(samples.copy(), format="fltp", layout="stereo")
                frame.sample_rate, frame.time_base = SAMPLE_RATE_HZ, Fraction(1, SAMPLE_RATE_HZ)
                frame.pts, sent = sent, sent + frame.samples
                container.mux(audio.encode(frame))
            yield from pipe.drain()
        encoder.finish()
        container.mux(audio.encode(None))
    yield from pipe.drain()


def thumbnail_jpeg(archive: Path, play: RankedPlay) -> bytes:
    """Make a JPEG from near the middle of a play: from a keyframe, if it has one, for speed."""
    source, clip = _located(archive, play)
    middle_s = float((clip.first_frame + clip.frame_count // 2) / clip.rate)
    if source.keyframes is not None:
        keyframes_s = source.keyframes.between(clip.start_s, clip.end_s).times_s.tolist()
        middle_s = min(keyframes_s, key=lambda time_s: abs(time_s - middle_s), default=middle_s)
    with SpanReader(source.info, source.keyframes) as reader:
        picture = next(pictures_of(reader, replace(clip, start_s=middle_s)), None)
    if picture is None:
        raise MediaError(f"No picture of {clip.play.game} can be read at {format_hms(middle_s)}.")
    canvas = pictures.choose_canvas([clip], [source.info], height=THUMBNAIL_HEIGHT)
    (whole,) = pictures.deinterlaced([picture], source.info, source.info.rate)
    small = pictures.FrameConformer(source.info, canvas).fit(whole)
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.width, encoder.height, encoder.pix_fmt = small.width, small.height, "yuvj420p"
    encoder.time_base, encoder.qmin, encoder.qmax = 1 / clip.rate, 4, 4
    jpeg = small.reformat(format="yuvj420p", dst_colorspace="ITU601", dst_color_range="JPEG")
    return b"".join(map(bytes, [*encoder.encode(jpeg), *encoder.encode(None)]))


def _located(archive: Path, play: RankedPlay) -> tuple[Source, Clip]:
    resolver = SourceResolver(archive, SelectionOptions())
    (clip,) = clips_of(play, resolver.record(play.game))
    return resolver.source(play.game), clip


def _captioned(picture: av.VideoFrame, damaged_s: float | None) -> av.VideoFrame:
    """Write a warning of any damage on a copy: once a preview plays, only its pictures can warn."""
    if damaged_s is None:
        return picture
    text = f"The source is damaged at {format_hms(damaged_s)}"
    lines = max(4, picture.height // 12)
    band = Image.new("L", (picture.width, lines), BLACK)
    ImageDraw.Draw(band).text((lines / 4, 0), text, WHITE, font_size=0.75 * lines)
    planes = picture.to_ndarray().copy()
    planes[:lines] = np.asarray(band)
    return av.VideoFrame.from_ndarray(planes, "yuv420p")


def _sound_of(reader: SpanReader, clip: Clip) -> Samples:
    mixdown = Mixdown(float(clip.first_frame / clip.rate), round(clip.duration_s * SAMPLE_RATE_HZ))
    for time_s, frame, track in reader.sound(clip.start_s, clip.end_s):
        assert isinstance(frame, av.AudioFrame)
        mixdown.add(time_s, frame, track)
    return mixdown.finish()


class _Pipe:
    """Collects what the muxer writes. It cannot seek, so the muxer never goes back."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, content: bytes) -> int:
        self._written.append(content)
        return len(content)

    def drain(self) -> list[bytes]:
        written, self._written = self._written, []
        return written
