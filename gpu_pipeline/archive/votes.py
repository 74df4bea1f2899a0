"""Users' votes and edits, in SQLite: a round is stored whole or not at all, whoever else writes."""

import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from itertools import chain, groupby
from pathlib import Path
from typing import Literal, get_args

from gpu_pipeline.core.errors import ArchiveError, UsageError

# What each version of the file adds. A file is brought up to date when it is next written to.
MIGRATIONS = (
    (
        """CREATE TABLE rounds (
            id INTEGER PRIMARY KEY, user TEXT NOT NULL, cast_at TEXT DEFAULT CURRENT_TIMESTAMP)""",
        """CREATE TABLE votes (
            round INTEGER NOT NULL REFERENCES rounds, fingerprint TEXT NOT NULL, game TEXT NOT NULL,
            start_s REAL NOT NULL, end_s REAL NOT NULL, verdict TEXT NOT NULL, score INTEGER)""",
        "CREATE INDEX votes_by_round ON votes (round)",
        """CREATE TABLE settings (
            user TEXT PRIMARY KEY, method TEXT NOT NULL, shown INTEGER NOT NULL,
            confidence REAL NOT NULL, threshold REAL NOT NULL)""",
    ),
    (
        "ALTER TABLE rounds ADD COLUMN tab TEXT",
        """CREATE TABLE edits (
            round INTEGER NOT NULL REFERENCES rounds, game_id TEXT NOT NULL, start_s REAL NOT NULL,
            end_s REAL NOT NULL, field TEXT NOT NULL, value)""",
        "CREATE INDEX edits_by_round ON edits (round)",
    ),
)
VOTE_COLUMNS = "fingerprint, game, start_s, end_s, verdict, score"
EDIT_COLUMNS = "game_id, start_s, end_s, field, value"
WAIT_FOR_WRITER_S = 30.0
LONGEST_USER_NAME = 100
BEST_SCORE = 5

Verdict = Literal["keep", "reject", "clear", "score"]  # "clear" withdraws a keep or a rejection
Field = Literal["in_s", "out_s", "title", "position"]
Stretch = tuple[str, float, float]  # a game's id, a start and an end
Method = Literal["default", "paper"]


@dataclass(frozen=True)
class Vote:
    """It names a stretch of a game, not a segment, so it outlives the analysis."""

    game_id: str  # in the column `fingerprint`, which is what an id starts as
    game: str
    start_s: float
    end_s: float
    verdict: Verdict
    score: int | None = None  # 1 to BEST_SCORE, with the verdict "score"

    @property
    def stretch(self) -> Stretch:
        return self.game_id, self.start_s, self.end_s


@dataclass(frozen=True)
class Edit:
    """A change to the row that a keep makes in the cut list. It names that keep's stretch."""

    game_id: str
    start_s: float
    end_s: float
    field: Field
    value: float | str | None  # None goes back to what the analysis gives

    @property
    def stretch(self) -> Stretch:
        return self.game_id, self.start_s, self.end_s


@dataclass(frozen=True)
class FeedbackSettings:
    """How one user's votes become a ranking. The last three are the paper's M, conf and thres."""

    method: Method = "default"
    shown: int = 20
    confidence: float = 0.5
    threshold: float = 0.01

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise UsageError(f"The feedback method is default or paper, not {self.method!r}.")
        if not 1 <= self.shown <= 10_000:
            raise UsageError(f"A round shows 1 to 10,000 plays, not {self.shown}.")
        if not (0 <= self.confidence <= 1 and 0 <= self.threshold <= 1):
            raise UsageError("The confidence and the threshold lie between 0 and 1.")


def user_name(typed: str) -> str:
    name = unicodedata.normalize("NFC", typed).strip()
    if not name or len(name) > LONGEST_USER_NAME or not name.isprintable():
        raise UsageError(f"A user's name is 1 to {LONGEST_USER_NAME} printable characters.")
    return name


def user_key(name: str) -> str:
    """Reduce a name to what identifies the user: `Ana` and `ana` are one."""
    return unicodedata.normalize("NFC", name.casefold())


def timestamp() -> str:
    """Give the time in a form that sorts with SQLite's own."""
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f")


