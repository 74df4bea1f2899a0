"""Closer looks: chosen spans, or pictures scattered over the file, at a chosen size."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, zip_longest

import av
import numpy as np
import torch

from gpu_pipeline.core.tracks import Track
from gpu_pipeline.decoding.batches import FrameBatch, Size
from gpu_pipeline.decoding.nvdec import opener
from gpu_pipeline.decoding.prefetch import prefetch
from gpu_pipeline.decoding.resize import Batcher, Framing
from gpu_pipeline.media.demuxer import Demuxer
from gpu_pipeline.media.packets import (
    SOFTWARE,
    DecodeOptions,
    Picture,
    PictureDecoder,
    fast_decode_options,
)
from gpu_pipeline.media.probe import WHOLE_PICTURE, MediaInfo, Window
from gpu_pipeline.media.seek import SpanReader

BATCH_PIXELS = 32 * 640 * 360
MOST_THREADS = 4
# A shorter file may have too few keyframes to stand for it, and is cheap to decode.
SHORT_FILE_S = 15.0
SHORT_FILE_BYTES = 20_000_000


class FrameSampler(ExitStack):
    """Decodes chosen pictures. `on_progress` is called for each, as a sign of life."""

    def __init__(
        self,
        info: MediaInfo,
        keyframes: Track | None = None,
        options: DecodeOptions = SOFTWARE,
        on_progress: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__()
        self.info, self.window = info, options.window
        self._keyframes = keyframes
        self.options = options
        self._on_progress = on_progress
        self._readers: dict[Size, SpanReader] = {}
        self._single_batchers: dict[Size, Batcher] = {}

    def pictures(
        self,
        start_s: float,
        end_s: float,
        size: Size,
        interval_s: float = 0.0,
        *,
        any_colours: bool = False,
    ) -> Iterator[FrameBatch]:
        """Decode every picture of the span, or about one each `interval_s`.

        `any_colours` saves converting to BT.709, for pictures compared only with each other.
        """
        pictures = self._reader(size).pictures(start_s, end_s, interval_s)
        return self._batches(pictures, size, any_colours)

    def one_by_one(
        self, start_s: float, end_s: float, size: Size, interval_s: float
    ) -> Iterator[FrameBatch]:
        """As `pictures`, but decode no further than the picture that is asked for."""
        for time_s, frame, *_ in self._reader(size).pictures(start_s, end_s, interval_s):
            yield self._alone(time_s, frame, size)

    def keyframe(self, time_s: float, size: Size) -> FrameBatch | None:
        """Decode the keyframe at a time of the track "keyframes", unless it is damaged."""
        frame = self._reader(size).keyframe(time_s)
        return None if frame is None else self._alone(time_s, frame, size)

    def samples(self, count: int, size: Size) -> FrameBatch:
        """Decode up to `count` pictures spread over the file. Their times are only rough."""
        info = self.info
        if 0 < info.duration_s < SHORT_FILE_S and not (
            info.is_capture and info.size_bytes > SHORT_FILE_BYTES
        ):
            batches = self.pictures(0, SHORT_FILE_S, size, max(0.5, info.duration_s / count))
        else:
            batches = self._batches(self._scattered_keyframes(count), size)
        width, height = size
        nothing = torch.empty(0, dtype=torch.uint8, device=self.options.device)
        luma, chroma = nothing.view(0, height, width), nothing.view(0, 2, height // 2, width // 2)
        empty = FrameBatch(np.empty(0), np.empty(0, bool), luma, chroma, self.options.window)
        found = FrameBatch.join([empty, *batches])
        found = found[np.arange(count)] if len(found) > count else found
        return replace(found, adjacent=np.zeros(len(found), bool))

    def _reader(self, size: Size) -> SpanReader:
        if size not in self._readers:
            options = fast_decode_options(self.info, self.options, size[0])
            reader = SpanReader(
                self.info,
                self._keyframes,
                decoding=self.options,
                decoder_options=options,
                opener=opener(self.options),
            )
            self._readers[size] = self.enter_context(reader)
        return self._readers[size]

    def _alone(self, time_s: float, frame: av.VideoFrame, size: Size) -> FrameBatch:
        if size not in self._single_batchers:
            self._single_batchers[size] = self._batcher(size, 1)
        self._on_progress()
        return self._single_batchers[size].add(time_s, frame, False)[0]

    def _batcher(self, size: Size, frames: int, any_colours: bool = False) -> Batcher:
        framing = Framing(size, self.window, self.info.rotation_deg)
        device, height = self.options.device, self.info.height
        return Batcher(framing, device, frames, height, averaged=True, any_colours=any_colours)

    def _scattered_keyframes(self, count: int) -> Iterator[Picture]:
        """Threads take turns at them, since nothing else of a game can start before these."""
        # Evenly spaced pictures could fall in step with a programme's own rhythm.
        shares = (np.arange(count) + np.random.default_rng(0).random(count)) / count
        threads = 1 if self.options.nvdec else min(self.options.threads or 1, MOST_THREADS)
        own, *others = (self._keyframes_near(shares[n::threads]) for n in range(threads))
        turns, seen = [own, *(prefetch(other, 2) for other in others)], set()
        for key, picture in filter(None, chain.from_iterable(zip_longest(*turns))):
            if picture and key not in seen:
                seen.add(key)
                yield picture

    def _keyframes_near(
        self, shares: Iterable[float]
    ) -> Generator[tuple[object, Picture | None], None, None]:
        """For each share of the file, a keyframe's place, and its picture unless it repeats."""
        info, key = self.info, None
        with Demuxer(info, opener=opener(self.options)) as demuxer:
            decoder = PictureDecoder(info, demuxer.video, replace(self.options, threads=1))
            for share in shares:
                time_s, packets = float(share * info.duration_s), demuxer.keyframe_near(share)
                last, key = key, (packets[0].pts, packets[0].pos) if packets else None
                frame = decoder.still(packets, time_s) if key not in (None, last) else None
                yield key, Picture(time_s, frame, 1) if frame else None

    def _batches(
        self, pictures: Iterable[Picture], size: Size, any_colours: bool = False
    ) -> Iterator[FrameBatch]:
        frames = int(np.clip(BATCH_PIXELS // (size[0] * size[1]), 4, 128))
        batcher = self._batcher(size, frames, any_colours)
        is_first = True
        for time_s, frame, skipped, _ in pictures:
            yield from batcher.add(time_s, frame, not skipped and not is_first)
            is_first = False
            self._on_progress()
        yield from batcher.flush()


def find_window(samples: FrameBatch) -> Window:
    """Find the picture inside any black bars that most samples have on two opposite sides."""
    lit = (samples.luma[:: 1 + len(samples) // 16] > 24).float().cpu()
    lit = lit[lit.mean((1, 2)) > 0.3]
    if not len(lit):
        return WHOLE_PICTURE
    bars = []
    for profile in (lit.mean(1), lit.mean(2)):
        is_picture = (profile > 0.02).float()
        first = is_picture.argmax(1).median().item() / profile.shape[1]
        last = is_picture.flip(1).argmax(1).median().item() / profile.shape[1]
        is_barred = min(first, last) > 0.02 and abs(first - last) < 0.02
        bars.append((first, 1 - last) if is_barred else (0.0, 1.0))
    (left, right), (top, bottom) = bars
    return (left, top, right, bottom)
