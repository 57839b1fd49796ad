"""Finds a caller's credential. The component never sees it."""

import os
import subprocess
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx

from .._errors import LastpageError
from .._mode import Cancelled

Auth = str | httpx.Auth | Callable[[str], str | httpx.Auth | Awaitable[str | httpx.Auth]]

# Seconds for which a command's or a function's token is used before it is asked for again.
FRESH_FOR = 120
COMMAND_SECONDS = 60
# A shorter password is a filler, as in `KEY:X`, and hiding it would damage records and links.
SHORTEST_PASSWORD = 4


@dataclass(frozen=True, repr=False)
class Credential:
    header: tuple[str, str] | None = None
    parameter: tuple[str, str] | None = None
    flow: httpx.Auth | None = None
    # The first is the one that goes back into links.
    secrets: tuple[str, ...] = ()


class Signer:
    """`declared` is the source's `auth` table, and `given` what the user passed in its place."""

    def __init__(self, declared: Mapping[str, Any] | None, given: Auth | None) -> None:
        if not (given is None or isinstance(given, str | httpx.Auth) or callable(given)):
            raise TypeError("`auth` is a secret, an httpx.Auth, or a function that gives either")
        self._declared = declared or {}
        self._given = given
        self._ask: Callable[[], Any] | None = None
        self._cached: tuple[float, Credential] | None = None
        if given is None and self._declared.get("type") == "sigv4":
            self._ask = partial(_aws, self._declared)
        elif given is None and self._declared.get("command") and not self._declared.get("env"):
            self._ask = partial(_run, self._declared["command"])

    def for_caller(self, caller: str) -> "Signer":
        """A function's answer is never shared between runs, and so never between callers."""
        if self._given is None or isinstance(self._given, str | httpx.Auth):
            return self
        signer = Signer(self._declared, self._given)
        signer._ask = partial(self._given, caller)
        return signer

    def forget(self) -> bool:
        """Says whether asking again may give another token."""
        self._cached = None
        return self._ask is not None

    async def renew(self, call: Callable[[Any], Awaitable[Any]]) -> Credential:
        if self._ask is None:
            return self._at_hand()
        cached = self._cached
        if cached is None or time.monotonic() - cached[0] >= FRESH_FOR:
            try:
                answer = await call(self._ask)
            except (Cancelled, LastpageError, TimeoutError):
                raise
            except Exception as error:
                raise _missing(f"asking for it failed with {type(error).__name__}") from error
            cached = self._cached = (time.monotonic(), self._carry(answer, "the token"))
        return cached[1]

    def _at_hand(self) -> Credential:
        if self._given is not None:
            return self._carry(self._given, "`auth`")
        if variable := self._declared.get("env"):
            return self._carry(os.environ.get(variable), f"the environment variable {variable}")
        return Credential()

    def _carry(self, secret: object, origin: str) -> Credential:
        if isinstance(secret, httpx.Auth):
            return Credential(flow=secret)
        if not isinstance(secret, str) or not (secret := secret.strip()):
            raise _missing(f"{origin} is missing or empty")
        if not secret.isprintable():
            raise _missing(f"a credential is one line, but {origin} is not")
        declared = self._declared
        match declared.get("type", "bearer"):
            case "bearer":
                return Credential(header=("Authorization", f"Bearer {secret}"), secrets=(secret,))
            case "header":
                value = (declared.get("prefix") or "") + secret
                return Credential(header=(declared["name"], value), secrets=(secret,))
            case "query":
                return Credential(parameter=(declared["name"], secret), secrets=(secret,))
            case "basic":
                return _basic(declared.get("username"), secret)
            case other:
                raise _missing(f"auth of type `{other}` needs an httpx.Auth, not a secret")


def _basic(user: str | None, secret: str) -> Credential:
    # With no user name, the secret is `user:password`, or a key that stands for the user.
    login = f"{user}:{secret}" if user is not None else secret if ":" in secret else f"{secret}:"
    encoded = b64encode(login.encode()).decode()
    password = login.partition(":")[2]
    secrets = (secret, password if len(password) >= SHORTEST_PASSWORD else "", encoded.rstrip("="))
    return Credential(header=("Authorization", f"Basic {encoded}"), secrets=secrets)


def _run(command: list[str]) -> str:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=COMMAND_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise _missing(f"the token command `{command[0]}` took over {COMMAND_SECONDS} s") from None
    except OSError as error:
        raise _missing(f"the token command `{command[0]}` did not start") from error
    if done.returncode:
        raise _missing(f"the token command `{command[0]}` failed with status {done.returncode}")
    return done.stdout.decode()


def _aws(declared: Mapping[str, Any]) -> httpx.Auth:
    try:
        from ..aws import SigV4
    except ImportError as error:
        raise _missing("SigV4 needs botocore. Install `lastpage[aws]`") from error
    return SigV4(declared["service"], region=declared.get("region"))


def _missing(why: str) -> LastpageError:
    return LastpageError("credential", f"There is no credential: {why}.")
