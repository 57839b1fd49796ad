"""One request through `http.client`, for when it needs no proxy and nothing of the user's.

httpx would take longer to import than a short walk takes, and longer over each page than the
component does. Nor can its requests be broken off from another thread.
"""

import socket
import ssl
import threading
import time
import zlib
from contextlib import closing, suppress
from email.errors import MissingHeaderBodySeparatorDefect
from http.client import HTTPConnection, HTTPException, HTTPResponse, InvalidURL
from pathlib import Path

from .._messages import Request
from .connections import connections_to
from .gate import MARK, Gate, Pairs, Standing
from .network import USUAL_HEADERS
from .reply import Body, Failure, Reply

CHUNK_BYTES = 1 << 16


class DirectExchange:
    def __init__(
        self,
        request: Request,
        most_bytes: int,
        origin: str,
        ca_file: Path | None,
        gate: Gate | None = None,
        standing: Standing | None = None,
    ) -> None:
        self._request = request
        self._most_bytes = most_bytes
        self._origin = origin
        self._connections = connections_to(origin, ca_file)
        self._gate = gate
        self._standing = standing
        self._deadline = time.monotonic() + request.timeout
        # Keeps `abort` from a socket that has been closed, or has gone on to another request.
        self._lock = threading.RLock()
        self._socket: socket.socket | None = None
        self._is_aborted = False

    def send(self) -> Reply:
        try:
            reply = self._exchange(*self._signed())
            return self._gate.redact(reply) if self._gate else reply
        except Failure:
            raise
        except Exception as error:  # noqa: BLE001 - its text may hold the credential
            message = f"{self._origin}: {type(error).__name__}: {error}"
            message = self._gate.hide(message) if self._gate else message
            raise Failure(_code(error), message) from None

    def abort(self) -> None:
        """From any thread: hangs up, so that `send` fails at once."""
        with self._lock, suppress(OSError):
            self._is_aborted = True
            if self._socket:
                # The method of a TLS socket would also free what the other thread is reading with.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def _signed(self) -> tuple[str, Pairs, str | None]:
        url, headers, body = self._request.url, [*self._request.headers.items()], self._request.body
        if not (self._gate and self._standing):
            return url, headers, body
        has_a_mark = any(MARK in text for text in (url, body or "", *(text for _, text in headers)))
        if self._standing.header and not has_a_mark:
            return url, [*headers, self._standing.header], body
        return self._gate.sign(self._request.method, url, headers, body)

    def _exchange(self, url: str, headers: Pairs, body: str | None) -> Reply:
        # Of two headers with one name, the later is sent.
        every = [*USUAL_HEADERS.items(), ("Accept-Encoding", "gzip"), *headers]
        sent = dict({name.lower(): (name, value.encode()) for name, value in every}.values())
        content = None if body is None else body.encode()
        connection, reply = self._connections.take(self._request.timeout), None
        try:
            with self._lock:
                if self._is_aborted:
                    raise ConnectionAbortedError
                self._socket = connection.sock
            connection.request(self._request.method, url.removeprefix(self._origin), content, sent)
            with closing(connection.getresponse()) as response:
                reply = self._read(response)
        finally:
            self._release(connection, is_reusable=reply is not None)
        return reply

    def _release(self, connection: HTTPConnection, *, is_reusable: bool) -> None:
        with self._lock:
            self._socket = None
        if is_reusable and not self._is_aborted:
            self._connections.give_back(connection)
        else:
            connection.close()

    def _read(self, response: HTTPResponse) -> Reply:
        headers = _headers(response)
        body = Body(self._most_bytes, ", ".join(response.msg.get_all("Content-Encoding", [])))
        while chunk := response.read1(CHUNK_BYTES):
            if time.monotonic() > self._deadline:
                raise Failure("timeout", "the request timed out")
            body.add(chunk)
        # When it is read in pieces, a body that ends early raises nothing.
        if response.length or self._is_aborted:
            raise HTTPException("the body was cut short")
        return Reply(response.status, headers, body.text(response.msg.get_content_charset))


def _headers(response: HTTPResponse) -> Pairs:
    """`http.client` forgives headers that could make part of a list pass for all of it."""
    # It drops whatever follows a malformed line, and that may be the link to the next page.
    if any(isinstance(flaw, MissingHeaderBodySeparatorDefect) for flaw in response.msg.defects):
        raise HTTPException("a header is malformed")
    lengths = {length.strip() for length in response.msg.get_all("Content-Length", [])}
    is_framed = response.chunked or "Transfer-Encoding" not in response.msg
    if not is_framed or len(lengths) > 1 or not all(map(str.isdecimal, lengths)):
        raise HTTPException("the length of the body is unclear")
    return [
        (name, " ".join(value.split("\r\n")).encode("latin-1").strip().decode(errors="replace"))
        for name, value in response.msg.raw_items()
    ]


def _code(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return "tls"
    if isinstance(error, TimeoutError):
        return "timeout"
    is_passing = isinstance(error, OSError | HTTPException | zlib.error)
    return "network" if is_passing and not isinstance(error, InvalidURL) else "request"
