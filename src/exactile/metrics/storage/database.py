"""The SQLite file. Its schema is a stored format: see docs/server.md.

Python gives up the GIL for each row that it reads or writes, and beside a busy thread takes
milliseconds to win it back. So rows go many to a statement, and come back joined into one.
"""

import contextlib
import json
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from exactile._kernel import Bucket, Counts
from exactile.metrics.storage.buckets import start_of
from exactile.metrics.storage.labels import check_text, read_labels
from exactile.metrics.storage.recorder import KINDS, SeriesState
from exactile.metrics.storage.tiers import Stretch

APPLICATION_ID = int.from_bytes(b"XTIL")
VERSION = 3

_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
    """CREATE TABLE series (
        id INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, labels TEXT NOT NULL,
        sampled INTEGER NOT NULL, lifetime BLOB NOT NULL
    )""",
    """CREATE TABLE buckets (
        width INTEGER NOT NULL, start INTEGER NOT NULL, series INTEGER NOT NULL, bucket BLOB NOT NULL,
        PRIMARY KEY (width, start, series)
    )""",
    "CREATE TABLE runs (start REAL PRIMARY KEY, end REAL NOT NULL)",
    "CREATE TABLE state (key TEXT PRIMARY KEY, json TEXT NOT NULL)",
)
# Hops from each start to the next, without visiting the series in between.
_STARTS = """
WITH RECURSIVE found(at) AS (
    SELECT min(start) FROM buckets WHERE width = :width AND start >= :start
    UNION ALL
    SELECT (SELECT min(start) FROM buckets WHERE width = :width AND start > at) FROM found WHERE at < :end
    LIMIT :most
)
SELECT json_group_array(at) FROM found WHERE at < :end
"""
_CHOSEN_BUCKETS = """
FROM buckets WHERE width = ?
AND start IN (SELECT value FROM json_each(?)) AND series IN (SELECT value FROM json_each(?))
"""
# A bucket takes up to 260 kB, so this bounds a batch's memory.
BATCH = 256
# Old builds of SQLite take no more in one statement.
_MAX_PARAMETERS = 999
# Checking a larger file would delay the start by seconds. Each bucket is still checked when it is read.
_CHECKED_BYTES = 64 << 20


