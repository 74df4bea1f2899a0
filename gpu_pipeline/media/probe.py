"""What a file holds, from its headers and a few decoded frames."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import dropwhile, islice, pairwise, tee
from math import inf
from statistics import median
from typing import IO, Literal, NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition

from gpu_pipeline.core.errors import MediaError
from gpu_pipeline.core.games import GameRecord
from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.tracks import Track
from gpu_pipeline.media.containers import Prepared, as_fraction, open_container, read_packets
from gpu_pipeline.media.joined.streams import files_of, is_one_file
from gpu_pipeline.media.sources import open_source
from gpu_pipeline.media.survey.audio_streams import (
    UNREADABLE,
    AudioTrack,
    choose_tracks,
    list_tracks,
    survey_tracks,
)
from gpu_pipeline.media.survey.headers import (
    first_movie_share,
    hides_sound,
    indexed_frames,
    indexes_missing_bytes,
    length_from,
    length_s,
    may_restart,
)
from gpu_pipeline.media.survey.timecodes import (
    at_picture_rate,
    coded_timecode,
    tagged_timecode,
    timecode_track_breaks,
)
from gpu_pipeline.media.transport.programmes import choose_programme, later_sound
from gpu_pipeline.media.transport.tables import Programme, list_programmes

MAX_PIXELS = 8192 * 4320
MAX_DURATION_S = 24 * 3600
MAX_AUDIO_TRACKS = 64
MAX_RATE_HZ = 300
FIRST_PICTURE_WITHIN_PACKETS = 3000
RATE_FROM_PACKETS = 24
VBI_LINES = {(720, 608): 32, (720, 512): 26}  # what IMX stores above the picture
STANDARD_DEFINITION_HEIGHTS = (480, 486, 512, 576, 608)  # BT.601 unless tagged otherwise
BROADCAST_RATES = [Fraction(hz * 1000, 1001) for hz in (24, 30, 60)] + [
    Fraction(hz) for hz in (24, 25, 30, 50, 60)
]

Scan = Literal["progressive", "tff", "bff"]
Window = tuple[float, float, float, float]  # left, top, right and bottom, as fractions

WHOLE_PICTURE: Window = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True, kw_only=True)
class MediaInfo:
    """What a source holds. The picture fields keep their defaults when `video_index` is None."""

    source: str
    container: str
    size_bytes: int
    duration_s: float  # as the header claims
    claim_includes_sound: bool = True  # the header gives no length for the picture alone
    is_cut_short: bool = False  # an MP4's index points past the file's end, or leaves a movie out
    indexed_frames: int = 0  # shown frames in an MP4's index, which a cut-off copy still promises
    hides_sound: bool = False  # an MP4 holds more sound than its index has time for
    may_restart: bool = False  # its clock, so that only a pass over its packets shows its length
    restart_bytes: tuple[int, ...] = ()  # a jump of the clock there is a restart, however short
    files: "tuple[PictureFile, ...]" = ()  # of a source that is not read as one stream of bytes
    lost: tuple[Span, ...] = ()  # between or around those
    programmes: tuple[Programme, ...] = ()  # those of a transport stream
    programme: int | None = None  # the number of the one that is read
    start_timecode: str | None
    timecode_breaks: bool = False  # somewhere, by its timecode track
    has_coded_timecode: bool = False  # the pictures carry it too, so that a break can be found
    audio: tuple[AudioTrack, ...]
    audio_tracks: tuple[int, ...] = ()  # those that are analysed, counted from 1
    origin_s: Fraction = Fraction(0)  # the first picture's timestamp
    video_index: int | None = None
    video_pid: int | None = None
    time_base: Fraction = Fraction(1)
    codec: str = ""
    width: int = 0
    height: int = 0
    pixel_format: str = ""
    pixel_aspect: Fraction = Fraction(1)
    rotation_deg: int = 0  # counter-clockwise, to stand the picture upright
    rate: Fraction = Fraction(25)
    scan: Scan = "progressive"
    intra_only: bool = False
    stamped_in_decode_order: bool = False  # as B-frames are in AVI

    @property
    def is_capture(self) -> bool:
        """Whether it is a transport or program stream: no index, and a clock that may restart."""
        return self.container in ("mpegts", "mpeg")

    @property
    def display_size(self) -> tuple[Fraction, Fraction]:
        """Width and height as a viewer sees them: upright, with square pixels."""
        width, lines = self.width * self.pixel_aspect, self.height - self.vbi_lines
        if self.vbi_lines and width / self.height in (Fraction(4, 3), Fraction(16, 9)):
            width *= Fraction(lines, self.height)  # that shape is the picture's, without them
        size = (width, Fraction(lines))
        return size[::-1] if self.rotation_deg % 180 else size

    @property
    def vbi_lines(self) -> int:
        """How many lines at the top hold data and not picture."""
        return VBI_LINES.get((self.width, self.height), 0)

    @property
    def has_sound(self) -> bool:
        """Whether the programme has sound, be it readable or not."""
        unreadable = (track.in_programme and track.fault in UNREADABLE for track in self.audio)
        return bool(self.audio_tracks) or any(unreadable)

    @property
    def remarks(self) -> list[str]:
        """What a user could not expect of the choice of programme and sound."""
        remarks = []
        own_tracks = [track for track in self.audio if track.in_programme]
        if own_tracks and not self.audio_tracks:
            held = " and ".join(dict.fromkeys(track.fault for track in own_tracks))
            remarks.append(f"there is no sound to analyse: its audio holds {held}")
        if self.programme and sum(bool(one.of_kind("picture")) for one in self.programmes) > 1:
            own = next(one for one in self.programmes if one.number == self.programme)
            remarks.append(f"programme {own} was read, of {len(self.programmes)} in the file")
        return remarks

    @property
    def file_starts_s(self) -> tuple[float, ...]:
        """Where each file that the source names begins. Those read as one stream share a time."""
        starts_s: dict[str, float] = {}
        for file in reversed(self.files):
            sounds = (sound.info.source for sound in file.sounds)
            starts_s |= dict.fromkeys((*file.paths, *sounds), file.start_s)
        return tuple(starts_s.get(path, 0.0) for path in files_of(self.source) if self.files)

    @property
    def chosen_audio(self) -> list[AudioTrack]:
        return [self.audio[number - 1] for number in self.audio_tracks]

    def is_second_field(self, step_s: float) -> bool:
        """Whether a packet that is shown so long after another is the rest of that one's frame."""
        return self.scan != "progressive" and 0 < step_s * self.rate < 0.75


