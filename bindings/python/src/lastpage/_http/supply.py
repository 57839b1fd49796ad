"""What a source's `auth` table and a user's `auth` and `client` come to, for each run."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from .credential import Credential, is_flow
from .needs import Natives

if TYPE_CHECKING:
    import httpx

Given: TypeAlias = "str | httpx.Auth"
Auth: TypeAlias = "Given | Callable[[str], Given | Awaitable[Given]]"

# With its id, this tells a process from an earlier one that had the same.
_PROCESS = os.urandom(16).hex()
# Making a session of botocore is slow, and keeping one for ever would miss new keys.
AWS_SESSION_SECONDS = 120


class AwsAuth:
    """An auth that only finds AWS keys, and leaves the signing to the gate."""

    _table: dict[str, str]

    def _keys(self) -> str:
        """The answer to the gate's `aws` question."""
        raise NotImplementedError


class Supply:
    """`settings` are the gate's, with the source's `auth`. `given` stands in for its secret."""

    def __init__(
        self,
        settings: Mapping[str, Any],
        given: Auth | None,
        client: httpx.Client | httpx.AsyncClient | None,
        ca_file: Path | None,
    ) -> None:
        if not (given is None or isinstance(given, str) or is_flow(given) or callable(given)):
            raise TypeError("`auth` is a secret, an httpx.Auth, or a function that gives either")
        # A client that authenticates by itself needs no credential from the source.
        self._given = client.auth if given is None and client else given
        self._client = client
        self._settings = dict(settings)
        aws = None
        if isinstance(self._given, AwsAuth):
            aws, self._settings["auth"], self._given = self._given, self._given._table, None
        self._auth: Mapping[str, Any] = self._settings["auth"] or {}
        self._natives = Natives(ca_file, _AwsKeys(self._auth, aws))
        self._shared: tuple[object, Credential] | None = None

    def for_run(self, caller: str) -> Credential | None:
        """None if requests carry no secret at all."""
        given = self._given
        if given is None and not self._auth and self._client is None:
            return None
        # What a function or a client gives may be one caller's, and a login may change.
        is_fixed = given is None or isinstance(given, str)
        if not is_fixed or self._client or self._auth.get("type") == "oauth2":
            return self._open(caller)
        # A forked child needs its own, since a thread of the parent's may have been renewing it.
        basis = (os.environ.get(self._auth.get("env") or ""), os.getpid())
        if (shared := self._shared) is None or shared[0] != basis:
            shared = self._shared = (basis, self._open(""))
        return shared[1]

    def _open(self, caller: str) -> Credential:
        given, settings = self._given, dict(self._settings)
        fixed = given if isinstance(given, str) or is_flow(given) else None
        is_function = given is not None and fixed is None
        if is_function or isinstance(given, str):
            settings["given"] = "function" if is_function else "secret"
        elif given is not None or not self._auth:
            settings["given"] = "client"
        is_sigv4 = self._auth.get("type") == "sigv4"
        if given is not None and is_sigv4:
            # Only an httpx.Auth will do, and it signs by itself.
            settings["auth"] = None
        if self._auth.get("command"):
            settings["process"] = f"{_PROCESS}-{os.getpid()}"
            settings["surroundings"] = repr((os.getcwd(), sorted(os.environ.items())))
        ask = partial(given, caller) if is_function and callable(given) else None
        credential = Credential(settings, self._natives, fixed, ask, takes_text=not is_sigv4)
        credential.gate.learn(self._fixed_additions())
        return credential

    def _fixed_additions(self) -> list[tuple[str, str]]:
        """What is known of the user's own secrets before any request, and so says whose they are."""
        added = []
        if self._client:
            added += [*self._client.params.multi_items(), *self._client.headers.multi_items()]
        if not is_flow(self._given):
            return added
        import httpx

        if isinstance(self._given, httpx.BasicAuth):
            draft = next(self._given.auth_flow(httpx.Request("GET", self._settings["origin"])))
            added.append(("authorization", draft.headers["authorization"]))
        return added


class _AwsKeys:
    """Keys from the user's session, or else from wherever the AWS tools find them."""

    def __init__(self, auth: Mapping[str, Any], given: AwsAuth | None) -> None:
        self._auth = auth
        self._finder = given
        self._until = math.inf if given else -math.inf

    def __call__(self) -> str | None:
        if self._finder is None or time.monotonic() >= self._until:
            try:
                from ..aws import SigV4
            except ImportError:
                return None  # The gate then reads the usual variables.
            self._finder = SigV4(self._auth["service"], region=self._auth.get("region"))
            self._until = time.monotonic() + AWS_SESSION_SECONDS
        return self._finder._keys()