class Database:
    """With no `path` it is a temporary file that the system removes. Threads may share one."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.damage: str | None = None
        self._name = str(path or "in the temporary folder")
        self._lock = threading.RLock()
        try:
            self._db = sqlite3.connect(
                path.absolute() if path else "", timeout=0.5, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise OSError(f"can't open the database {self._name}: {error}") from None

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextlib.contextmanager
    def opening(self, migrate: Callable[[int], None]) -> Iterator[None]:
        """One transaction, which creates, migrates or checks the file. If it fails, the file is as it was."""
        try:
            # The lock is kept until the end, so that two servers can't share a file.
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            self._db.execute("PRAGMA journal_size_limit = 262144")
            self._db.execute("PRAGMA secure_delete = OFF")
            self._db.execute("BEGIN EXCLUSIVE")
            self._prepare(migrate)
            yield
            self._db.execute("COMMIT")
        except BaseException as error:
            self._db.close()
            raise self._explained(error) from None

    def create_tables(self) -> None:
        for statement in _SCHEMA:
            self._db.execute(statement)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            try:
                self._db.execute("BEGIN")
                with self._db:
                    yield
            except sqlite3.Error as error:
                raise OSError(f"can't write to the database {self._name}: {error}") from None

    def execute(self, statement: str, parameters: Sequence[Any] = ()) -> sqlite3.Cursor:
        """Run a statement, within `opening` or a transaction."""
        return self._db.execute(statement, parameters)

    @property
    def bytes_used(self) -> int:
        pages = "page_count - freelist_count"
        tables = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        return int(self._value(f"SELECT ({pages}) * page_size FROM {tables}"))

    def fit_file(self, limit: int) -> None:
        """Give the free pages back to the system, if the file is larger than `limit`."""
        if self.path and self.path.stat().st_size > limit:
            with self._lock, contextlib.suppress(sqlite3.OperationalError):  # no room for the copy
                self._db.execute("VACUUM")

    def state(self, key: str, default: Any) -> Any:
        text = self._value("SELECT max(json) FROM state WHERE key = ?", (key,))
        return json.loads(text or "null") or default

    def write_state(self, **documents: Any) -> None:
        self._insert("state", [(key, json.dumps(document)) for key, document in documents.items()])

    def series(self) -> Iterator[SeriesState]:
        for number, kind, name, labels, sampled, packed in self.execute("SELECT * FROM series").fetchall():
            (lifetime,) = Bucket.unpack(packed)
            identity = checked_identity(number, kind, name, labels)
            yield SeriesState(*identity, lifetime.start, bool(sampled), lifetime.before, lifetime)

    def write_series(self, states: Iterable[SeriesState]) -> None:
        rows = []
        for number, kind, name, labels, last_seen, sampled, value, lifetime in states:
            packed = Bucket(lifetime or Counts(), number, last_seen, value).pack()
            rows.append((number, kind, name, json.dumps(dict(labels)), sampled, packed))
        self._insert("series", rows)

    def delete_series(self, ids: Iterable[int]) -> None:
        """Delete series. Their buckets are left to expire, since finding them takes a pass over the file."""
        self.execute("DELETE FROM series WHERE id IN (SELECT value FROM json_each(?))", (json.dumps([*ids]),))

    def runs(self) -> list[tuple[float, float]]:
        rows = self.execute("SELECT * FROM runs ORDER BY start")
        return [(float(start), float(end)) for start, end in rows]

    def write_runs(self, runs: Sequence[tuple[float, float]], *, alone: bool = False) -> None:
        if alone:
            self.execute("DELETE FROM runs")
        self._insert("runs", runs)

    def starts(self, stretch: Stretch, most: int = -1) -> list[int]:
        """The starts in `stretch` at which any series has a bucket."""
        found: list[int] = json.loads(self._value(_STARTS, {**stretch._asdict(), "most": most}))
        return sorted(found)

    def buckets(self, width: int, starts: Sequence[int], ids: Sequence[int]) -> Iterator[list[Bucket]]:
        """Those series' buckets at the ascending `starts`, in batches, oldest first."""
        starts_each = max(1, BATCH // max(len(ids), 1))
        id_lists = [json.dumps(ids[at : at + BATCH]) for at in range(0, len(ids), BATCH)]
        for at in range(0, len(starts), starts_each):
            for id_list in id_lists:
                found = self._unpacked((width, json.dumps(starts[at : at + starts_each]), id_list))
                yield sorted(found, key=start_of) if starts_each > 1 else found

    def write_buckets(self, width: int, buckets: Iterable[Bucket]) -> None:
        rows = sorted((width, bucket.start, bucket.series, bucket.pack()) for bucket in buckets)
        self._insert("buckets", rows)

    def delete_buckets(self, stretch: Stretch) -> None:
        self.execute("DELETE FROM buckets WHERE width = ? AND start >= ? AND start < ?", stretch)

    def delete_own_buckets(self, width: int, starts: Sequence[int], series: int) -> None:
        self.execute(f"DELETE {_CHOSEN_BUCKETS}", (width, json.dumps(starts), json.dumps([series])))

    def _insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        size = len(rows[0]) if rows else 1
        for at in range(0, len(rows), each := _MAX_PARAMETERS // size):
            some = rows[at : at + each]
            marks = ", ".join([f"({', '.join('?' * size)})"] * len(some))
            self.execute(f"INSERT OR REPLACE INTO {table} VALUES {marks}", [x for row in some for x in row])

    def _value(self, query: str, parameters: Any = ()) -> Any:
        with self._lock:
            try:
                return self._db.execute(query, parameters).fetchall()[0][0]
            except sqlite3.Error as error:
                raise OSError(f"can't read the database {self._name}: {error}") from None

    def _unpacked(self, chosen: tuple[int, str, str]) -> list[Bucket]:
        joined = self._value(f"SELECT CAST(group_concat(bucket, '') AS BLOB) {_CHOSEN_BUCKETS}", chosen)
        with contextlib.suppress(ValueError):
            return Bucket.unpack(joined or b"")
        # One damaged bucket must not hold up the others, nor the upkeep of the file.
        with self._lock:
            rows = self.execute(f"SELECT CAST(bucket AS BLOB) {_CHOSEN_BUCKETS}", chosen).fetchall()
        found = []
        for (packed,) in rows:
            try:
                found += Bucket.unpack(packed)
            except ValueError as error:
                self.damage = f"the database {self._name} is damaged, so some history is missing: {error}"
        return found

    def _prepare(self, migrate: Callable[[int], None]) -> None:
        application, version, tables = self.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        size = self.path.stat().st_size if self.path else 0
        # SQLite takes a one-byte file for an empty database.
        if not (application or version or tables or size == 1):
            self.create_tables()
        elif application != APPLICATION_ID:
            raise UnusableError("is not an exactile database")
        elif not 1 <= version <= VERSION:
            raise UnusableError(f"has format version {version}, and this exactile reads up to {VERSION}")
        else:
            is_checked = version == 1 or size <= _CHECKED_BYTES
            if is_checked and (verdict := self.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                raise ValueError(verdict)
            if version < VERSION:
                migrate(version)
                self.execute(f"PRAGMA user_version = {VERSION}")
            if size <= _CHECKED_BYTES:
                for (packed,) in self.execute("SELECT bucket FROM buckets"):
                    Bucket.unpack(packed)

    def _explained(self, error: BaseException) -> BaseException:
        code = getattr(error, "sqlite_errorname", "")
        if code == "SQLITE_BUSY":
            return OSError(f"the database {self._name} is in use by another program")
        if code.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_FULL")):
            return OSError(f"can't open the database {self._name}: {error}")
        if not isinstance(error, sqlite3.Error | ValueError | TypeError | LookupError):
            return error
        fault = error if isinstance(error, UnusableError) else f"is damaged or is not a database ({error})"
        return ValueError(f"{self._name} {fault}; it was left as it is. Move it aside or name another file")


class UnusableError(ValueError):
    """A sound file that can't be used. The text goes after its name."""


def checked_identity(number: int, kind: Any, name: Any, labels: Any) -> tuple[int, Any, str, dict[str, str]]:
    if kind not in KINDS:
        raise ValueError("a series is of no known kind")
    return number, kind, check_text(name, "name"), read_labels(json.loads(labels))
