"""Reading chosen spans of a source, exactly, on the archive's clock."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from typing import NamedTuple

import av
import numpy as np

from gpu_pipeline.core.tracks import Track
from gpu_pipeline.media.containers import Opener, open_container
from gpu_pipeline.media.demuxer import SLACK_S, Demuxer
from gpu_pipeline.media.packets import (
    SOFTWARE,
    DecodeOptions,
    Picture,
    PictureDecoder,
    decode_sound,
)
from gpu_pipeline.media.probe import MediaInfo
from gpu_pipeline.media.survey.recovery import recovery_frames
from gpu_pipeline.media.timestamps import TimedPacket


class Decoded(NamedTuple):
    time_s: float
    frame: av.VideoFrame | av.AudioFrame
    track: int  # 0 for a picture


class SpanReader(ExitStack):
    """Decodes spans of a source until it is closed. See Demuxer for `keyframes`."""

    def __init__(
        self,
        info: MediaInfo,
        keyframes: Track | None = None,
        *,
        decoding: DecodeOptions = SOFTWARE,
        decoder_options: dict[str, str] | None = None,
        opener: Opener = open_container,
    ) -> None:
        super().__init__()
        self._info, self._decoding, self._decoder_options = info, decoding, decoder_options
        self._demuxer = self.enter_context(Demuxer(info, keyframes, opener))
        self._stream: av.VideoStream | None = None
        self._complaints_s: list[float] = []
        self._relied_on = (np.inf, -np.inf)
        self._keyframe_s: float | None = None  # the first that the latest span is decoded from

    @property
    def damaged_from_s(self) -> float | None:
        """The first damage so far in the latest span, or in a picture that it is predicted from.

        Only the CPU's decoder looks inside pictures.
        """
        first_s, last_s = self._relied_on
        relevant_s = (t for t in self._complaints_s if first_s - SLACK_S <= t <= last_s + SLACK_S)
        return min(relevant_s, default=None)

    def frames(self, start_s: float, end_s: float, sound: bool = True) -> Iterator[Decoded]:
        """Decode the span's pictures in order and as coded, and the audio frames that touch it."""
        last_s = None
        for item in self._read(start_s, end_s, sound, interval_s=0.0):
            if isinstance(item, Picture):
                # A decoder with threads complains late, but the lost picture shows at once.
                if item.skipped and last_s is not None:
                    self._damaged(last_s)
                last_s = item.time_s
            yield Decoded(item.time_s, item.frame, 0) if isinstance(item, Picture) else item

    def sound(self, start_s: float, end_s: float) -> Iterator[Decoded]:
        """Decode the audio frames that touch the span, and no picture."""
        items = self._read(start_s, end_s, True, interval_s=None)
        return (item for item in items if isinstance(item, Decoded))

    def pictures(self, start_s: float, end_s: float, interval_s: float = 0.0) -> Iterator[Picture]:
        """Decode the span's pictures, or about one each `interval_s`, which is cheaper.

        Intervals are counted from a keyframe. Those of an even number of frames then tend to begin
        with reference frames, which are decoded in any case.
        """
        last_slot, skipped = -np.inf, 0
        for item in self._read(start_s, end_s, False, interval_s):
            assert isinstance(item, Picture)
            slot = self._into_s(item.time_s) // interval_s if interval_s else item.time_s
            if slot > last_slot:
                yield item._replace(skipped=item.skipped + skipped)
                last_slot, skipped = slot, 0
            else:
                skipped += 1 + item.skipped

    def keyframe(self, time_s: float) -> av.VideoFrame | None:
        """Decode the keyframe at this time, and no other picture."""
        packets = self._demuxer.packets(time_s - SLACK_S, time_s + SLACK_S)
        decoder = self._fresh_decoder()
        key = next(
            (t for t in packets if t.packet.is_keyframe and t.time_s > time_s - SLACK_S), None
        )
        if key is None:
            return None
        if recovery_frames(key.packet):  # it leans on the pictures before it after all
            return next((one.frame for one in self.pictures(key.time_s, key.time_s + 0.1)), None)
        # The second field may be in a packet of its own.
        fields = [key, *islice(packets, self._info.scan != "progressive")]
        return decoder.still([timed.packet for timed in fields], time_s)

    def _read(
        self, start_s: float, end_s: float, sound: bool, interval_s: float | None
    ) -> Iterator[Picture | Decoded]:
        """Decode a span. An interval of None asks for no pictures, and one of 0 for all."""
        start_s, end_s = start_s - SLACK_S, end_s - SLACK_S
        packets = self._demuxer.packets(
            start_s, end_s, (start_s, end_s + SLACK_S) if sound else None
        )
        decoder = self._fresh_decoder()
        self._complaints_s, self._relied_on = [], (np.inf, -np.inf)
        self._keyframe_s, newest_s = None, -np.inf
        for timed in packets:
            if timed.track:
                for time_s, frame in decode_sound(timed):
                    if time_s + frame.samples / frame.sample_rate > start_s + SLACK_S:
                        yield Decoded(time_s, frame, timed.track.number)
            elif interval_s is not None:
                if self._keyframe_s is None and timed.packet.is_keyframe:
                    self._keyframe_s = timed.time_s
                wanted = start_s <= timed.time_s < end_s and self._opens_slot(timed, interval_s)
                newest_s = max(newest_s, timed.time_s)
                if wanted and self._keyframe_s is not None:
                    self._relied_on = (self._keyframe_s, newest_s)
                for picture in decoder.decode(timed, only_references=not wanted):
                    if start_s <= picture.time_s < end_s:
                        yield picture
        yield from (picture for picture in decoder.drain() if start_s <= picture.time_s < end_s)

    def _damaged(self, time_s: float) -> None:
        self._complaints_s.append(time_s)

    def _opens_slot(self, timed: TimedPacket, interval_s: float) -> bool:
        """Whether this is the first frame of its interval."""
        return not interval_s or self._into_s(timed.time_s) % interval_s < timed.duration_s

    def _into_s(self, time_s: float) -> float:
        return time_s + SLACK_S - (self._keyframe_s or 0.0)

    def _fresh_decoder(self) -> PictureDecoder:
        if self._stream is not self._demuxer.video:
            self._stream = self._demuxer.video
            self._decoder = PictureDecoder(
                self._info,
                self._stream,
                self._decoding,
                options=self._decoder_options,
                on_damage=self._damaged,
            )
        self._decoder.restart()
        return self._decoder
