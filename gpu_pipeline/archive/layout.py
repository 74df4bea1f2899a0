"""Where things lie in an archive, and the small JSON files that say what it holds."""

import hashlib
import json
from dataclasses import dataclass, fields
from pathlib import Path

from gpu_pipeline.core.errors import ArchiveError
from gpu_pipeline.core.games import GameRecord

FORMAT_VERSION = 1

MARKER = "highlights-archive.json"
LOCK = "writer.lock"
GAMES = "games"
RESULTS = "results"
ALL_SEGMENTS = "segments.parquet"
PLAY_BY_PLAY = "play-by-play.parquet"

RECORD_FIELDS = frozenset(field.name for field in fields(GameRecord))


@dataclass(frozen=True)
class Entry:
    """A game's file. Replacing it is the one step that makes a new result visible."""

    record: GameRecord
    result: str | None  # names the Parquet files, which never change; None for a failed game
    stamp: str = ""  # the state of the source when its fingerprint was taken


def entry_path(archive: Path, game: str) -> Path:
    """A game's name is the user's text, so it is hashed rather than used as a path."""
    digest = hashlib.sha256(game.encode(errors="surrogatepass")).hexdigest()
    return archive / GAMES / f"{digest[:24]}.json"


def result_path(archive: Path, result: str, part: str) -> Path:
    return archive / RESULTS / f"{result}.{part}.parquet"


def entry_json(entry: Entry) -> str:
    return json.dumps(vars(entry) | {"record": vars(entry.record)}) + "\n"


def read_entry(path: Path) -> Entry:
    try:
        stored = json.loads(path.read_bytes())
        known = {name: value for name, value in stored["record"].items() if name in RECORD_FIELDS}
        known["audio_tracks"] = tuple(known["audio_tracks"])
        return Entry(GameRecord(**known), stored["result"], stored["stamp"])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ArchiveError(
            f"{path} is damaged; delete it and repeat `highlights run` to analyse that game again"
        ) from error


def check_format(archive: Path) -> None:
    try:
        version = int(json.loads((archive / MARKER).read_bytes())["format"])
    except (FileNotFoundError, NotADirectoryError) as error:
        problem = "is not an archive" if archive.exists() else "does not exist"
        raise ArchiveError(f"{archive} {problem}; `highlights run --out` makes one") from error
    except (ValueError, KeyError, TypeError) as error:
        raise ArchiveError(f"{archive / MARKER} is damaged") from error
    if version > FORMAT_VERSION:
        raise ArchiveError(
            f"{archive} has format {version}, newer than the {FORMAT_VERSION} that this release "
            "reads; upgrade highlights"
        )
