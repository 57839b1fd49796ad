"""Chooses how a request goes out, bounds it in time, and turns its outcome into an event."""

import logging
import time
from dataclasses import replace
from functools import partial
from typing import Any

import httpx

from .._component import Event, failed
from .._errors import LastpageError
from .._messages import Fetch, Request
from .._mode import Cancellation, Mode, NeedsAsync
from .._source import Source
from . import function
from .clients import shared_client
from .credentials import Auth, Signer
from .exchange import Exchange
from .reply import Failure, Reply

log = logging.getLogger("lastpage")

Client = httpx.Client | httpx.AsyncClient


class Route:
    """How a source's requests go out, for every caller."""

    def __init__(
        self, source: Source, auth: Auth | None, client: Client | None, fetch: Fetch | None
    ) -> None:
        if not isinstance(source, Source):
            raise TypeError("expected a Source, such as `Source.from_file(path)` gives")
        if source._fetch is not None:
            fetch, client = fetch or source._fetch, None
        if fetch is not None and not (auth is None and client is None):
            message = (
                "A `fetch` function sends its own requests, so it takes no `auth` or `client`."
            )
            raise LastpageError("bad_options", message)
        self.origin = source.origin
        self.fetch = fetch
        self.client = client
        # A client that authenticates by itself needs no credential from the source.
        self.signer = Signer(
            source._about["auth"], client.auth if auth is None and client else auth
        )
        if fetch is None and client is None:
            self.own_client = partial(shared_client, source.origin, source._ca_file)
            self.own_client()


class Fetcher:
    """Fetches for one run."""

    def __init__(self, route: Route, caller: str) -> None:
        self._route = route
        self._caller = caller
        self._signer = route.signer.for_caller(caller)

    async def check(self, mode: Mode) -> None:
        """Fails now if there is no credential to be had."""
        if self._route.fetch is None:
            await self._signer.renew(mode.call)

    async def fetch(self, step: Any, mode: Mode, stop: Cancellation) -> Event:
        request = Request(
            method=step.method,
            url=step.url,
            headers=dict(step.headers),
            body=step.body,
            timeout=getattr(step, "timeout-ms") / 1000,
            caller=self._caller,
        )
        try:
            reply = await self._send(request, getattr(step, "max-body-bytes"), mode, stop)
        except TimeoutError:
            return failed("timeout", "the request timed out")
        except NeedsAsync:
            raise
        except (Failure, LastpageError) as error:
            return failed(error.code, error.message)
        log.debug("%s %s: %d", request.method, request.url, reply.status)
        return Event("response", reply)

    async def _send(self, request: Request, most: int, mode: Mode, stop: Cancellation) -> Reply:
        route, deadline = self._route, time.monotonic() + request.timeout
        # The component keeps to the origin too, but a credential should not depend on that.
        if not request.url.startswith(f"{route.origin}/"):
            raise Failure("not_granted", f"only {route.origin} may be reached")

        async def in_time(work: Any) -> Any:
            return await mode.race(work, deadline - time.monotonic(), stop)

        async def exchange() -> Reply:
            credential = await self._signer.renew(in_time)
            client = route.client or route.own_client()
            left = replace(request, timeout=max(deadline - time.monotonic(), 0.001))
            one = Exchange(left, most, route.origin, credential)
            is_async = isinstance(client, httpx.AsyncClient)
            reply: Reply = await in_time(partial(one.asend if is_async else one.send, client))
            return reply

        if route.fetch:
            return await function.ask(route.fetch, request, most, in_time)
        reply = await exchange()
        return await exchange() if reply.status == 401 and self._signer.forget() else reply
