"""Tells lost bytes from a multiplexer's slips, which FFmpeg flags alike."""

from itertools import pairwise
from typing import IO

import numpy as np

from gpu_pipeline.media.transport.tables import Packets, read_at

PAYLOAD_BYTES = 184
WINDOWS_BYTES = (1 << 17, 1 << 20, 1 << 23)


def is_whole(file: IO[bytes], position: int, size: int, pid: int) -> bool:
    """Whether a flagged picture has all of its bytes.

    It has if counters only restart between pictures, and no length is out by a whole packet.
    FFmpeg's parser hands a flag to the picture before, so the next one is checked as well.
    """
    for window in WINDOWS_BYTES:
        content = read_at(file, position, window)
        packets = Packets(content)
        rows = np.flatnonzero((packets.pids == pid) & (packets.rows[:, 3] & 0x10 > 0))
        starts = np.flatnonzero(packets.starts_unit[rows]).tolist()
        if not starts:
            return False
        if len(content) < window:
            starts.append(len(rows))
        units = 1 + sum(start <= max(starts[0], size // PAYLOAD_BYTES - 1) for start in starts)
        if len(starts) > units or len(content) < window:
            edges = pairwise(starts[: units + 1])
            return all(_is_whole_unit(packets, rows[a:b], rows[b : b + 1]) for a, b in edges)
    return False


def _is_whole_unit(packets: Packets, rows: np.ndarray, next_row: np.ndarray) -> bool:
    counters = packets.rows[np.append(rows, next_row), 3] & 0x0F
    steps = np.diff(counters) & 0x0F
    is_in_step = (packets.pids[rows[0] : rows[-1]] >= 0).all()
    has_errors = (packets.rows[rows, 1] & 0x80).any()
    if has_errors or not is_in_step or (steps[: len(rows) - 1] != 1).any():
        return False
    if declared := int.from_bytes(packets.payload(rows[0])[4:6]):
        return 6 + declared - sum(len(packets.payload(row)) for row in rows) < 8
    # A unit ends in a packet that is filled up with stuffing, unless it happens to fit.
    is_stuffed = len(packets.payload(rows[-1])) < PAYLOAD_BYTES
    return bool(not len(next_row) or steps[-1] == 1 or is_stuffed or counters[-1] == 0)
