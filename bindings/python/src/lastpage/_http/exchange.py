"""One request through httpx, as the WIT asks: exact, bounded, and with its credential hidden."""

import ssl
import time
import zlib
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import aclosing, closing, contextmanager, suppress
from typing import Any

import httpx

from .._messages import Request
from .gate import MARK
from .reply import Body, Failure, Reply
from .signing import Signing
from .url import ExactURL, parsed, with_parameter


class Exchange(httpx.Auth):
    """It stands in as the request's auth, which lets it see what the user's own auth adds."""

    def __init__(
        self, request: Request, most_bytes: int, origin: str, signing: Signing | None = None
    ) -> None:
        self._request = request
        self._most_bytes = most_bytes
        self._origin = origin
        self._signing = signing
        self._flow = (signing and signing.flow) or httpx.Auth()
        self._deadline = time.monotonic() + request.timeout

    def send(self, client: Any) -> Reply:
        with self._classified(), closing(self._open(client)) as response:
            body = self._body(response)
            for chunk in () if response.is_stream_consumed else response.iter_raw():
                # The driver has given up by now. This frees the thread from a trickling body.
                if time.monotonic() > self._deadline:
                    raise Failure("timeout", "the request timed out")
                body.add(chunk)
            return self._reply(response, body)

    async def asend(self, client: Any) -> Reply:
        with self._classified():
            async with aclosing(await self._open(client)) as response:
                body = self._body(response)
                if not response.is_stream_consumed:
                    async for chunk in response.aiter_raw():
                        body.add(chunk)
                return self._reply(response, body)

    def sync_auth_flow(
        self, request: httpx.Request
    ) -> Generator[httpx.Request, httpx.Response, None]:
        with closing(self._flow.sync_auth_flow(request)) as flow, suppress(StopIteration):
            request = next(flow)
            while True:
                request = flow.send((yield self._finish(request)))

    async def async_auth_flow(
        self, request: httpx.Request
    ) -> AsyncGenerator[httpx.Request, httpx.Response]:
        async with aclosing(self._flow.async_auth_flow(request)) as flow:
            with suppress(StopAsyncIteration):
                request = await anext(flow)
                while True:
                    request = await flow.asend((yield self._finish(request)))

    def _open(self, client: httpx.Client | httpx.AsyncClient) -> Any:
        request = self._request
        target = request.url.removeprefix(self._origin)
        own = request.params
        for name, value in client.params.items():
            if own.get(name, MARK).startswith(MARK):
                target = with_parameter(target, name, value)
        headers = httpx.Headers({"Accept-Encoding": "gzip"}, encoding="utf-8")
        for name, value in request.headers.items():
            headers[name] = value
        built = client.build_request(
            request.method,
            parsed(request.url),
            headers=headers.raw,
            content=request.body,
            timeout=request.timeout,
        )
        built.url = ExactURL(self._origin, target)
        return client.send(built, stream=True, auth=self, follow_redirects=False)

    def _finish(self, request: httpx.Request) -> httpx.Request:
        origin = parsed(self._origin)
        if (request.url.scheme, request.url.netloc) != (origin.scheme, origin.netloc):
            return request  # The user's auth is asking its own server for a token.
        return (
            self._signing.apply(request, self._origin, self._request) if self._signing else request
        )

    def _body(self, response: httpx.Response) -> Body:
        if not response.is_stream_consumed:
            return Body(self._most_bytes, response.headers.get("Content-Encoding", ""))
        # A hook, an auth or a mock transport of the user's has read and decompressed it.
        body = Body(self._most_bytes)
        body.add(response.content)
        return body

    def _reply(self, response: httpx.Response, body: Body) -> Reply:
        headers = [
            (name.decode("latin-1"), value.decode(errors="replace"))
            for name, value in response.headers.raw
        ]
        reply = Reply(response.status_code, headers, body.text(lambda: response.charset_encoding))
        return self._signing.gate.redact(reply) if self._signing else reply

    @contextmanager
    def _classified(self) -> Iterator[None]:
        try:
            yield
        except Failure:
            raise
        except Exception as error:  # noqa: BLE001 - the user's auth and hooks run here too
            message = f"{self._origin}: {type(error).__name__}: {error}"
            message = self._signing.gate.hide(message) if self._signing else message
            raise Failure(_code(error), message) from None


def _code(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "tls"
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, httpx.TimeoutException):
        return "timeout"
    passing = httpx.NetworkError | httpx.RemoteProtocolError | httpx.DecodingError | zlib.error
    return "network" if isinstance(error, passing) else "request"
