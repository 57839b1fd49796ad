"""A walk's output file and its checkpoint file, kept in step, in the command's format.

A checkpoint is JSON Lines: a header, then one line for each item that the component stored, with
the length and checksum that the output had then. Output past the last whole line is set aside on
resuming, and fetched again.
"""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from . import _home
from ._errors import LastpageError
from ._output import Extent, Output, is_locked_by_another

HEADER = b'{"lastpage_checkpoint":1}\n'


class Journal:
    def __init__(self, checkpoint: Path | None, out: Path | None) -> None:
        self._file: BinaryIO | None = None
        self._out: Output | None = None
        self._items: dict[str, str] = {}
        # Counted even with no output file, so that no later run takes a file that lacks
        # the earlier records for the whole.
        self._extent = Extent()
        # The checkpoint's whole lines, until it has been cut back to them.
        self._untrimmed: int | None = 0
        with ExitStack() as files:
            try:
                if checkpoint:
                    file = files.enter_context(open(checkpoint, "a+b", opener=_home.private))
                    self._file = file
                    self._read(file, checkpoint)
                if out:
                    self._require_same_output(out, checkpoint)
                    records = files.enter_context(open(out, "ab"))
                    self._out = Output(records, out, self._extent, is_resumed=bool(self._items))
            except OSError as error:
                raise LastpageError("bad_file", f"{error.filename}: {error.strerror}") from error
            self.close = files.pop_all().close

    def _read(self, file: BinaryIO, path: Path) -> None:
        if is_locked_by_another(file):
            raise _refusal(path, "another run is using this checkpoint.")
        file.seek(0)
        header = file.readline(100)
        if not HEADER.startswith(header):
            if header.startswith(b'{"lastpage_checkpoint"'):
                raise _refusal(path, "it is from a newer release. Upgrade lastpage.")
            raise _refusal(path, "it is not a checkpoint.")
        self._untrimmed = len(header) if header == HEADER else 0
        for text in file:
            if not text.endswith(b"\n"):
                break
            try:
                line = json.loads(text)
                self._items[line["key"]] = line["value"]
                self._extent = Extent(int(line["out_bytes"]), int(line["out_crc32"]))
            except (ValueError, KeyError, TypeError):
                damaged = "the checkpoint is damaged. Remove it to start again."
                raise _refusal(path, damaged) from None
            self._untrimmed += len(text)

    def _require_same_output(self, out: Path, checkpoint: Path | None) -> None:
        if not self._extent.begins(out):
            advice = f"Name that file as `out`, or remove {checkpoint} to start again."
            raise _refusal(out, f"it is not the output that the checkpoint wrote. {advice}")

    def emit(self, lines: str) -> None:
        content = lines.encode()
        if self._out:
            # The records must be on disk before a line that counts them can be.
            self._out.write(content, sync=self._file is not None)
        self._extent = self._extent.plus(content)

    def finish(self, is_complete: bool) -> None:
        if self._out:
            self._out.finish(is_complete)

    def get(self, key: str, /) -> str | None:
        return self._items.pop(key, None)

    def set(self, key: str, value: str, lifetime: float | None, /) -> None:
        assert self._file, "the component stores items only for a checkpoint"
        # This waits for the first write, by which time the component has accepted the checkpoint.
        if self._untrimmed is not None:
            self._file.truncate(self._untrimmed)
            self._file.write(b"" if self._untrimmed else HEADER)
            self._untrimmed = None
        out = {"out_bytes": self._extent.length, "out_crc32": self._extent.crc32}
        line = json.dumps({"key": key, "value": value, **out}, separators=(",", ":"))
        self._file.write(f"{line}\n".encode())
        self._file.flush()


def _refusal(path: Path, why: str) -> LastpageError:
    return LastpageError("bad_checkpoint", f"{path}: {why}")
