"""Keeps a gate's token fresh, without blocking an event loop."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeGuard

from .._errors import LastpageError
from .._mode import Cancelled
from .gate import Gate, Standing
from .needs import Natives, Needs

if TYPE_CHECKING:
    import httpx

Call = Callable[[Any], Awaitable[Any]]


def is_flow(value: object) -> TypeGuard[httpx.Auth]:
    """A program that has not imported httpx has none, and should not wait for that import."""
    return isinstance(value, getattr(sys.modules.get("httpx"), "Auth", ()))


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
        # The numbers of the tokens that have been refused since the last renewal began.
        self._refused: set[int] = set()
        self._asking = threading.Lock()
        self._renewing = threading.Lock()

    @property
    def flow(self) -> httpx.Auth | None:
        """The user's own auth, which requests must go through."""
        return self._given if is_flow(self._given) else None

    @property
    def may_have_a_flow(self) -> bool:
        """Until the user's function has answered, it may yet give one."""
        return self.flow is not None or (self._ask is not None and self._given is None)

    async def standing(self, call: Call) -> Standing:
        """Sees that there is a token. `call` runs a function that may block."""
        if standing := self._fresh():
            return standing
        if self._ask is None:
            return await self._renew_with_what_is_given(call)
        # Requests that overlap take turns, so that the first asks the user's function for them all.
        while not self._asking.acquire(blocking=False):
            await call(self._wait_for_the_asker)
        try:
            if standing := self._fresh():
                return standing
            self._given = await _answer(self._ask, call)
            return await self._renew_with_what_is_given(call)
        finally:
            self._asking.release()

    def _wait_for_the_asker(self) -> None:
        """It does not keep the lock, since its caller may have given up by the time that it has it."""
        with self._asking:
            pass

    async def _renew_with_what_is_given(self, call: Call) -> Standing:
        if isinstance(self._given, str) and not self._takes_text:
            raise _missing("auth of type `sigv4` needs an httpx.Auth, not a secret")
        # On a thread, a renewal goes on to its end even if its request is given up.
        renewed: Standing = await call(self.renew) if self._may_block else self.renew()
        return renewed

    def renew(self) -> Standing:
        with self._renewing:
            if standing := self._fresh():
                return standing
            self._standing = None
            self._refused.clear()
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
        if is_worth_it:
            self._refused.add(standing.token)
        return is_worth_it

    def _fresh(self) -> Standing | None:
        standing = self._standing
        if standing is None or standing.token in self._refused:
            return None
        return standing if time.monotonic() < standing.fresh_until else None


async def _answer(ask: Callable[[], Any], call: Call) -> str | httpx.Auth:
    try:
        answer = await call(ask)
    except (Cancelled, LastpageError, TimeoutError):
        raise
    except Exception as error:
        raise _missing(f"asking for it failed with {type(error).__name__}") from error
    if isinstance(answer, str) or is_flow(answer):
        return answer
    raise _missing("the token is missing or empty")


def _missing(why: str) -> LastpageError:
    return LastpageError("credential", f"There is no credential: {why}.")
