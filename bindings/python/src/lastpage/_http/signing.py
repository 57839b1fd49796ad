"""Passes a request of httpx through the gate, as the last thing before it is sent."""

from dataclasses import dataclass
from urllib.parse import parse_qsl

import httpx

from .._messages import Request
from .gate import MARK, Gate, Pairs, Standing
from .url import ExactURL


@dataclass(frozen=True, repr=False)
class Signing:
    gate: Gate
    standing: Standing
    flow: httpx.Auth | None
    # The user's own client or auth may add secrets, which the gate must then hide too.
    may_add_secrets: bool

    def apply(self, request: httpx.Request, origin: str, asked: Request) -> httpx.Request:
        """`asked` is the request as the engine gave it."""
        target = request.url.raw_path.decode()
        if self.may_add_secrets:
            self.gate.learn(_added(request, target, asked))
        shown = self.gate.hide(target)
        has_a_mark = any(
            MARK in text for text in (target, asked.body or "", *asked.headers.values())
        )
        if self.standing.header and not has_a_mark:
            name, value = self.standing.header
            request.headers.encoding = "utf-8"
            request.headers[name] = value
        else:
            target, request = self._signed(request, origin, target, asked.body)
        if shown != target or has_a_mark:
            request.url = ExactURL(origin, target, shown)
        return request

    def _signed(
        self, request: httpx.Request, origin: str, target: str, body: str | None
    ) -> tuple[str, httpx.Request]:
        # The user's auth may have put a body of its own in place of ours.
        body = body if body is not None and request.read() == body.encode() else None
        url, headers, restored = self.gate.sign(
            request.method, origin + target, pairs(request), body
        )
        request.headers = httpx.Headers(headers, encoding="utf-8")
        if restored != body:
            del request.headers["Content-Length"]
            request = httpx.Request(
                request.method,
                request.url,
                headers=request.headers,
                content=restored,
                extensions=request.extensions,
            )
        return url.removeprefix(origin), request


def pairs(request: httpx.Request) -> Pairs:
    return [(name.decode(), value.decode(errors="replace")) for name, value in request.headers.raw]


def _added(request: httpx.Request, target: str, asked: Request) -> Pairs:
    own = {*parse_qsl(asked.url.partition("?")[2])}
    own |= {(name.lower(), value) for name, value in asked.headers.items()}
    sent = [*parse_qsl(target.partition("?")[2]), *request.headers.multi_items()]
    return [pair for pair in sent if pair not in own and MARK not in pair[1]]
