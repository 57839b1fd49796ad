"""One request through httpx, as the WIT asks: exact, bounded, and with its credential hidden."""

import json
import ssl
import time
import zlib
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import aclosing, closing, contextmanager, suppress
from typing import Any
from urllib.parse import parse_qsl

import httpx

from .._messages import Request
from .credentials import Credential
from .redact import MARK, hide, secrets_in
from .reply import Body, Failure, Reply
from .url import ExactURL, escape, parsed, with_parameter


class Exchange(httpx.Auth):
    """It stands in as the request's auth, which lets it see what the user's own auth adds."""

    def __init__(
        self, request: Request, most_bytes: int, origin: str, credential: Credential
    ) -> None:
        self._request = request
        self._most_bytes = most_bytes
        self._origin = origin
        self._credential = credential
        self._flow = credential.flow or httpx.Auth()
        self._secrets = list(credential.secrets)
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
        request, credential = self._request, self._credential
        target = request.url.removeprefix(self._origin)
        own = request.params
        for name, value in client.params.items():
            if own.get(name, MARK) == MARK:
                target = with_parameter(target, name, value)
        if credential.parameter:
            target = with_parameter(target, *credential.parameter)
        headers = httpx.Headers({"Accept-Encoding": "gzip"}, encoding="utf-8")
        for name, value in (*request.headers.items(), *filter(None, [credential.header])):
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
        """Learns the secrets that are going out, and puts one back where a link had it."""
        origin = parsed(self._origin)
        if (request.url.scheme, request.url.netloc) != (origin.scheme, origin.netloc):
            return request  # The user's auth is asking its own server for a token.
        target = request.url.raw_path.decode()
        own = {*parse_qsl(self._request.url.partition("?")[2])}
        own |= {(name.lower(), value) for name, value in self._request.headers.items()}
        sent = [*parse_qsl(target.partition("?")[2]), *request.headers.multi_items()]
        added = secrets_in(pair for pair in sent if pair not in own)
        self._secrets = [*self._credential.secrets, *added, *self._secrets]
        if not self._secrets:
            return request
        secret, body = self._secrets[0], self._request.body
        if body and MARK in body and request.read() == body.encode():
            del request.headers["Content-Length"]
            request = httpx.Request(
                request.method,
                request.url,
                headers=request.headers,
                content=body.replace(MARK, json.dumps(secret)[1:-1]),
                extensions=request.extensions,
            )
        request.headers = httpx.Headers(
            [
                (name, text.replace(MARK.encode(), secret.encode()))
                for name, text in request.headers.raw
            ]
        )
        shown = hide(target, self._secrets, is_error=False)
        request.url = ExactURL(self._origin, target.replace(MARK, escape(secret)), shown)
        return request

    def _body(self, response: httpx.Response) -> Body:
        if not response.is_stream_consumed:
            return Body(self._most_bytes, response.headers.get("Content-Encoding", ""))
        # A hook, an auth or a mock transport of the user's has read and decompressed it.
        body = Body(self._most_bytes)
        body.add(response.content)
        return body

    def _reply(self, response: httpx.Response, body: Body) -> Reply:
        headers = [
            (
                name.decode("latin-1"),
                hide(value.decode(errors="replace"), self._secrets, is_error=False),
            )
            for name, value in response.headers.raw
        ]
        text = body.text()
        text = text and hide(text, self._secrets, is_error=not response.is_success)
        return Reply(response.status_code, headers, text)

    @contextmanager
    def _classified(self) -> Iterator[None]:
        try:
            yield
        except Failure:
            raise
        except Exception as error:  # noqa: BLE001 - the user's auth and hooks run here too
            message = f"{self._origin}: {type(error).__name__}: {error}"
            raise Failure(_code(error), hide(message, self._secrets, is_error=True)) from None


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
