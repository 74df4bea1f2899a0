"""Packets to frames, one error at a time."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import av

from gpu_pipeline.core.errors import HardwareDecodeError
from gpu_pipeline.core.system import usable_cores
from gpu_pipeline.media.mixing import float_channels, packed_frame
from gpu_pipeline.media.probe import MAX_PIXELS, WHOLE_PICTURE, MediaInfo, Window
from gpu_pipeline.media.survey.audio_streams import AudioTrack
from gpu_pipeline.media.timestamps import TimedPacket

if TYPE_CHECKING:
    from gpu_pipeline.decoding.frame_selection import FrameSelector

MAX_THREADS = 8
# Threads that decode dependent frames mostly wait for each other, which costs CPU time. With few
# cores, the kernels can use the second one instead.
MIN_CORES_FOR_THREADS = 4
# A stream that NVDEC cannot take looks like endless damage, so a longer run is left to the CPU.
MAX_NVDEC_ERRORS_IN_A_ROW = 32


class Picture(NamedTuple):
    time_s: float
    frame: av.VideoFrame
    skipped: int  # frames left out just before this one
    unanswered: int = 0  # those of them that the decoder was given


@dataclass(frozen=True, kw_only=True)
class DecodeOptions:
    """How a source is decoded."""

    device: str = "cpu"  # where the pictures and sound are wanted
    decoder: Literal["pyav", "decord"] = "pyav"  # of the general pass's pictures
    nvdec: bool = False
    threads: int | None = None  # the CPU cores to use; None for all
    every_frame: bool = False
    drop_reference_b_frames: bool = True
    selector: "type[FrameSelector] | None" = None  # a subclass that chooses other frames
    batch_frames: int | None = None  # None for what suits the device
    window: Window = WHOLE_PICTURE  # the part of the picture that is kept


SOFTWARE = DecodeOptions()


def decoder_threads(info: MediaInfo, decoding: DecodeOptions) -> int:
    """How many threads are worth giving to the decoder."""
    if decoding.nvdec:
        return 1
    cores = decoding.threads or usable_cores()
    return min(cores, MAX_THREADS) if info.intra_only or cores >= MIN_CORES_FOR_THREADS else 1


def fast_decode_options(info: MediaInfo, decoding: DecodeOptions, width: int) -> dict[str, str]:
    """Decoder options whose errors vanish once the picture is shrunk to this width."""
    if decoding.nvdec:
        return {}
    if info.codec == "mpeg2video":
        # An interlaced picture needs enough lines to take one field, or a cut between the two
        # fields of a frame would look like a dissolve.
        least_lines = 0 if info.scan == "progressive" else width
        halvings = sum(
            info.width >> n >= 1.25 * width and info.height >> n >= least_lines for n in (1, 2, 3)
        )
        return {"lowres": str(halvings)}
    return {"skip_loop_filter": "all"} if info.width >= 3 * width else {}


class PictureDecoder:
    """Yields pictures in rising time, and reports the times at which decoding went wrong."""

    def __init__(
        self,
        info: MediaInfo,
        stream: av.VideoStream,
        decoding: DecodeOptions,
        *,
        options: dict[str, str] | None = None,
        on_damage: Callable[[float], None] = lambda time_s: None,
    ) -> None:
        self._info = info
        self._on_nvdec = decoding.nvdec
        self._errors_in_a_row = 0
        self._has_output = False
        self._threads = decoder_threads(info, decoding)
        self._options = {"max_pixels": str(2 * MAX_PIXELS), **(options or {})}
        self._use(stream)
        self._tick_s = float(info.time_base)
        self._on_damage = on_damage
        self._due: list[tuple[float, bool]] = []  # each frame's time, and whether it went in
        self._last_s = -1e-4  # what lies before the first picture is not shown
        self._started = False
        self._fed_s = -1.0

    @property
    def unanswered(self) -> int:
        """How many frames after the last picture went in and have not come out."""
        return sum(went_in for _, went_in in self._due)

    def decode(self, timed: TimedPacket, *, only_references: bool = False) -> list[Picture]:
        before = []
        if stream := self._other_codec(timed.packet):
            before = self.drain()
            self._use(stream)
        return before + self._decode(timed, only_references)

    def _use(self, stream: av.VideoStream) -> None:
        self._stream, self._context = stream, stream.codec_context
        if not self._context.is_open:
            self._context.thread_count, self._context.thread_type = self._threads, "AUTO"
            self._context.options = dict(self._options)
        self._context.flush_buffers()
        self._context.skip_frame, self._skipping = "DEFAULT", False

    def _other_codec(self, packet: av.Packet) -> av.VideoStream | None:
        """The packet's stream, if a new PMT has changed the codec or another file has begun."""
        if (stream := packet.stream) is self._stream or not isinstance(stream, av.VideoStream):
            return None
        self._stream = stream
        is_other = self._info.files or stream.codec_context.name != self._context.name
        return stream if is_other else None

    def _decode(self, timed: TimedPacket, only_references: bool) -> list[Picture]:
        self._started = self._started or timed.packet.is_keyframe
        if not self._started:
            return []
        if not timed.packet.is_discard:
            heapq.heappush(self._due, (timed.time_s, True))
        only_references = only_references and not self._info.stamped_in_decode_order
        if only_references and self._info.intra_only:
            return []
        # Fields in packets of their own are skipped in pairs: a lone one costs a later frame.
        is_second_field = self._info.is_second_field(timed.time_s - self._fed_s)
        self._fed_s = timed.time_s
        if only_references != self._skipping and not is_second_field:
            self._context.skip_frame = "NONREF" if only_references else "DEFAULT"
            self._skipping = only_references
        return self._pictures(timed.packet, timed.time_s)

    def leave_out(self, timed: TimedPacket) -> None:
        """Note a packet that is not handed to the decoder."""
        heapq.heappush(self._due, (timed.time_s, False))

    def drain(self) -> list[Picture]:
        """Give the pictures still inside. Decoding may then go on from any keyframe."""
        pictures = self._pictures(None, self._fed_s) if self._context.is_open else []
        if self._on_nvdec and self._started and not self._has_output:
            raise HardwareDecodeError("NVDEC gave no picture")
        self._context.flush_buffers()
        self._started = self._has_output = False
        return pictures

    def still(self, packets: list[av.Packet], time_s: float) -> av.VideoFrame | None:
        """Decode one keyframe, whose second field may be in a packet of its own."""
        if stream := self._other_codec(packets[0]):
            self._use(stream)
        self.restart()
        frames = [frame for packet in (*packets, None) for frame in self._frames(packet, time_s)]
        return max(frames, key=lambda frame: frame.key_frame, default=None)

    def restart(self) -> None:
        """Forget everything, as after a seek."""
        self._context.flush_buffers()
        self._due, self._last_s, self._started = [], -1e-4, False
        self._has_output = False

    def _pictures(self, packet: av.Packet | None, time_s: float) -> list[Picture]:
        frames = self._frames(packet, time_s)
        return [picture for frame in frames if (picture := self._timed(frame))]

    def _frames(self, packet: av.Packet | None, time_s: float) -> list[av.VideoFrame]:
        try:
            frames = self._context.decode(packet)
        except av.FFmpegError as error:
            self._errors_in_a_row += 1
            is_bad_packet = isinstance(error, av.InvalidDataError)
            is_passing = is_bad_packet and self._errors_in_a_row <= MAX_NVDEC_ERRORS_IN_A_ROW
            if self._on_nvdec and not is_passing:
                raise HardwareDecodeError(f"NVDEC failed at {time_s:.1f} s: {error}") from error
            self._on_damage(time_s)
            return []
        if frames:
            self._errors_in_a_row, self._has_output = 0, True
            if self._on_nvdec and frames[0].format.name != "cuda":
                raise HardwareDecodeError("NVDEC handed the stream back to the CPU")
        return frames

    def _timed(self, frame: av.VideoFrame) -> Picture | None:
        due = self._due
        if self._info.stamped_in_decode_order or frame.pts is None:
            time_s = due[0][0] if due else self._last_s + 1 / self._info.rate
        else:
            time_s = frame.pts * self._tick_s
        if frame.is_corrupt:
            self._on_damage(time_s)
        passed = given = 0
        while due and due[0][0] <= time_s + 1e-6:
            given += heapq.heappop(due)[1]
            passed += 1
        if time_s <= self._last_s:
            return None
        # The two fields of one frame can come as two packets.
        is_next = passed <= 1 or (time_s - self._last_s) * self._info.rate < 1.25
        self._last_s = time_s
        return Picture(max(time_s, 0.0), frame, 0 if is_next else passed - 1, max(0, given - 1))


def decode_sound(
    timed: TimedPacket, decoder: av.AudioCodecContext | None = None
) -> list[tuple[float, av.AudioFrame]]:
    """Decode a packet to frames with their times. One that cannot be decoded leaves a hole."""
    try:
        frames = decoder.decode(timed.packet) if decoder else timed.packet.decode()
    except av.FFmpegError:
        return []
    sounds: list[tuple[float, av.AudioFrame]] = []
    time_s = timed.time_s
    for frame in frames:
        if frame.sample_rate and frame.samples:
            # The decoder trims an encoder's priming, and moves the timestamp to match.
            time_s = time_s if frame.time is None or sounds else frame.time
            sounds.append((time_s, _kept_channels(frame, timed.track)))
            time_s += frame.samples / frame.sample_rate
    return sounds


def _kept_channels(frame: av.AudioFrame, track: AudioTrack | None) -> av.AudioFrame:
    if not track or not track.left_out or frame.layout.nb_channels != track.channels:
        return frame
    return packed_frame(float_channels(frame)[track.kept_channels], frame.sample_rate)
