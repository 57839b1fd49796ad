"""Chooses how a request goes out, bounds it in time, and turns its outcome into an event."""

import itertools
import logging
import time
from dataclasses import replace
from functools import partial
from typing import Any

import httpx

from .._component import Event, failed
from .._errors import LastpageError
from .._messages import Fetch, Request
from .._mode import Cancellation, Cancelled, Mode, NeedsAsync
from .._source import Source
from . import function
from .clients import shared_client
from .exchange import Exchange
from .reply import Failure, Reply
from .signing import Signing
from .supply import Auth, Supply

log = logging.getLogger("lastpage")

Client = httpx.Client | httpx.AsyncClient


class Route:
    """How a source's requests go out, for every caller. `key` and `max_time` are those of its runs."""

    def __init__(
        self,
        source: Source,
        auth: Auth | None,
        client: Client | None,
        fetch: Fetch | None,
        *,
        key: str | None = None,
        max_time: float | str | None = None,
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
        self.mark = object()
        settings = {"origin": self.origin, "auth": source._about["auth"]}
        settings |= {"key": key, "max_time": max_time}
        self.supply = Supply(settings, auth, client, source._ca_file)
        if fetch is None and client is None:
            self.own_client = partial(shared_client, source.origin, source._ca_file)
            self.own_client()


class Fetcher:
    """Fetches for one run."""

    def __init__(self, route: Route, caller: str) -> None:
        self._route = route
        self._caller = caller
        self._credential = None if route.fetch else route.supply.for_run(caller)
        # A function's origin is made up and its credential is unknown, so its limits are its own.
        self.limits_scope = (route.mark, caller) if route.fetch else None

    async def check(self, mode: Mode) -> None:
        """Fails now if there is no credential to be had."""
        try:
            if self._credential:
                await self._credential.standing(mode.call)
        except LastpageError as error:
            if error.code in ("network", "timeout"):
                raise LastpageError("credential", error.message) from None
            raise

    async def identity(self, seconds: float, mode: Mode, stop: Cancellation) -> str | None:
        """Whose credential it is. If that cannot be found out, the first request says why."""
        if self._credential is None:
            return None
        try:
            return await self._credential.identity(lambda work: mode.race(work, seconds, stop))
        except NeedsAsync:
            raise
        except (Cancelled, LastpageError, TimeoutError):
            return None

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
        if log.isEnabledFor(logging.DEBUG):
            url = self._credential.gate.hide(request.url) if self._credential else request.url
            log.debug("%s %s: %d", request.method, url, reply.status)
        return Event("response", reply)

    async def _send(self, request: Request, most: int, mode: Mode, stop: Cancellation) -> Reply:
        route, deadline = self._route, time.monotonic() + request.timeout
        # The component keeps to the origin too, but a credential should not depend on that.
        if not request.url.startswith(f"{route.origin}/"):
            raise Failure("not_granted", f"only {route.origin} may be reached")

        async def in_time(work: Any) -> Any:
            return await mode.race(work, deadline - time.monotonic(), stop)

        async def exchange(signing: Signing | None) -> Reply:
            client = route.client or route.own_client()
            left = replace(request, timeout=max(deadline - time.monotonic(), 0.001))
            one = Exchange(left, most, route.origin, signing)
            is_async = isinstance(client, httpx.AsyncClient)
            reply: Reply = await in_time(partial(one.asend if is_async else one.send, client))
            return reply

        if route.fetch:
            return await function.ask(route.fetch, request, most, in_time)
        if (credential := self._credential) is None:
            return await exchange(None)
        for retries in itertools.count():
            standing = await credential.standing(in_time)
            may_add_secrets = bool(route.client or credential.flow)
            reply = await exchange(
                Signing(credential.gate, standing, credential.flow, may_add_secrets)
            )
            if reply.status != 401 or not credential.is_worth_a_retry(standing, retries):
                break
        return reply
