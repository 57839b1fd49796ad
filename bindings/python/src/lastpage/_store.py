"""Where cursors and the pages behind them are kept."""

import base64
import hmac
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Awaitable
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Protocol

import portalocker

from . import _home
from ._errors import LastpageError
from ._fork import hold_across_forks

VERSION = 1
NEVER = 2**63 - 1
SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS items
    (key TEXT PRIMARY KEY, expires_ms INTEGER NOT NULL, value TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS items_by_expiry ON items (expires_ms);
CREATE TABLE IF NOT EXISTS holdings
    (key TEXT PRIMARY KEY, holder TEXT NOT NULL, bytes INTEGER NOT NULL);
CREATE TRIGGER IF NOT EXISTS item_dropped AFTER DELETE ON items
    BEGIN DELETE FROM holdings WHERE key = old.key; END;
PRAGMA user_version = {VERSION};
"""
USED_BYTES = """
SELECT (page_count - freelist_count) * page_size
FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
# The first release did not say whose an item was.
DROP_OLDEST_IF_NOBODYS = """
DELETE FROM items
WHERE rowid = (SELECT min(rowid) FROM items) AND key NOT IN (SELECT key FROM holdings)
"""
# The new item counts towards its holder. Finding the largest reads every row, so a sixteenth goes
# at once.
DROP_FROM_LARGEST = """
DELETE FROM items WHERE key IN (
    SELECT key FROM (
        SELECT key, held, sum(bytes) OVER (ORDER BY holdings.rowid) - bytes AS older
        FROM holdings JOIN (
            SELECT holder, sum(bytes) AS held
            FROM (SELECT holder, bytes FROM holdings UNION ALL SELECT ?, ?)
            GROUP BY holder ORDER BY held DESC LIMIT 1
        ) USING (holder))
    WHERE older <= held / 16)
"""
# `Store.set` has no argument for this, and a subclass of `SqliteStore` may have overridden it.
_holder = ContextVar("holder", default="")


class Store(Protocol):
    """Holds sealed text. Its methods are called from many threads, or may be `async` for `acall`."""

    def get(self, key: str, /) -> str | bytes | Awaitable[str | bytes | None] | None:
        """The value last set, or None."""

    def set(self, key: str, value: str, lifetime: float | None, /) -> object:
        """Keeps a value. It may be dropped after `lifetime` seconds."""


class SqliteStore:
    """A store that threads and processes can share.

    Past `max_bytes`, the caller who holds the most gives up their oldest items.
    The default `path` is the command's, in `LASTPAGE_HOME`. With `":memory:"`, no file is written.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, max_bytes: int = 512 << 20
    ) -> None:
        self._path = path
        self._max_bytes = max_bytes
        # A child would also inherit SQLite's own note of a transaction that was under way.
        self._lock = hold_across_forks(threading.RLock())
        # By process: a connection must be neither used nor closed after a fork.
        self._connections: dict[int, sqlite3.Connection] = {}

    def get(self, key: str, /) -> str | None:
        query = "SELECT value FROM items WHERE key = ? AND expires_ms > ?"
        with self._lock:
            row = self._connection().execute(query, (key, _now_ms())).fetchone()
        return None if row is None else str(row[0])

    def set(self, key: str, value: str, lifetime: float | None, /) -> None:
        holder = _holder.get()
        expires_ms = NEVER if lifetime is None else _now_ms() + round(lifetime * 1000)
        with self._lock, self._connection() as change:
            change.execute("DELETE FROM items WHERE expires_ms <= ?", (_now_ms(),))
            change.execute("DELETE FROM items WHERE key = ?", (key,))
            while change.execute(USED_BYTES).fetchone()[0] + len(value) > self._max_bytes:
                if not (
                    change.execute(DROP_OLDEST_IF_NOBODYS).rowcount
                    or change.execute(DROP_FROM_LARGEST, (holder, len(value))).rowcount
                ):
                    message = "an item is larger than its caller's share of the store"
                    raise LastpageError("store_failed", message)
            change.execute("INSERT INTO items VALUES (?, ?, ?)", (key, expires_ms, value))
            change.execute("REPLACE INTO holdings VALUES (?, ?, ?)", (key, holder, len(value)))

    def _connection(self) -> sqlite3.Connection:
        process = os.getpid()
        if process not in self._connections:
            path = Path(self._path or _home.folder() / "cursors.db")
            connection = _connect(path) if str(path) == ":memory:" else _connect_to_file(path)
            self._connections[process] = connection
            weakref.finalize(self, _close, connection, process)
        return self._connections[process]


class Share:
    """One caller's way into a `SqliteStore`, which sees only a keyed digest of their name."""

    def __init__(self, store: SqliteStore, key: str, caller: str) -> None:
        digest = hmac.digest(key.encode(), caller.encode(errors="replace"), "sha256")
        self._store, self._holder = store, base64.urlsafe_b64encode(digest[:12]).decode()

    def get(self, key: str, /) -> str | None:
        return self._store.get(key)

    def set(self, key: str, value: str, lifetime: float | None, /) -> None:
        before = _holder.set(self._holder)
        try:
            self._store.set(key, value, lifetime)
        finally:
            _holder.reset(before)


def _connect_to_file(path: Path) -> sqlite3.Connection:
    # SQLite does not wait for another process that is switching the journal mode, so take turns.
    with open(path.with_suffix(".lock"), "ab", opener=_home.private) as turn:
        portalocker.lock(turn, portalocker.LOCK_EX)
        # Only a new file is opened: closing an old one would drop this process's locks on it.
        with suppress(FileExistsError):
            open(path, "xb", opener=_home.private).close()
        return _connect(path)


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=10, isolation_level="IMMEDIATE", check_same_thread=False
    )
    if connection.execute("PRAGMA user_version").fetchone()[0] > VERSION:
        connection.close()
        raise LastpageError("store_failed", f"{path} is from a newer release. Upgrade lastpage.")
    connection.executescript(SCHEMA)
    return connection


def _close(connection: sqlite3.Connection, process: int) -> None:
    if os.getpid() == process:
        connection.close()


def _now_ms() -> int:
    return time.time_ns() // 1_000_000
