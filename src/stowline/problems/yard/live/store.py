"""The SQLite database in a yard's folder: its schema, its lock and its transactions."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from stowline.core.errors import InputError, StorageError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"Stow")
DATABASE = "yard.sqlite"
LOCK = "yard.lock"

# Times are seconds since 1970. The columns of type BLOB hold JSON, apart from the arrays in `meta`.
SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value BLOB NOT NULL);

-- The journal only grows, and opening a yard reads none of it.
CREATE TABLE events (
    event INTEGER PRIMARY KEY, event_id TEXT NOT NULL UNIQUE, body BLOB NOT NULL, receipt BLOB
);
CREATE INDEX events_with_receipts ON events (event) WHERE receipt IS NOT NULL;
CREATE TABLE moves (
    move INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, container TEXT NOT NULL,
    visit INTEGER NOT NULL, done BLOB, advised BLOB, was_asked INTEGER NOT NULL
);
CREATE TABLE visits (
    visit INTEGER PRIMARY KEY, arrival REAL NOT NULL, departure REAL, is_stock INTEGER NOT NULL,
    facts BLOB NOT NULL
);
CREATE TABLE revisions (
    visit INTEGER NOT NULL, container TEXT NOT NULL, known REAL NOT NULL, planned REAL,
    call TEXT NOT NULL, is_appointment INTEGER NOT NULL
);

-- The present state is written in the same transaction as the journal.
CREATE TABLE stock (container TEXT PRIMARY KEY, slot BLOB, stay BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE closures (stack BLOB PRIMARY KEY, is_closed INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE reservations (container TEXT PRIMARY KEY, reservation BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE outbound_calls (name TEXT PRIMARY KEY, call BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE inbound_calls (name TEXT PRIMARY KEY, call BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE early_news (container TEXT PRIMARY KEY, news BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE days (day TEXT PRIMARY KEY, tally BLOB NOT NULL) WITHOUT ROWID;
"""

encode = msgspec.json.Encoder().encode


class Store:
    """An open database, which no other yard can open meanwhile."""

    def __init__(self, folder: Path):
        self.path = folder.absolute() / DATABASE
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot be a yard's folder: {error.strerror}", folder) from None
        with contextlib.ExitStack() as opened:
            opened.callback(_lock(folder).close)
            with self.opening():
                self._db = _connect(self.path)
                opened.callback(self._db.close)
                self._prepare()
            self._opened = opened.pop_all()
        self.execute = self._db.execute
        self.execute_many = self._db.executemany

    def close(self) -> None:
        """Close the database, and release the lock."""
        self._opened.close()

    @contextlib.contextmanager
    def opening(self) -> Iterator[None]:
        """Report a file that cannot be read as a wrong input."""
        try:
            yield
        except sqlite3.OperationalError as error:
            raise InputError(f"cannot be opened: {error}", self.path) from None
        except (sqlite3.Error, msgspec.DecodeError) as error:
            cause = f"is damaged ({error}); restore a copy, or send a stock event to a new folder"
            raise InputError(cause, self.path) from None

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """Report a failure of the database as a `StorageError`."""
        try:
            yield
        except (sqlite3.Error, msgspec.DecodeError) as error:
            raise StorageError(f"{self.path}: {error}") from error

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the writes of the block durable together, or undo them all."""
        self._db.execute("BEGIN IMMEDIATE")
        try:
            yield
            self._db.execute("COMMIT")
        except BaseException:
            self._db.rollback()
            raise

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        """Return a connection that sees the database as it is now, and keeps no writer waiting."""
        with contextlib.closing(_connect(self.path)) as db:
            db.execute("BEGIN")
            yield db

    def value(self, query: str, *parameters: object) -> Any:
        """Return the first column of a query's first row, or None if it has no row."""
        row = self._db.execute(query, parameters).fetchone()
        return row[0] if row else None

    def get(self, key: str) -> bytes | None:
        """Return a value of the table `meta`."""
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def put(self, key: str, value: bytes | None) -> None:
        """Set a value of the table `meta`, or with None remove it."""
        if value is None:
            self._db.execute("DELETE FROM meta WHERE key = ?", (key,))
        else:
            self._db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))

    def _prepare(self) -> None:
        """Check the file's version, or give an empty file its tables."""
        is_empty = not self.value("SELECT count(*) FROM sqlite_master")
        version = self.value("PRAGMA user_version")
        if not is_empty and self.value("PRAGMA application_id") != APPLICATION_ID:
            raise InputError("is not the state of a yard", self.path)
        if version > FORMAT_VERSION:
            cause = f"has format {version}, and this Stowline reads up to {FORMAT_VERSION}"
            raise InputError(f"{cause}; open it with a newer Stowline", self.path)
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = FULL")
        self._db.execute("PRAGMA fullfsync = ON")  # On macOS, a plain fsync is not durable.
        if is_empty:
            self._db.executescript(
                f"BEGIN IMMEDIATE; {SCHEMA} PRAGMA application_id = {APPLICATION_ID};"
                f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, isolation_level=None, check_same_thread=False)


def _lock(folder: Path) -> sqlite3.Connection:
    """Hold a lock on an empty database. That works on every system, and ends with the process."""
    with contextlib.ExitStack() as opened:
        try:
            lock = opened.enter_context(contextlib.closing(_connect(folder / LOCK)))
            # A process that has just been killed may take a moment to let go.
            lock.execute("PRAGMA busy_timeout = 500")
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError("is in use by another server or program", folder) from None
            raise InputError(f"cannot be locked: {error}", folder / LOCK) from None
        opened.pop_all()
    return lock
