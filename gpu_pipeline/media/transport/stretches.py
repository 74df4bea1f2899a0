"""Follows a programme through changes of its PMT.

PyAV fixes a file's streams and decoders when it opens it. So each stretch in which the wanted
streams stay the same is opened as a file of its own, with its bytes at their true positions.
"""

import io
from dataclasses import dataclass
from typing import IO

import numpy as np

from gpu_pipeline.media.transport.tables import (
    TABLES_WITHIN_BYTES,
    Packets,
    Programme,
    Stream,
    TableReader,
    read_at,
)

Picks = tuple[tuple[int, tuple[int, bytes]] | None, ...]  # a PID and its coding, if there is one


@dataclass(frozen=True)
class Selection:
    """The programme and the streams that were chosen, and what stands for them after a change."""

    programme: Programme
    others: frozenset[int]  # the multiplex's other programmes
    picture_pid: int | None
    sound: tuple[tuple[int, str], ...]  # each chosen track's PID and language

    def follows(self, programme: Programme, listed: list[int]) -> bool:
        """Whether this is the programme, or a new one that has taken its place."""
        if self.programme.number in listed:
            return programme.number == self.programme.number
        is_new = programme.number not in self.others and len(listed) <= len(self.others) + 1
        return is_new and bool(programme.of_kind("picture"))

    def picks(self, programme: Programme) -> Picks:
        """The picture's stream, and then each chosen track's."""
        same = [s for s in programme.streams if s.pid == self.picture_pid and s.kind != "sound"]
        found = [next(iter(same + programme.of_kind("picture")), None)]
        places = {s.pid: place for place, s in enumerate(self.programme.of_kind("sound"))}
        sounds = programme.of_kind("sound")
        for pid, language in self.sound:
            same = [s for s in programme.streams if s.pid == pid and s.kind != "picture"]
            placed = sounds[places.get(pid, 0) :][:1]
            likely: list[Stream] = [s for s in same if s.kind == "sound" or pid not in places]
            likely += placed + sounds
            likely.sort(key=lambda s: bool(language) and s.language not in (language, ""))
            if all(stream.pid != pid for stream in self.programme.streams + programme.streams):
                likely.append(Stream(pid, "sound", (0, b""), language))  # FFmpeg may still find it
            found.append(next((stream for stream in likely if stream not in found), None))
        return tuple(stream and (stream.pid, stream.coding) for stream in found)

    def programme_at(self, file: IO[bytes], position: int) -> Programme:
        """The programme as its last PMT before a byte position has it."""
        for reach in (TABLES_WITHIN_BYTES // 32, TABLES_WITHIN_BYTES):
            start, reader = max(0, position - reach), TableReader()
            seen = reader.programmes(Packets(read_at(file, start, position - start)))
            if own := [one for _, one in seen if self.follows(one, reader.listed)]:
                return own[-1]
        return self.programme


class Stretch(io.RawIOBase):
    """A file from the packet at `start` until the wanted streams change. `after` then says how."""

    def __init__(
        self, file: IO[bytes], selection: Selection, programme: Programme, start: int
    ) -> None:
        self._file, self._selection, self._programme = file, selection, programme
        self.picks = selection.picks(programme)
        self.after: tuple[Programme, int] | None = None
        # Its tables stand in for the bytes just before it.
        self._head = programme.tables if start >= len(programme.tables) else b""
        self._start = start if self._head else 0
        self.first_byte = self._start - len(self._head)
        self._tail, self._position = b"", 0
        self._reader = TableReader()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset += self._file.seek(0, io.SEEK_END)
        self._position = offset + self._position * (whence == io.SEEK_CUR)
        return self._position

    def read(self, size: int = -1) -> bytes:
        content = self._content(self._position, size)[:size]
        self._position += len(content)
        return content

    def covers(self, position: int) -> bool:
        """Whether it can be sought to that position, given that the streams there are its own."""
        return self.after is None and position >= self._start

    def _content(self, position: int, size: int) -> bytes:
        if position < self.first_byte:
            return bytes(min(size, self.first_byte - position))
        if position < self._start:
            return self._head[position - self.first_byte :]
        if self.after is None:
            content = read_at(self._file, position, size)
            packets = Packets(content)
            for row, programme in self._reader.programmes(packets):
                if programme == self._programme:
                    continue
                is_own = self._selection.follows(programme, self._reader.listed)
                end = position + packets.offset(row)
                if is_own and end > self._start and self._selection.picks(programme) != self.picks:
                    self.after, self._tail = (programme, end), self._unfinished(end)
                    break
            else:
                # Whole packets only, so that none is split between two reads.
                return content[: packets.offset(len(packets.rows)) or None]
        end = self.after[1]
        if position < end:
            return read_at(self._file, position, min(size, end - position))
        return self._tail[position - end :]

    def _unfinished(self, end: int) -> bytes:
        """The rest of the pictures and sound that were under way at the change."""
        packets = Packets(read_at(self._file, end, TABLES_WITHIN_BYTES))
        rest = []
        for pid, _ in filter(None, self.picks):
            rows = np.flatnonzero(packets.pids == pid)
            rest += rows[np.cumsum(packets.starts_unit[rows]) == 0].tolist()
        return packets.stored(rest)
