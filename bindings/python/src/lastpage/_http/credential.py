"""Keeps a gate's token fresh, without blocking an event loop."""

import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing
from typing import Any

import httpx

from .._errors import LastpageError
from .._mode import Cancelled
from .gate import Gate, Standing
from .needs import Natives, Needs

Call = Callable[[Any], Awaitable[Any]]


class Credential:
    """`given` is the user's own secret or auth, and `ask` their function, which gives either."""

    def __init__(
        self,
        settings: Mapping[str, Any],
        natives: Natives,
        given: str | httpx.Auth | None = None,
        ask: Callable[[], Any] | None = None,
        takes_text: bool = True,
    ) -> None:
        self.gate = Gate(settings)
        self._natives = natives
        self._given = given
        self._ask = ask
        self._takes_text = takes_text
        auth = settings["auth"] or {}
        self._may_block = auth.get("type") in ("oauth2", "sigv4") or bool(auth.get("command"))
        self._standing: Standing | None = None
        self._is_refused = False
        self._renewing = threading.Lock()

    @property
    def flow(self) -> httpx.Auth | None:
        """The user's own auth, which requests must go through."""
        return self._given if isinstance(self._given, httpx.Auth) else None

    async def standing(self, call: Call) -> Standing:
        """Sees that there is a token. `call` runs a function that may block."""
        if standing := self._fresh():
            return standing
        if self._ask:
            self._given = await _answer(self._ask, call)
        if isinstance(self._given, str) and not self._takes_text:
            raise _missing("auth of type `sigv4` needs an httpx.Auth, not a secret")
        # On a thread, a renewal goes on to its end even if its request is given up.
        renewed: Standing = await call(self.renew) if self._may_block else self.renew()
        return renewed

    def renew(self) -> Standing:
        with self._renewing:
            if standing := self._fresh():
                return standing
            self._is_refused, self._standing = False, None
            secret = self._given if isinstance(self._given, str) else None
            with closing(Needs(self._natives, secret)) as needs:
                standing = self._standing = self.gate.renew(needs.meet)
            return standing

    async def identity(self, call: Call) -> str | None:
        if identity := self.gate.identity():
            return identity
        await self.standing(call)
        return self.gate.identity()

    def is_worth_a_retry(self, standing: Standing, retries: int) -> bool:
        """After a 401 to this standing's token."""
        is_worth_it = self.gate.refused(standing.token, retries)
        self._is_refused |= is_worth_it
        return is_worth_it

    def _fresh(self) -> Standing | None:
        standing = self._standing
        is_fresh = standing and not self._is_refused and time.monotonic() < standing.fresh_until
        return standing if is_fresh else None


async def _answer(ask: Callable[[], Any], call: Call) -> str | httpx.Auth:
    try:
        answer = await call(ask)
    except (Cancelled, LastpageError, TimeoutError):
        raise
    except Exception as error:
        raise _missing(f"asking for it failed with {type(error).__name__}") from error
    if not isinstance(answer, str | httpx.Auth):
        raise _missing("the token is missing or empty")
    return answer


def _missing(why: str) -> LastpageError:
    return LastpageError("credential", f"There is no credential: {why}.")
