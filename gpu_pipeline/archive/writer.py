"""The one writer of an archive. Stopping it at any moment leaves every game whole or absent."""

import fcntl
import json
import os
import secrets
import socket
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from gpu_pipeline.archive import layout, play_by_play, season_segments, tables
from gpu_pipeline.archive.layout import Entry
from gpu_pipeline.archive.store import Archive
from gpu_pipeline.core.errors import ArchiveError
from gpu_pipeline.core.files import atomic_path
from gpu_pipeline.core.games import GameResult

PARTS = ("tracks", "events", "segments")
COPY_EVERY_GAMES = 250  # bounds the files that a reader opens one by one during a run


class ArchiveWriter:
    """A context manager that holds the archive's lock. `entries` is its content by game name."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.entries: dict[str, Entry] = {}
        self._written = 0

    def __enter__(self) -> Self:
        self._check_folder()
        self.path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            stack.callback(os.close, _lock(self.path))
            if not (self.path / layout.MARKER).exists():
                _write_text(
                    self.path / layout.MARKER, json.dumps({"format": layout.FORMAT_VERSION})
                )
            for folder in (layout.GAMES, layout.RESULTS):
                (self.path / folder).mkdir(exist_ok=True)
            self.entries = {entry.record.game: entry for entry in Archive(self.path).entries()}
            self._forget_incomplete_games()
            self._sweep()
            self._held = stack.pop_all()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self._held:
            if error is None:
                self._update_copy()
                self._sweep()

    def write(self, result: GameResult, *, stamp: str = "") -> None:
        """Add a game, or replace the one of that name."""
        name = None
        if result.record.status != "failed":
            name = secrets.token_hex(12)
            contents = (
                tables.tracks_table(result.tracks),
                tables.events_table(result.events),
                tables.segments_table(result.segments),
            )
            for part, table in zip(PARTS, contents, strict=True):
                tables.write_table(layout.result_path(self.path, name, part), table)
        self.put(Entry(result.record, name, stamp))
        self._written += 1
        if self._written % COPY_EVERY_GAMES == 0:
            self._update_copy()

    def put(self, entry: Entry) -> None:
        """Store a record that points at a result which is already here."""
        _write_text(layout.entry_path(self.path, entry.record.game), layout.entry_json(entry))
        self.entries[entry.record.game] = entry

    def remove(self, game: str) -> None:
        layout.entry_path(self.path, game).unlink()
        del self.entries[game]

    def write_play_by_play(self, lines: Mapping[str, play_by_play.Lines]) -> None:
        """Replace the lines of the named games. Other games keep theirs."""
        owned = {self.entries[game].record.fingerprint: lines[game] for game in lines}
        play_by_play.replace_lines(self.path, owned)

    def _check_folder(self) -> None:
        if (self.path / layout.MARKER).exists():
            layout.check_format(self.path)
        elif self.path.exists() and not self.path.is_dir():
            raise ArchiveError(f"{self.path} is a file; an archive is a folder")
        elif any(not _is_clutter(path.name) for path in self.path.glob("*")):
            raise ArchiveError(
                f"{self.path} holds other files and is not an archive; name a new or empty folder"
            )

    def _results(self) -> list[str]:
        return [entry.result for _, entry in sorted(self.entries.items()) if entry.result]

    def _update_copy(self) -> None:
        season_segments.update_copy(self.path, self._results())

    def _forget_incomplete_games(self) -> None:
        """A game that has lost a file is analysed again."""
        present = {path.name for path in (self.path / layout.RESULTS).iterdir()}
        for game, entry in list(self.entries.items()):
            if entry.result and not present.issuperset(
                layout.result_path(self.path, entry.result, part).name for part in PARTS
            ):
                self.remove(game)

    def _sweep(self) -> None:
        """Delete replaced results, and whatever a killed run left half written."""
        wanted = set(self._results())
        for path in (self.path / layout.RESULTS).glob("*.parquet"):
            if path.name.partition(".")[0] not in wanted:
                path.unlink()
        for pattern in (".unfinished-*.parquet", f"{layout.GAMES}/.unfinished-*"):
            for path in self.path.glob(pattern):
                path.unlink()


def _is_clutter(name: str) -> bool:
    return name in (layout.LOCK, "lost+found", ".DS_Store") or name.startswith(".unfinished-")


def _lock(archive: Path) -> int:
    """The kernel lifts the lock when its holder dies, however that happens."""
    descriptor = os.open(archive / layout.LOCK, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        holder = os.read(descriptor, 200).decode(errors="replace").strip()
        os.close(descriptor)
        raise ArchiveError(
            f"another run ({holder}) is writing to {archive}; wait for it to end. "
            "The archive can be read meanwhile"
        ) from None
    with suppress(OSError):  # on a full disk, the sweep may be what frees the space
        os.ftruncate(descriptor, 0)
        os.write(descriptor, f"process {os.getpid()} on {socket.gethostname()}\n".encode())
    return descriptor


def _write_text(path: Path, text: str) -> None:
    with atomic_path(path) as unfinished:
        unfinished.write_text(text, encoding="utf-8")
