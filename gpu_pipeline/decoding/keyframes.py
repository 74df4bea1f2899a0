"""A glance at a keyframe ahead of its turn, to tell whether the GOP before it changed shot."""

from collections.abc import Sequence
from typing import cast

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from gpu_pipeline.core.track_layouts import SIGNATURE_CHROMA, SIGNATURE_LUMA
from gpu_pipeline.media.probe import MAX_PIXELS

SAMPLED_SIZE = (64, 48)
OPTIONS = {"max_pixels": str(2 * MAX_PIXELS), "skip_loop_filter": "all"}


class KeyframeSignatures:
    """Decodes keyframes on the CPU, with a decoder of its own so that the main one can go on."""

    def __init__(self) -> None:
        self._stream: av.stream.Stream | None = None
        self._reformatter = VideoReformatter()

    def of(self, packets: Sequence[av.Packet]) -> NDArray[np.float64] | None:
        """The mean levels of a signature's cells [72], or None if the picture is damaged."""
        if packets[0].stream is not self._stream:
            self._stream = packets[0].stream
            self._context = _decoder_like(cast(av.VideoStream, self._stream).codec_context)
        try:
            frames = [frame for one in (*packets, None) for frame in self._context.decode(one)]
        except av.FFmpegError:
            frames = []
        self._context.flush_buffers()
        if not frames or frames[0].is_corrupt:
            return None
        small = self._reformatter.reformat(
            frames[0], *SAMPLED_SIZE, "yuv444p", interpolation="POINT", threads=1
        )
        grids = (SIGNATURE_LUMA, SIGNATURE_CHROMA, SIGNATURE_CHROMA)
        cells = [
            plane.reshape(rows, len(plane) // rows, columns, -1).mean((1, 3)).ravel()
            for plane, (rows, columns) in zip(small.to_ndarray(), grids, strict=True)
        ]
        return np.concatenate(cells)


def _decoder_like(main: av.VideoCodecContext) -> av.VideoCodecContext:
    context = cast(av.VideoCodecContext, av.CodecContext.create(main.name, "r"))
    context.extradata, context.width, context.height = main.extradata, main.width, main.height
    context.thread_count, context.options = 1, dict(OPTIONS)
    return context