class SoundFile(NamedTuple):
    info: MediaInfo
    offset_s: float  # of its start, after its picture's


@dataclass(frozen=True)
class PictureFile:
    """One stretch of a game in several files, with any sound that lies apart from it."""

    info: MediaInfo
    paths: tuple[str, ...]  # several for a DVD title
    sounds: tuple[SoundFile, ...]
    audio: tuple[AudioTrack, ...]  # its own tracks and then theirs, counted through
    audio_tracks: tuple[int, ...]
    start_s: float = 0.0  # on the game's clock
    length_s: float = inf  # the last runs to its end

    @property
    def heard_sounds(self) -> list[SoundFile]:
        return [sound for sound in self.sounds if sound.info.audio_tracks]

    def own_keyframes(self, keyframes: Track | None) -> Track | None:
        """Its rows of the game's track "keyframes", on its own clock."""
        if keyframes is None:
            return None
        own = keyframes.between(self.start_s - 1e-4, self.start_s + self.length_s - 1e-4)
        return Track((own.times_s - self.start_s).clip(0), own.values)


def probe(
    source: str,
    audio_tracks: tuple[int, ...] | None = None,
    programme: int | None = None,
    starts_s: Mapping[str, float] | None = None,
) -> MediaInfo:
    """Describe a source, or raise MediaError with the reason that it cannot be analysed.

    `programme` picks among those of a transport stream. Other files have only one. `starts_s`
    says where each of several files begins, if that is known.
    """
    if is_one_file(source):
        return probe_stream(source, audio_tracks, programme)
    from gpu_pipeline.media.joined.probing import probe_joined  # which demuxes, so imports this

    return probe_joined(source, audio_tracks, programme, starts_s or {})


