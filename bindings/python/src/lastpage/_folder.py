"""Lets a run read and write the files of a folder, by the keys that the WIT gives under `replay`."""

import gzip
import hashlib
import os
import shutil
import tempfile
import zlib
from io import BufferedIOBase
from pathlib import Path

from . import _home
from ._errors import LastpageError

LONGEST_LINE = 130 << 20
# What `Folder` raises of a file that cannot be used.
FAULTS = (OSError, EOFError, ValueError, zlib.error)


class Folder:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise LastpageError("bad_receipt", f"{path}: it is not a folder.")
        self.path = path
        self._readers: dict[str, BufferedIOBase] = {}

    def load(self, key: str) -> str:
        name, *place = key.split("/")
        path = self.path / name
        # A link could lead out of the folder, and a pipe might never end.
        if path.is_symlink() or not path.is_file():
            raise OSError("it is not a regular file" if os.path.lexists(path) else "it is missing")
        if place == ["sha256"]:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        if name not in self._readers:
            self._readers[name] = gzip.GzipFile(path) if name.endswith(".gz") else path.open("rb")
        reader, (offset, length) = self._readers[name], map(int, place)
        reader.seek(offset)
        content = reader.read(length)
        rest = b"" if content.endswith(b"\n") else reader.readline(LONGEST_LINE)
        if len(rest) == LONGEST_LINE:
            raise ValueError(f"a line is over the limit of {LONGEST_LINE >> 20} MiB")
        return (content + rest).decode()

    def append(self, name: str, text: str) -> None:
        """Gzip streams that follow one another are read as one."""
        with open(self.path / name, "ab", opener=_home.private) as file:
            file.write(gzip.compress(text.encode(), 2) if name.endswith(".gz") else text.encode())

    def close(self) -> None:
        while self._readers:
            self._readers.popitem()[1].close()


class NewReceipt(Folder):
    """A receipt that is being written. It has another name until it is whole."""

    def __init__(self, path: Path) -> None:
        try:
            if os.path.lexists(path) and (not path.is_dir() or any(path.iterdir())):
                why = "it exists, and a receipt is never overwritten. Name a new folder."
                raise LastpageError("bad_file", f"{path}: {why}")
            path.parent.mkdir(parents=True, exist_ok=True)
            super().__init__(Path(tempfile.mkdtemp(prefix=".partial-receipt-", dir=path.parent)))
        except OSError as error:
            raise LastpageError("bad_file", f"{path}: {error.strerror}") from error
        self._final_path = path
        self._is_whole = False

    def finish(self) -> None:
        super().close()
        for path in self.path.iterdir():
            with path.open("ab") as file:
                os.fsync(file.fileno())
        self._is_whole = True
        self.path.rename(self._final_path)

    def close(self) -> None:
        super().close()
        if not self._is_whole:
            shutil.rmtree(self.path, ignore_errors=True)
