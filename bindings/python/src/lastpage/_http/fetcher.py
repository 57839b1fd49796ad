"""Chooses how a request goes out, bounds it in time, and turns its outcome into an event."""

from __future__ import annotations

import itertools
import logging
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from .._component import Event, failed
from .._errors import LastpageError
from .._messages import Fetch, Request
from .._mode import Cancellation, Cancelled, Mode, NeedsAsync
from .._source import Source
from .connections import connections_to
from .direct import DirectExchange
from .gate import Standing
from .network import may_need_a_proxy
from .reply import Failure, Reply
from .supply import Auth, Supply

if TYPE_CHECKING:
    import httpx

log = logging.getLogger("lastpage")

Client: TypeAlias = "httpx.Client | httpx.AsyncClient"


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
        self.ca_file = source._ca_file
        self.mark = object()
        settings = {"origin": self.origin, "auth": source._about["auth"]}
        settings |= {"key": key, "max_time": max_time}
        self.supply = Supply(settings, auth, client, source._ca_file)
        if fetch is None and client is None:
            # A bad `ca_file` fails here, and not at the first request.
            connections_to(self.origin, self.ca_file)


class Fetcher:
    """Fetches for one run."""

    def __init__(self, route: Route, caller: str) -> None:
        self._route = route
        self._caller = caller
        self._credential = None if route.fetch else route.supply.for_run(caller)
        # A function's origin is made up and its credential is unknown, so its limits are its own.
        self.limits_scope = (route.mark, caller) if route.fetch else None
        self._is_proxied = not (route.fetch or route.client) and may_need_a_proxy(route.origin)

    def may_overlap(self) -> bool:
        """Whether requests run none of the user's code, which may not bear being run twice at once."""
        route = self._route
        if route.fetch or (self._credential and self._credential.may_have_a_flow):
            return False
        if route.client is None:
            return True
        from .clients import runs_only_httpx

        return runs_only_httpx(route.client, route.origin)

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

        async def exchange(standing: Standing | None) -> Reply:
            left = replace(request, timeout=max(deadline - time.monotonic(), 0.001))
            if route.client or self._is_proxied or (credential and credential.flow):
                return cast(Reply, await in_time(self._through_httpx(left, most, standing)))
            gate = credential.gate if credential else None
            one = DirectExchange(left, most, route.origin, route.ca_file, gate, standing)
            # If `send` runs on this very thread, only this can end it. If not, the `finally` does.
            stop.wake = one.abort
            try:
                return cast(Reply, await in_time(one.send))
            finally:
                one.abort()

        if route.fetch:
            from . import function

            return await function.ask(route.fetch, request, most, in_time)
        if (credential := self._credential) is None:
            return await exchange(None)
        for retries in itertools.count():
            standing = await credential.standing(in_time)
            reply = await exchange(standing)
            if reply.status != 401 or not credential.is_worth_a_retry(standing, retries):
                break
        return reply

    def _through_httpx(self, request: Request, most: int, standing: Standing | None) -> Any:
        """Gives the function that sends it. Only programs that get here wait for these imports."""
        import httpx

        from .clients import shared_client
        from .exchange import Exchange
        from .signing import Signing

        route, credential, signing = self._route, self._credential, None
        if credential and standing:
            may_add_secrets = bool(route.client or credential.flow)
            signing = Signing(credential.gate, standing, credential.flow, may_add_secrets)
        is_direct = not self._is_proxied
        client = route.client or shared_client(route.origin, route.ca_file, is_direct=is_direct)
        one = Exchange(request, most, route.origin, signing)
        return partial(one.asend if isinstance(client, httpx.AsyncClient) else one.send, client)