class VoteStore:
    """Reading never creates or changes the file, so it works on a read-only archive.

    A browser's tab is named by the `timestamp` of its opening.
    """

    def __init__(self, archive: Path) -> None:
        self.path = archive / "votes.sqlite"

    def revision(self) -> int:
        """Changes with every write."""
        return self.path.stat().st_mtime_ns if self.path.exists() else 0

    def users(self) -> list[str]:
        """List each user once, as first spelled."""
        rows = self._read("SELECT user, min(id) FROM rounds GROUP BY user_key(user)")
        return [name for name, _ in rows]

    def rounds(self, user: str) -> list[list[Vote]]:
        """Oldest first."""
        rows = self._read(
            f"""SELECT round, {VOTE_COLUMNS} FROM votes JOIN rounds ON round = id
            WHERE user_key(user) = user_key(?) ORDER BY round, votes.rowid""",
            user_name(user),
        )
        return [[Vote(*row[1:]) for row in one] for _, one in groupby(rows, lambda row: row[0])]

    def edits(self, user: str) -> list[Edit]:
        """List the latest edit of each field of each stretch."""
        rows = self._read(
            f"""SELECT max(round), {EDIT_COLUMNS} FROM edits
            WHERE round IN (SELECT id FROM rounds WHERE user_key(user) = user_key(?))
            GROUP BY game_id, start_s, end_s, field""",
            user_name(user),
            since_version=2,
        )
        return [Edit(*row[1:]) for row in rows]

    def settings(self, user: str) -> FeedbackSettings:
        rows = self._read(
            """SELECT method, shown, confidence, threshold FROM settings
            WHERE user_key(user) = user_key(?) ORDER BY rowid DESC""",
            user_name(user),
        )
        return FeedbackSettings(*rows[0]) if rows else FeedbackSettings()

    def add_round(
        self, user: str, votes: Sequence[Vote], edits: Sequence[Edit] = (), tab: str | None = None
    ) -> None:
        name = user_name(user)
        with self._writing() as database:
            added = database.execute(
                "INSERT INTO rounds (user, cast_at, tab) VALUES (?, ?, ?)", [name, timestamp(), tab]
            ).lastrowid
            database.executemany(
                "INSERT INTO votes VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(added, *astuple(vote)) for vote in votes],
            )
            database.executemany(
                "INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?)",
                [(added, *astuple(edit)) for edit in edits],
            )

    def undo_round(self, user: str) -> list[Vote]:
        """Remove the user's latest round of votes and return them, if there is one."""
        votes, _ = self._undo(user, "id IN (SELECT round FROM votes)")
        return votes

    def undo_in_tab(self, user: str, tab: str) -> tuple[list[Vote], list[Edit]]:
        """Remove and return the latest round of that tab, or else from before it was opened."""
        return self._undo(user, "tab = ? OR cast_at < ?", tab, tab)

    def copy(self, from_id: str, to_id: str, to_name: str, later_s: float) -> None:
        """Give another game these votes and edits too, that much later and in the same rounds."""
        if not self.path.exists():
            return
        given = {"from": from_id, "to": to_id, "name": to_name, "later": later_s}
        with self._writing() as database:
            database.execute(
                """INSERT INTO votes
                SELECT round, :to, :name, start_s + :later, end_s + :later, verdict, score
                FROM votes WHERE fingerprint = :from EXCEPT SELECT * FROM votes""",
                given,
            )
            database.execute(
                """INSERT INTO edits
                SELECT round, :to, start_s + :later, end_s + :later, field,
                    CASE WHEN field IN ('in_s', 'out_s') THEN value + :later ELSE value END
                FROM edits WHERE game_id = :from EXCEPT SELECT * FROM edits""",
                given,
            )

    def save_settings(self, user: str, settings: FeedbackSettings) -> None:
        row = (user_name(user), *astuple(settings))
        with self._writing() as database:
            database.execute("DELETE FROM settings WHERE user_key(user) = user_key(?)", row[:1])
            database.execute("INSERT INTO settings VALUES (?, ?, ?, ?, ?)", row)

    def _undo(self, user: str, condition: str, *parameters: str) -> tuple[list[Vote], list[Edit]]:
        name = user_name(user)
        with self._writing() as database:
            latest = database.execute(
                f"SELECT max(id) FROM rounds WHERE user_key(user) = user_key(?) AND ({condition})",
                [name, *parameters],
            ).fetchone()

            def take(table: str, columns: str) -> list[tuple]:
                rows = database.execute(
                    f"SELECT {columns} FROM {table} WHERE round = ? ORDER BY rowid", latest
                ).fetchall()
                database.execute(f"DELETE FROM {table} WHERE round = ?", latest)
                return rows

            votes, edits = take("votes", VOTE_COLUMNS), take("edits", EDIT_COLUMNS)
            database.execute("DELETE FROM rounds WHERE id = ?", latest)
        return [Vote(*row) for row in votes], [Edit(*row) for row in edits]

    def _read(self, statement: str, *parameters: str, since_version: int = 1) -> list[tuple]:
        if not self.path.exists():
            return []
        with self._connection() as database:
            if self._version(database) < since_version:
                return []
            return database.execute(statement, parameters).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")  # queue here, rather than deadlock after a read
            if missing := MIGRATIONS[self._version(database) :]:
                for statement in chain(*missing, [f"PRAGMA user_version = {len(MIGRATIONS)}"]):
                    database.execute(statement)
            yield database
            database.execute("COMMIT")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        # The default rollback journal, since WAL does not work on network file systems.
        try:
            with closing(
                sqlite3.connect(self.path, timeout=WAIT_FOR_WRITER_S, isolation_level=None)
            ) as database:
                database.create_function("user_key", 1, user_key, deterministic=True)
                yield database
        except sqlite3.Error as error:
            raise ArchiveError(f"The votes in {self.path} cannot be used: {error}.") from error

    def _version(self, database: sqlite3.Connection) -> int:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            raise ArchiveError(f"{self.path} is from a newer release. Upgrade highlights.")
        return int(version)
