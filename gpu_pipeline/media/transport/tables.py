"""A transport stream's packets, and the tables that list its programmes."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import IO, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

SYNC, PACKET_BYTES = 0x47, 188
STRIDES = (188, 192, 204)  # plain, with Blu-ray's time stamp, and with error correction
PAT, PMT, SDT = 0x00, 0x02, 0x42
SDT_PID = 0x11
PES_START = b"\0\1"  # after a first zero
TABLES_WITHIN_BYTES = 1 << 22
PICTURE_TYPES = {0x01, 0x02, 0x10, 0x1B, 0x24, 0x33, 0x42, 0xD1, 0xEA}
SOUND_TYPES = {0x03, 0x04, 0x0F, 0x11, 0x1C, 0x2D, 0x80, 0x81, 0x82, 0x83, 0x84, 0x85, 0x87}
PRIVATE_TYPE, REGISTRATION, LANGUAGE, SERVICE = 0x06, 0x05, 0x0A, 0x48
SOUND_DESCRIPTORS = {0x6A: b"AC-3", 0x7A: b"EAC3", 0x7B: b"DTS1", 0x7C: b"AAC "}
SOUND_FORMATS = {*SOUND_DESCRIPTORS.values(), b"BSSD", b"Opus", b"DTS2", b"DTS3"}
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Stream(NamedTuple):
    pid: int
    kind: Literal["picture", "sound", "other"]
    coding: tuple[int, bytes]  # the stream type, and the format of a private one
    language: str


@dataclass(frozen=True)
class Programme:
    """One channel of a multiplex."""

    number: int  # the broadcaster's service id
    streams: tuple[Stream, ...]
    name: str = ""
    tables: bytes = field(default=b"", compare=False, repr=False)  # its PAT and PMT, as stored

    def of_kind(self, kind: str) -> list[Stream]:
        return [stream for stream in self.streams if stream.kind == kind]

    def __str__(self) -> str:
        facts = [self.name, "" if self.of_kind("picture") else "no picture"]
        return f"{self.number} ({', '.join(filter(None, facts))})".removesuffix(" ()")


class Packets:
    """The whole packets among some bytes, one to a row."""

    def __init__(self, content: bytes) -> None:
        self.first, self.stride = _alignment(content)
        count = (len(content) - self.first + self.stride - PACKET_BYTES) // self.stride
        shape, strides = (max(0, count), PACKET_BYTES), (self.stride, 1)
        self.rows: NDArray[np.uint8] = np.ndarray(shape, np.uint8, content, self.first, strides)
        # Every packet of a game passes here, so its header is taken as one word.
        head = self.rows[:, :4].view(">i4")[:, 0].astype(np.int32)
        self.pids = np.where(head >> 24 == SYNC, head >> 8 & 0x1FFF, -1)
        self.starts_unit = (head & 0x400000 > 0) & (self.pids >= 0)

    def offset(self, row: int) -> int:
        return self.first + row * self.stride

    def payload(self, row: int) -> bytes:
        packet = self.rows[row].tobytes()
        return packet[5 + packet[4] if packet[3] & 0x20 else 4 :]

    def stored(self, rows: list[int]) -> bytes:
        return b"".join(self.rows[row].tobytes().ljust(self.stride, b"\0") for row in rows)

    def sections(self) -> Iterator[tuple[list[int], bytes]]:
        """Each intact PAT, PMT and SDT section, with the rows that hold it."""
        for row in np.flatnonzero(self.starts_unit).tolist():
            payload, used = self.payload(row), [row]
            if len(payload) < 4 or (payload[1:3] == PES_START and self.pids[row]):
                continue
            section = payload[1 + payload[0] :]
            if len(section) < 3 or section[0] not in (PAT, PMT, SDT):
                continue
            length = 3 + _length(section, 1)
            if length > len(section):
                later = row + 1 + np.flatnonzero(self.pids[row + 1 :] == self.pids[row])
                used += later[: -((len(section) - length) // 184)].tolist()
                section += b"".join(map(self.payload, used[1:]))
            if length >= 12 and _is_intact(section[:length]) and section[5] & 1:
                yield used, section[: length - 4]


class TableReader:
    """Follows the tables through packets that are given in order."""

    def __init__(self) -> None:
        self.listed: list[int] = []  # the programmes in the latest PAT
        self.names: dict[int, str] = {}
        self._pat = b""

    def programmes(self, packets: Packets) -> Iterator[tuple[int, Programme]]:
        """Each PMT of a listed programme, with its first row."""
        for rows, section in packets.sections():
            if section[0] == PAT and packets.pids[rows[0]] == 0:
                self._pat = packets.stored(rows)
                numbers = (int.from_bytes(section[at : at + 2]) for at in range(8, len(section), 4))
                self.listed = list(filter(None, numbers))
            elif section[0] == SDT and packets.pids[rows[0]] == SDT_PID:
                self.names |= _service_names(section)
            elif section[0] == PMT and (number := int.from_bytes(section[3:5])) in self.listed:
                tables = self._pat + packets.stored(rows)
                yield rows[0], Programme(number, _streams(section), tables=tables)


def read_at(file: IO[bytes], position: int, count: int) -> bytes:
    """Read from a position, and leave the file where it was: FFmpeg may be reading it too."""
    before = file.tell()
    file.seek(position)
    content = file.read(count)
    file.seek(before)
    return content


def list_programmes(file: IO[bytes], position: int = 0) -> tuple[Programme, ...]:
    """The programmes that are on the air at a byte position, in the order of their list."""
    reader, found = TableReader(), dict[int, Programme]()
    listed: list[int] = []
    step = TABLES_WITHIN_BYTES // 16
    for start in range(position, position + TABLES_WITHIN_BYTES, step):
        for _, programme in reader.programmes(Packets(read_at(file, start, step + PACKET_BYTES))):
            listed = listed or reader.listed
            found.setdefault(programme.number, programme)
        if listed and found.keys() >= set(listed) and (len(listed) == 1 or reader.names):
            break
    return tuple(replace(found[n], name=reader.names.get(n, "")) for n in listed if n in found)


def _alignment(content: bytes) -> tuple[int, int]:
    """Where the first packet starts, and how far apart packets are."""
    first = -1
    while (first := content.find(SYNC, first + 1, 4096)) >= 0:
        for stride in STRIDES:
            if set(content[first : first + 6 * stride : stride]) == {SYNC}:
                return first, stride
    return len(content), PACKET_BYTES


@lru_cache(256)
def _is_intact(section: bytes) -> bool:
    # MPEG's CRC is zlib's with the bits in the other order.
    return zlib.crc32(section.translate(REVERSED_BITS)) == 0xFFFFFFFF


def _length(section: bytes, at: int) -> int:
    return int.from_bytes(section[at : at + 2]) & 0xFFF


def _entries(section: bytes, at: int) -> Iterator[tuple[bytes, dict[int, bytes]]]:
    """The first three bytes and the descriptors of each stream in a PMT, or service in an SDT."""
    while at + 5 <= len(section):
        end, descriptors = at + 5 + _length(section, at + 3), {}
        rest = section[at + 5 : end]
        while len(rest) >= 2:
            descriptors[rest[0]], rest = rest[2 : 2 + rest[1]], rest[2 + rest[1] :]
        yield section[at : at + 3], descriptors
        at = end


@lru_cache(256)
def _streams(section: bytes) -> tuple[Stream, ...]:
    streams = []
    for head, descriptors in _entries(section, 12 + _length(section, 10)):
        named = [name for tag, name in SOUND_DESCRIPTORS.items() if tag in descriptors]
        form = [*named, descriptors.get(REGISTRATION, b"")[:4]][0] * (head[0] == PRIVATE_TYPE)
        is_sound = head[0] in SOUND_TYPES or form in SOUND_FORMATS
        streams.append(
            Stream(
                int.from_bytes(head[1:]) & 0x1FFF,
                "picture" if head[0] in PICTURE_TYPES else "sound" if is_sound else "other",
                (head[0], form),
                descriptors.get(LANGUAGE, b"")[:3].decode("latin-1"),
            )
        )
    return tuple(streams)


def _service_names(section: bytes) -> dict[int, str]:
    names = {}
    for head, descriptors in _entries(section, 11):
        if len(service := descriptors.get(SERVICE, b"")) > 2:
            name = service[3 + service[1] :]
            text = name.decode("utf-8" if name[:1] == b"\x15" else "latin-1", "replace")
            names[int.from_bytes(head[:2])] = "".join(filter(str.isprintable, text)).strip()
    return names
