"""The two outcomes of a request, and the reading of a body within its limit."""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass


@dataclass
class Reply:
    """The component's `response` record."""

    status: int
    headers: list[tuple[str, str]]
    body: str | None


class Failure(Exception):
    """The component's `error` record. Its message holds no credential."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class Body:
    """httpx inflates each chunk whole, so a small one could fill memory before any check."""

    def __init__(self, most_bytes: int, encoding: str = "") -> None:
        self._most_bytes = most_bytes
        self._coding = encoding.strip().lower()
        self._is_compressed = self._coding in ("gzip", "x-gzip", "deflate")
        self._inflater: zlib._Decompress | None = None
        self._content = bytearray()

    def add(self, chunk: bytes) -> None:
        while chunk:
            if self._is_compressed:
                # A gzip body may be several members in a row.
                if self._inflater is None or self._inflater.eof:
                    self._inflater = zlib.decompressobj(self._form(chunk))
                room = self._most_bytes + 1 - len(self._content)
                self._content += self._inflater.decompress(chunk, room)
                chunk = self._inflater.unused_data
            else:
                self._content += chunk
                chunk = b""
            if len(self._content) > self._most_bytes:
                raise Failure("too_large", "the body is too large")

    def _form(self, start: bytes) -> int:
        """Some servers send `deflate` without the zlib wrapper that the standard asks for."""
        is_wrapped = start[0] & 15 == 8 or start[0] == 0x1F or self._coding != "deflate"
        return zlib.MAX_WBITS | 32 if is_wrapped else -zlib.MAX_WBITS

    def text(self, charset: Callable[[], str | None] = lambda: None) -> str | None:
        """What is valid UTF-8 is read as that, since many servers declare a default they do not use."""
        if self._inflater and not self._inflater.eof:
            raise Failure("network", "the compressed body was cut short")
        with suppress(UnicodeDecodeError):
            return self._content.decode()
        if self._coding in ("br", "zstd"):
            raise Failure("request", f"the content coding `{self._coding}` cannot be read")
        prolog = re.match(rb"""<\?xml[^>]{0,200}?encoding=["']([\w-]+)""", self._content)
        declared = (charset() or (prolog[1].decode() if prolog else "utf-8")).lower()
        with suppress(LookupError, ValueError):
            # The command and browsers read these as Windows does.
            is_latin = declared in ("iso-8859-1", "latin1", "us-ascii")
            return self._content.decode("cp1252" if is_latin else declared).encode().decode()
        return None
