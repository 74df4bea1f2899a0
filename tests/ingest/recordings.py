"""Tiny recordings that all open alike, and copies of them in any container and length."""

import io
from functools import cache

import av
import numpy as np
from av.bitstream import BitStreamFilterContext

RATE, WHOLE_S, OPENING_S = 10, 12, 4
CONTAINERS = {"mp4": "mp4", "mkv": "matroska", "ts": "mpegts"}


@cache
def master(number, codec="libx264"):
    pictures = [
        np.random.default_rng([at, number * (at >= OPENING_S * RATE)]).bytes(48 * 32)
        for at in range(WHOLE_S * RATE)
    ]
    written = io.BytesIO()
    with av.open(written, "w", format="mp4") as output:
        stream = output.add_stream(codec, RATE, width=32, height=32, gop_size=RATE, thread_count=1)
        if codec == "libx264":
            stream.codec_context.options = {"x264-params": "scenecut=0:slices=2:b-adapt=0:qp=30"}
        for picture in pictures:
            planes = np.frombuffer(picture, np.uint8).reshape(48, 32)
            output.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        output.mux(stream.encode())
    return written.getvalue()


@cache
def copy(number, extension="mp4", length_s=WHOLE_S, codec="libx264"):
    written = io.BytesIO()
    with (
        av.open(io.BytesIO(master(number, codec))) as source,
        av.open(written, "w", format=CONTAINERS[extension]) as output,
    ):
        stream = output.add_stream_from_template(source.streams.video[0])
        packets = list(source.demux())[: length_s * RATE]
        if (extension, codec) == ("ts", "mpeg4"):  # whose keyframes must bring their own headers
            headers = BitStreamFilterContext("dump_extra", source.streams.video[0])
            packets = [each for packet in packets for each in headers.filter(packet)]
        for packet in packets:
            packet.stream = stream
            output.mux(packet)
    return written.getvalue()