def probe_analysed(record: GameRecord, source: str | None = None) -> MediaInfo:
    """Describe a stored game's source, or a copy of it, as it was analysed."""
    source = source or record.source
    if is_one_file(source):
        return probe(source, record.audio_tracks or None, record.programme)
    # Each file had its own choice of sound and programme, unless one was asked for.
    tracks, programme = record.settings.get("audio_tracks"), record.settings.get("programme")
    starts_s = dict(zip(files_of(source), record.file_starts_s, strict=False))
    return probe(source, tuple(tracks or ()) or None, programme, starts_s)


def probe_stream(
    source: str, audio_tracks: tuple[int, ...] | None, programme: int | None
) -> MediaInfo:
    """Describe what FFmpeg can open as one container."""
    with open_source(source) as file, open_container(Prepared(file, None, {})) as container:
        audio = list_tracks(container)
        if len(audio) > MAX_AUDIO_TRACKS:
            raise MediaError(f"{len(audio)} audio tracks: the limit is {MAX_AUDIO_TRACKS}")
        name = container.format.name.split(",")[0]
        programmes = list_programmes(file) if name == "mpegts" else ()
        own = choose_programme(programmes, container, programme)
        if own and len(programmes) > 1:
            pids = {stream.pid for stream in own.streams}
            audio = tuple(replace(track, in_programme=track.pid in pids) for track in audio)
        origin_s = Fraction(container.start_time or 0, av.time_base)
        info = MediaInfo(
            source=source,
            container=name,
            size_bytes=container.size or 0,
            duration_s=(container.duration or 0) / av.time_base,
            may_restart=may_restart(container, file),
            programmes=programmes,
            programme=own.number if own else None,
            origin_s=origin_s,
            start_timecode=tagged_timecode(container),
            timecode_breaks=timecode_track_breaks(container, file),
            audio=audio,
        )
        if video := _programme_picture(container, own):
            info = _with_picture(info, container, video, file)
        elif not info.is_capture:
            info = replace(info, duration_s=length_from(origin_s, info.duration_s))
        # The length in such a header is only the difference between two clock readings.
        if info.duration_s > MAX_DURATION_S and not info.may_restart:
            raise too_long()
        audio = survey_tracks(container, audio, by_bytes=info.is_capture)
        if own and video and not own.of_kind("sound"):
            added = later_sound(own, len(programmes) == 1, source)
            audio = tuple(track for track in audio if all(track.pid != a.pid for a in added))
            audio = tuple(replace(track, number=n) for n, track in enumerate(audio + added, 1))
        info = replace(info, audio=audio, audio_tracks=choose_tracks(audio, audio_tracks))
        if video is None and not info.audio_tracks:
            raise MediaError("; ".join(["the file holds neither picture nor sound", *info.remarks]))
        return info


def too_long() -> MediaError:
    return MediaError(f"longer than the limit of {MAX_DURATION_S // 3600} hours")


def _programme_picture(container: InputContainer, own: Programme | None) -> av.VideoStream | None:
    stills = Disposition.attached_pic | Disposition.timed_thumbnails
    moving = [stream for stream in container.streams.video if not stream.disposition & stills]
    if own:
        moving = [stream for stream in moving if any(stream.id == s.pid for s in own.streams)]
    decodable = [stream for stream in moving if stream.codec_context]
    if moving and not decodable:
        raise MediaError("there is no decoder for the picture's codec")
    return max(decodable, key=_pixel_count, default=None)


def _pixel_count(video: av.VideoStream) -> int:
    return video.codec_context.width * video.codec_context.height


