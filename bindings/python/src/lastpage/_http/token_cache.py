"""The gate's token cache: files in `tokens` under `LASTPAGE_HOME`, which the command shares.

Where that folder cannot be written, tokens that can be had again are kept in memory.
"""

import os
import secrets
import tempfile
import threading
from typing import Protocol

import portalocker

from .. import _home
from .._errors import LastpageError
from .._fork import in_each_child
from .reply import Failure

_MEMORY_KEY = secrets.token_urlsafe(32)
_texts: dict[str, str] = {}
_locks: dict[str, threading.Lock] = {}
in_each_child(_locks.clear)


class Entry(Protocol):
    """It is locked until it is closed."""

    def read(self) -> str | None: ...

    def write(self, text: str) -> None: ...

    def close(self) -> None: ...


def key() -> str:
    try:
        return _home.key()
    except LastpageError:
        return _MEMORY_KEY


def lock(name: str, *, must_last: bool) -> Entry:
    try:
        # Nothing is written under a key that ends with this process.
        _home.key()
        return _File(name)
    except (OSError, LastpageError):
        if must_last:
            raise
        return _Memory(name)


class _File:
    def __init__(self, name: str) -> None:
        self._path = _home.folder() / "tokens" / name
        self._path.parent.mkdir(exist_ok=True)
        self._lock = open(f"{self._path}.lock", "ab", opener=_home.private)  # noqa: SIM115
        try:
            portalocker.lock(self._lock, portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.LockException as error:
            self._lock.close()
            if isinstance(error, portalocker.AlreadyLocked):
                raise Failure("busy", "") from None
            raise OSError(f"{self._path}.lock cannot be locked") from error

    def read(self) -> str | None:
        return self._path.read_text(errors="replace") if self._path.exists() else None

    def write(self, text: str) -> None:
        """A crash leaves the old text or the new, whole."""
        with tempfile.NamedTemporaryFile("w", dir=self._path.parent, delete=False) as draft:
            draft.write(text)
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, self._path)

    def close(self) -> None:
        # Closing alone would leave the lock with a child that has been forked meanwhile.
        portalocker.unlock(self._lock)
        self._lock.close()


class _Memory:
    def __init__(self, name: str) -> None:
        self._name = name
        if not _locks.setdefault(name, threading.Lock()).acquire(blocking=False):
            raise Failure("busy", "")

    def read(self) -> str | None:
        return _texts.get(self._name)

    def write(self, text: str) -> None:
        _texts[self._name] = text

    def close(self) -> None:
        _locks[self._name].release()
