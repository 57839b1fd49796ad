"""URLs that go out byte for byte."""

from functools import lru_cache
from urllib.parse import quote

import httpx

# One request needs the same URL several times, and httpx is slow to parse it.
parsed = lru_cache(maxsize=16)(httpx.URL)


class ExactURL(httpx.URL):
    """httpx drops dot segments and re-escapes, but its transports send what `raw_path` says.

    Its `target` extension would do the same, and would also replace a proxy's CONNECT target.
    """

    def __init__(self, origin: str, target: str, shown: str | None = None) -> None:
        super().__init__(parsed(origin + target))
        self._target = target
        self._shown = origin + (shown or target)

    @property
    def raw_path(self) -> bytes:
        return self._target.encode()

    def __str__(self) -> str:
        """httpx logs this, so it can be given without the credential."""
        return self._shown


def escape(text: str) -> str:
    return quote(text, safe="")


def with_parameter(target: str, name: str, value: str) -> str:
    """Leaves every other byte alone. A link that has the parameter keeps it in its place."""
    path, _, query = target.partition("?")
    name, pair = escape(name), f"{escape(name)}={escape(value)}"
    parts = [pair if part.partition("=")[0] == name else part for part in query.split("&") if query]
    return f"{path}?{'&'.join(parts if pair in parts else [*parts, pair])}"