def _with_picture(
    info: MediaInfo, container: InputContainer, video: av.VideoStream, file: IO[bytes]
) -> MediaInfo:
    context = video.codec_context
    if _pixel_count(video) > MAX_PIXELS:
        size = f"{context.width}x{context.height}"
        raise MediaError(f"a {size} picture: the limit is 8192x4320 pixels")
    stored = islice(read_packets(container, [video.index]), FIRST_PICTURE_WITHIN_PACKETS)
    packets, seen = tee(dropwhile(lambda p: not p.is_keyframe, stored))  # captures begin anywhere
    frames = _first_frames(video, packets, 8 if info.container in ("avi", "asf") else 1)
    first = frames[0]
    stamps = [frame.pts or 0 for frame in frames]
    time_base = as_fraction(video.time_base)
    origin_s = min(stamps) * time_base
    own_length_s = length_s(video, origin_s)
    rates = map(as_fraction, (video.guessed_rate, video.average_rate))
    rate = next((rate for rate in rates if rate and rate <= MAX_RATE_HZ), None)
    if rate is None:
        raise MediaError(f"the frame rate is unknown or above the limit of {MAX_RATE_HZ} a second")
    key = next(seen)
    if (video.average_rate or 0) > MAX_RATE_HZ and not first.interlaced_frame:
        # FFmpeg then takes H.264's own clock, which may count fields.
        ticks = sorted(packet.pts or 0 for packet in islice(seen, RATE_FROM_PACKETS))
        steps = [(later - earlier) * time_base * rate for earlier, later in pairwise(ticks)]
        rate /= 2 if steps and 1.9 < median(steps) < 2.1 else 1
    rate = _nominal(rate)
    label = info.start_timecode and at_picture_rate(info.start_timecode, rate, container, file)
    coded = coded_timecode(key, rate)
    if coded and key.pts is not None:
        coded += round((origin_s - key.pts * time_base) * rate)
    if coded and coded.frame > 0:  # encoders that are given no timecode count from zero
        label = label or str(coded)
    scan: Scan = "progressive"
    if first.interlaced_frame:
        scan = "bff" if context.field_order in (3, 5) else "tff"
    is_mp4 = info.container == "mov"
    share = first_movie_share(file, info.size_bytes) if is_mp4 else 1.0
    return replace(
        info,
        duration_s=(own_length_s or length_from(origin_s, info.duration_s)) / share,
        claim_includes_sound=not own_length_s,
        is_cut_short=share < 1 or (is_mp4 and indexes_missing_bytes(container, info.size_bytes)),
        indexed_frames=indexed_frames(video) if is_mp4 else 0,
        hides_sound=is_mp4 and hides_sound(container),
        origin_s=origin_s,
        start_timecode=label,
        has_coded_timecode=coded is not None and str(coded) == label,
        video_index=video.index,
        video_pid=video.id,
        time_base=time_base or Fraction(1),
        codec=context.codec.canonical_name,
        width=first.width,
        height=first.height,
        pixel_format=first.format.name,
        pixel_aspect=as_fraction(video.sample_aspect_ratio) or Fraction(1),
        rotation_deg=round(first.rotation / 90) % 4 * 90,
        rate=rate,
        scan=scan,
        intra_only=context.codec.intra_only,
        stamped_in_decode_order=any(later <= earlier for earlier, later in pairwise(stamps)),
    )


def _nominal(rate: Fraction) -> Fraction:
    """Round to a broadcast rate: a few dropped frames turn 59.94 into an average of 59.75."""
    nearest = min(BROADCAST_RATES, key=lambda standard: abs(standard - rate))
    return nearest if abs(nearest / rate - 1) < 0.02 else rate


def _first_frames(
    video: av.VideoStream, packets: Iterator[av.Packet], count: int
) -> list[av.VideoFrame]:
    context = video.codec_context
    context.thread_count = 1
    context.options = {"max_pixels": str(2 * MAX_PIXELS)}
    frames: list[av.VideoFrame] = []
    while len(frames) < count:
        packet = next(packets, None)
        with suppress(av.FFmpegError):
            frames += context.decode(packet)
        if packet is None:
            break
    if not frames:
        raise MediaError("no picture can be decoded: the file is damaged or encrypted")
    return frames
