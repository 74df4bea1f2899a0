"""Which of a game's files holds a time, and when a file begins."""

from typing import NamedTuple

from gpu_pipeline.core.tracks import Track
from gpu_pipeline.media.joined.hls import is_playlist
from gpu_pipeline.media.joined.streams import files_of
from gpu_pipeline.media.probe import MediaInfo, PictureFile, SoundFile, probe
from gpu_pipeline.media.sources import extents_of, source_state


class Place(NamedTuple):
    """A file as an editing system opens it, and the game's time at its first picture."""

    path: str
    start_s: float
    info: MediaInfo
    sounds: tuple[SoundFile, ...] = ()
    keyframes: Track | None = None  # on its own clock


def places(info: MediaInfo, keyframes: Track | None) -> list[Place]:
    """List a source's picture files in order. A playlist stands for all of its segments."""
    found: list[Place] = []
    for file in picture_files(info):
        own_keyframes, path = file.own_keyframes(keyframes), file.paths[0]
        if is_playlist(path):
            if not found or found[-1].path != path:
                whole = (0.0, info, (), keyframes) if path == info.source else None
                found.append(Place(path, *whole) if whole else Place(path, file.start_s, file.info))
        elif len(file.paths) == 1:
            sounds = tuple(file.heard_sounds)
            found.append(Place(path, file.start_s, file.info, sounds, own_keyframes))
        else:
            position = 0
            for path in file.paths:
                own = probe(path)
                start_s = file.start_s + _in_stream_s(own, file.info, own_keyframes, position)
                found.append(Place(path, start_s, own))
                position += source_state(path).size_bytes
    return found


def start_of(path: str, info: MediaInfo) -> float:
    """The game's time at which one of its files or segments begins."""
    for file in picture_files(info):
        for sound in file.sounds:
            if path == sound.info.source:
                return file.start_s + sound.offset_s
        if path == file.info.source:
            return file.start_s
        if any(extent.path == path for extent in extents_of(file.info.source)):
            return file.start_s + _in_stream_s(probe(path), file.info, None, 0)
    return 0.0


def picture_files(info: MediaInfo) -> tuple[PictureFile, ...]:
    """Give a source's stretches. One stream of bytes is one stretch."""
    paths = tuple(files_of(info.source))
    return info.files or (PictureFile(info, paths, (), info.audio, info.audio_tracks),)


def _in_stream_s(own: MediaInfo, stream: MediaInfo, keyframes: Track | None, byte: int) -> float:
    """When a piece of a stream begins, by the clock that they share there."""
    shift_s = float(-stream.origin_s)
    later = keyframes.values if keyframes and byte else None
    if later is not None and (later[:, 0] >= byte).any():
        shift_s = float(int(later[later[:, 0] >= byte][0, 1]) * stream.time_base)
    return max(0.0, float(own.origin_s) + shift_s)
