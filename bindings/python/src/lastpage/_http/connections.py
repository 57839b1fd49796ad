"""Open connections of `http.client`. They outlive a run, so that an agent's next call finds one."""

import os
import ssl
import time
import weakref
from collections import deque
from contextlib import suppress
from functools import lru_cache
from http.client import HTTPConnection, HTTPResponse, HTTPSConnection, parse_headers
from pathlib import Path

from .network import MOST_IDLE_CONNECTIONS, roots

# A server is likely to close one that has been idle for longer, perhaps just as it is used.
IDLE_SECONDS = 5.0

Idle = deque[tuple[float, HTTPConnection]]


class _Response(HTTPResponse):
    def _read_status(self) -> tuple[str, int, str]:
        """`http.client` would take an interim reply, such as 103 Early Hints, for the final one."""
        while True:
            line: tuple[str, int, str] = super()._read_status()  # type: ignore[misc]
            if not 102 <= line[1] < 200:
                return line
            parse_headers(self.fp)


class Connections:
    """To one origin. Threads can share it, since each has the connection that it takes to itself."""

    def __init__(self, origin: str, ca_file: Path | None) -> None:
        scheme, _, self._host = origin.partition("://")
        self._roots = roots(ca_file) if scheme == "https" else None
        self._idle: Idle = deque()
        weakref.finalize(self, _close_all, self._idle)

    def take(self, timeout: float) -> HTTPConnection:
        with suppress(IndexError):
            while True:
                since, connection = self._idle.pop()
                if time.monotonic() - since < IDLE_SECONDS and _is_silent(connection):
                    connection.sock.settimeout(timeout)
                    return connection
                connection.close()
        if self._roots:
            connection = HTTPSConnection(self._host, timeout=timeout, context=self._roots)
        else:
            connection = HTTPConnection(self._host, timeout=timeout)
        connection.response_class = _Response
        try:
            connection.connect()
        except BaseException:
            connection.close()
            raise
        return connection

    def give_back(self, connection: HTTPConnection) -> None:
        if connection.sock and len(self._idle) < MOST_IDLE_CONNECTIONS:
            self._idle.append((time.monotonic(), connection))
        else:
            connection.close()


def connections_to(origin: str, ca_file: Path | None) -> Connections:
    return _shared(origin, ca_file, os.getpid())


@lru_cache(maxsize=32)
def _shared(origin: str, ca_file: Path | None, _process: int) -> Connections:
    return Connections(origin, ca_file)


def _is_silent(connection: HTTPConnection) -> bool:
    """One that has something to read has been closed, or holds a reply that nobody asked for."""
    try:
        connection.sock.settimeout(0)
        connection.sock.recv(1)
    except OSError as error:
        return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
    return False


def _close_all(idle: Idle) -> None:
    while idle:
        idle.pop()[1].close()
