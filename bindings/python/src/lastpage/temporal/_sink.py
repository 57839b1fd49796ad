"""Where workers keep records and checkpoints: named objects, each written whole and only once."""

import os
import tempfile
from pathlib import Path
from typing import Protocol

from .._errors import LastpageError

PROBE = "lastpage-sink"


class Sink(Protocol):
    """Either method raises `store_failed`."""

    def read(self, name: str) -> bytes | None: ...

    def create(self, name: str, content: bytes) -> bool:
        """False if the name was taken, in which case nothing changes."""


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()

    def read(self, name: str) -> bytes | None:
        try:
            return (self._root / name).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._failure(name, error) from error

    def create(self, name: str, content: bytes) -> bool:
        path = self._root / name
        try:
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".") as draft:
                draft.write(content)
                draft.flush()
                os.fsync(draft.fileno())
                try:
                    # Unlike a rename, a link never replaces a file.
                    os.link(draft.name, path)
                except FileExistsError:
                    return False
            _sync(path.parent)
        except OSError as error:
            raise self._failure(name, error) from error
        return True

    def _failure(self, name: str, error: OSError) -> LastpageError:
        return LastpageError("store_failed", f"{self._root / name}: {error.strerror}.")


def _sync(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def open_sink(place: str | os.PathLike[str]) -> Sink:
    """Checks that it can be written, and that it keeps the first of two writes."""
    sink = _at(os.fspath(place))
    sink.create(PROBE, b"")
    if sink.create(PROBE, b""):
        why = "it ignores `If-None-Match`, so two workers could overwrite each other's pages"
        raise LastpageError("bad_options", f"{place} cannot be a sink: {why}.")
    return sink


def _at(place: str) -> Sink:
    scheme, is_url, rest = place.partition("://")
    if place and not is_url:
        return Folder(Path(place))
    bucket, _, prefix = rest.partition("/")
    if scheme.lower() != "s3" or not bucket:
        raise LastpageError("bad_options", "A sink is a folder, or `s3://BUCKET/PREFIX`.")
    try:
        from ._s3 import Bucket
    except ImportError as error:
        advice = "An S3 sink needs botocore. Install `lastpage[temporal,aws]`."
        raise LastpageError("bad_options", advice) from error
    return Bucket(bucket, prefix)
