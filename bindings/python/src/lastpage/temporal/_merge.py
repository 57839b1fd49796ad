"""What a merge reads from the sink, and what it writes there."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from .._errors import LastpageError
from ._share import Item
from ._sink import Sink

FILE_BYTES = 32 << 20


class Inputs:
    """Answers the component's loads of `records/SHARE/N`, which come in order."""

    def __init__(self, shares: Sequence[Iterator[Item]]) -> None:
        self._shares = [enumerate(items) for items in shares]

    def get(self, key: str, /) -> str | None:
        _, share, wanted = key.split("/")
        for number, item in self._shares[int(share)]:
            assert number == int(wanted), "the component reads each share once, in order"
            return item.records
        return None

    def set(self, key: str, value: str, lifetime: float | None, /) -> None:
        raise AssertionError("a merge stores nothing")


class Output:
    """Numbered files of records, then the report, whose presence says that they are all there."""

    def __init__(self, sink: Sink, folder: str) -> None:
        self._sink = sink
        self._folder = folder
        self._files = 0
        self._held = bytearray()

    def write(self, lines: str) -> None:
        if len(self._held) >= FILE_BYTES:
            self._flush()
        self._held += lines.encode()

    def finish(self, report: dict[str, Any]) -> dict[str, Any]:
        """Gives the report as stored, which may be that of an earlier attempt."""
        self._flush()
        name = f"{self._folder}/report.json"
        if not self._sink.create(name, f"{json.dumps(report, indent=2)}\n".encode()):
            report = json.loads(self._sink.read(name) or "")
        return report

    def _flush(self) -> None:
        name, content = f"{self._folder}/records/{self._files:05}.jsonl", bytes(self._held)
        if not self._sink.create(name, content) and self._sink.read(name) != content:
            advice = "Start another workflow with `resume`."
            message = f"In the sink, {name} has other records than this attempt's. {advice}"
            raise LastpageError("bad_checkpoint", message)
        self._files += 1
        self._held.clear()
