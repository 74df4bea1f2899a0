"""What was read from each picture, and tracks that hold such records as JSON."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpu_pipeline.core.tracks import Track

ROW_BYTES = 512


class Shown(NamedTuple):
    score: dict[str, str]
    server: str | None = None


class Reading(NamedTuple):
    time_s: float
    scores: list[Shown]  # none without a box; two where it shows both innings
    names: list[str]


def json_track(records: Iterable[tuple[float, object]]) -> Track:
    """Write each record as a row, padded with spaces. One that is too long is left out."""
    rows = [(time_s, row) for time_s, one in records if len(row := _json(one)) <= ROW_BYTES]
    values = np.frombuffer(bytearray().join(row.ljust(ROW_BYTES) for _, row in rows), np.uint8)
    return Track(np.array([time_s for time_s, _ in rows], float), values.reshape(-1, ROW_BYTES))


def json_rows(track: Track) -> list[tuple[float, Any]]:
    records = (json.loads(row.tobytes()) for row in track.values)
    return list(zip(track.times_s.tolist(), records, strict=True))


def to_track(readings: Sequence[Reading]) -> Track:
    """Make the track "score_readings". Names give way to the score."""
    records = []
    for time_s, scores, names in readings:
        while names and len(_json([scores, names])) > ROW_BYTES:
            names = names[:-1]
        records.append((time_s, [scores, names]))
    return json_track(records)


def from_track(track: Track) -> list[Reading]:
    return [
        Reading(time_s, [Shown(*shown) for shown in scores], names)
        for time_s, (scores, names) in json_rows(track)
    ]


def _json(record: object) -> bytes:
    return json.dumps(record, ensure_ascii=False).encode()
