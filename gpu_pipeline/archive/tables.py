"""Tracks, events and segments to and from Parquet."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gpu_pipeline.core.errors import ArchiveError
from gpu_pipeline.core.features import FEATURES
from gpu_pipeline.core.files import atomic_path
from gpu_pipeline.core.timeline import Event, Segment, Track, Tracks

SEGMENT_NUMBERS = (
    "start_s", "end_s", "clip_start_s", "clip_end_s", "replay_start_s", "replay_end_s", "hanjalic",
)  # fmt: skip
SEGMENT_SCHEMA = pa.schema(
    [*((name, pa.float64()) for name in (*SEGMENT_NUMBERS, *FEATURES)), ("note", pa.string())]
)
EVENT_SCHEMA = pa.schema(
    {"kind": pa.string(), "start_s": pa.float64(), "end_s": pa.float64(), "details": pa.string()}
)


def write_table(path: Path, table: pa.Table, *, compression: str = "zstd") -> None:
    with atomic_path(path) as unfinished, unfinished.open("wb") as file:
        pq.write_table(
            table,
            file,
            compression=compression,
            use_dictionary=False,
            write_statistics=False,
            write_page_checksum=True,
        )


def read_table(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    with path.open("rb") as file:
        try:
            parquet = pq.ParquetFile(file, page_checksum_verification=True)
            return parquet.read(columns, use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise ArchiveError(
                f"{path} is damaged; delete it and repeat `highlights run` ({error})"
            ) from error


def numbers(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """A writable array, with NaN for null."""
    return np.array(column.to_numpy(zero_copy_only=False))


def tracks_table(tracks: Tracks) -> pa.Table:
    """One row. A track is a column of its times and flat values; metadata holds its shape."""
    columns = {
        name: pa.StructArray.from_arrays(
            [_one_list(np.asarray(track.times_s, np.float64)), _one_list(track.values)],
            ["times_s", "values"],
        )
        for name, track in tracks.items()
    }
    shapes = {name: track.values.shape for name, track in tracks.items()}
    return pa.table(columns, metadata={"shapes": json.dumps(shapes)})


def _one_list(values: NDArray[Any]) -> pa.ListArray:
    return pa.ListArray.from_arrays([0, values.size], pa.array(values.ravel()))


def read_tracks(path: Path, names: Iterable[str] | None) -> Tracks:
    table = read_table(path, None if names is None else list(names))
    shapes = json.loads(table.schema.metadata[b"shapes"])
    tracks = {}
    for name in table.column_names:
        times_s, values = (numbers(part[0].values) for part in table[name].flatten())
        tracks[name] = Track(times_s, values.reshape(shapes[name]))
    return tracks


def events_table(events: Sequence[Event]) -> pa.Table:
    ordered = sorted(events, key=lambda event: (event.start_s, event.end_s, event.kind))
    rows = [vars(event) | {"details": json.dumps(dict(event.details))} for event in ordered]
    return pa.Table.from_pylist(rows, EVENT_SCHEMA)


def read_events(path: Path) -> list[Event]:
    rows = read_table(path).to_pylist()
    return [Event(**row | {"details": json.loads(row["details"])}) for row in rows]


def segments_table(segments: Sequence[Segment]) -> pa.Table:
    ordered = sorted(segments, key=lambda segment: segment.start_s)
    rows = [vars(segment) | dict(segment.features) for segment in ordered]
    return pa.Table.from_pylist(rows, SEGMENT_SCHEMA)
