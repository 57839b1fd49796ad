"""A file of records, which has one writer and is checked before a verdict is given of it."""

import logging
import os
import shutil
import zlib
from pathlib import Path
from typing import BinaryIO, NamedTuple

import portalocker

from ._errors import LastpageError

log = logging.getLogger("lastpage")


class Extent(NamedTuple):
    """The length and CRC-32 of what a file should hold."""

    length: int = 0
    crc32: int = 0

    def plus(self, content: bytes) -> "Extent":
        return Extent(self.length + len(content), zlib.crc32(content, self.crc32))

    def begins(self, path: Path) -> bool:
        found = Extent()
        if self.length and path.is_file():
            with path.open("rb") as file:
                while block := file.read(min(self.length - found.length, 1 << 20)):
                    found = found.plus(block)
        return found == self


def is_locked_by_another(file: BinaryIO) -> bool:
    """Takes the lock that the command takes, if it is free."""
    try:
        portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
    except portalocker.AlreadyLocked:
        return True
    except portalocker.LockException:
        log.debug("%s cannot be locked, so only the check at the end guards it", file.name)
    return False


class Output:
    """Leaves the file as it is until there is something to write."""

    def __init__(self, file: BinaryIO, path: Path, extent: Extent, *, is_resumed: bool) -> None:
        self._file = file
        self._path = path
        self._is_resumed = is_resumed
        self._is_as_found = True
        # A device or a pipe has nothing to lock, cut or check.
        self._is_regular = path.is_file()
        self._extent = extent
        if self._is_regular and is_locked_by_another(file):
            raise LastpageError("bad_file", f"{path}: another run is writing this file.")

    def write(self, content: bytes, *, sync: bool) -> None:
        self._cut(keeps_the_rest=self._extent.length > 0)
        self._file.write(content)
        self._file.flush()
        if sync:
            os.fsync(self._file.fileno())
        self._extent = self._extent.plus(content)

    def finish(self, is_complete: bool) -> None:
        """Fails unless the file holds exactly our records. With none, only a complete walk replaces it."""
        if self._is_regular and (is_complete or self._extent.length):
            # The file may be newer than the checkpoint, even if that counts no record.
            self._cut(keeps_the_rest=self._is_resumed)
            is_whole = self._path.is_file() and self._path.stat().st_size == self._extent.length
            if not (is_whole and self._extent.begins(self._path)):
                raise self._meddled()

    def _cut(self, *, keeps_the_rest: bool) -> None:
        """Makes the file end where our records do."""
        length, ours = os.fstat(self._file.fileno()).st_size, self._extent.length
        was_as_found, self._is_as_found = self._is_as_found, False
        if length == ours or not self._is_regular:
            return
        if not was_as_found or length < ours:
            raise self._meddled()
        if keeps_the_rest:
            # This is a page that a crash left unaccounted for, or else somebody's own lines.
            with self._path.open("rb") as rest, open(f"{self._path}.cut", "ab") as kept:
                rest.seek(ours)
                shutil.copyfileobj(rest, kept)
            message = "%s has lines that the checkpoint does not count. They are moved to %s."
            log.warning(message, self._path, kept.name)
        self._file.truncate(ours)

    def _meddled(self) -> OSError:
        return OSError(f"{self._path}: something else changed or removed it during the run")
