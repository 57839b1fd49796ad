"""One share's checkpoint and records in the sink.

They are numbered objects. Each is gzip of a JSON line with one item that the component stored,
then the records emitted since the item before. So an item never exists without its records.
"""

import gzip
import hashlib
import itertools
import json
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from .._errors import LastpageError
from ._sink import Sink

MOST_READ_AHEAD = 8


@dataclass(frozen=True)
class Item:
    key: str
    value: str
    records: str


class Share:
    def __init__(self, sink: Sink, folder: str) -> None:
        self._sink = sink
        self._folder = folder

    def items(self, count: int | None = None) -> Iterator[Item]:
        """Exactly the first `count` items, or all that there are."""
        previous, read = "", 0
        for content in itertools.islice(self._objects(), count):
            try:
                line, _, records = gzip.decompress(content).decode().partition("\n")
                head = json.loads(line)
                if head["version"] != 1:
                    raise self._refusal(read, "is from a newer release. Upgrade lastpage")
                # After an object is lost and written again, the later ones are another walk's.
                if head["after"] != _digest(previous):
                    raise self._refusal(read, "does not follow the one before it")
                item = Item(head["key"], head["value"], records)
            except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError):
                raise self._refusal(read, "is damaged") from None
            previous, read = item.value, read + 1
            yield item
        if count is not None and read < count:
            raise self._refusal(read, "is missing")

    def add(self, number: int, item: Item, previous: str) -> bool:
        """False if another attempt got there first."""
        head = {"version": 1, "key": item.key, "value": item.value, "after": _digest(previous)}
        content = gzip.compress(f"{json.dumps(head)}\n{item.records}".encode(), compresslevel=1)
        return self._sink.create(self._name(number), content)

    def keep_outcome(self, outcome: str) -> str:
        name = _digest(outcome)
        self._sink.create(f"{self._folder}/outcome-{name}", outcome.encode())
        return name

    def outcome(self, name: str) -> str:
        path = f"{self._folder}/outcome-{name}"
        if (content := self._sink.read(path)) is None:
            raise LastpageError("bad_checkpoint", f"In the sink, {path} is missing.")
        return content.decode(errors="replace")

    def _objects(self) -> Iterator[bytes]:
        """Reads ahead, since one round trip for each page would take as long as the walk did."""
        with ThreadPoolExecutor(MOST_READ_AHEAD) as pool:
            first = 0
            while True:
                numbers = range(first, first + min(first + 1, MOST_READ_AHEAD))
                for content in pool.map(self._sink.read, map(self._name, numbers)):
                    if content is None:
                        return
                    yield content
                first = numbers.stop

    def _name(self, number: int) -> str:
        return f"{self._folder}/{number:08}.gz"

    def _refusal(self, number: int, why: str) -> LastpageError:
        return LastpageError("bad_checkpoint", f"In the sink, {self._name(number)} {why}.")


class Journal:
    """The store of one run of a share. It starts from all that the sink has."""

    def __init__(self, share: Share) -> None:
        self._share = share
        self._values: dict[str, str] = {}
        self._last = ""
        self.count = 0
        self.unsaved: list[str] = []
        self.is_overtaken = False
        for item in share.items():
            self._values[item.key] = self._last = item.value
            self.count += 1

    def get(self, key: str, /) -> str | None:
        return self._values.get(key)

    def set(self, key: str, value: str, lifetime: float | None, /) -> None:
        if not self._share.add(self.count, Item(key, value, "".join(self.unsaved)), self._last):
            self.is_overtaken = True
            raise LastpageError("store_failed", "another attempt stored this page first")
        self._last, self.count, self.unsaved = value, self.count + 1, []


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
