"""From a stored game back to its footage."""

from pathlib import Path

from gpu_pipeline.archive.store import Archive
from gpu_pipeline.core.errors import MediaError
from gpu_pipeline.core.games import GameRecord
from gpu_pipeline.media.sources import has_fingerprint


def locate(archive: Archive | str | Path, record: GameRecord) -> str:
    """The game's source, once it is known to be the recording that was analysed."""
    path = archive.path if isinstance(archive, Archive) else archive
    try:
        is_same = has_fingerprint(record.source, record.fingerprint)
    except MediaError as error:
        raise MediaError(
            f"{record.game}: {error}. If it has moved, `highlights run NEW_FOLDER --out {path}` "
            "relinks it without a new analysis"
        ) from error
    if not is_same:
        raise MediaError(
            f"{record.game}: {record.source} has changed since it was analysed; "
            f"repeat `highlights run` with --out {path}"
        )
    return record.source
