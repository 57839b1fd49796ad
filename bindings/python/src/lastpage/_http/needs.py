"""Meets the gate's needs with what only this process has: variables, commands, files and HTTP."""

import atexit
import json
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._component import Event, failed
from .._errors import LastpageError
from .._messages import Request
from . import token_cache, token_command
from .clients import shared_client
from .exchange import Exchange
from .reply import Failure

LAST_WAIT = 2.0

# The renewals that have asked for a token, until they have stored it.
_spending: set["Needs"] = set()


@atexit.register
def _finish_renewals() -> None:
    """A spent refresh token is lost unless its successor is stored."""
    deadline = time.monotonic() + LAST_WAIT
    while _spending and time.monotonic() < deadline:
        time.sleep(0.01)


@dataclass(frozen=True)
class Natives:
    ca_file: Path | None
    aws_keys: Callable[[], str | None]


class Needs:
    """For one renewal, which keeps its entry of the cache locked until `close`."""

    def __init__(self, natives: Natives, secret: str | None) -> None:
        self._natives = natives
        self._secret = secret
        self._entry: token_cache.Entry | None = None

    def meet(self, tag: str, need: Any) -> Event:
        try:
            if tag == "fetch":
                return self._fetch(need)
            return Event("loaded", self._answer(need.kind, need.detail))
        except (Failure, LastpageError) as error:
            return failed(error.code, error.message.removesuffix("."))
        except OSError as error:
            return failed("credential", str(error))

    def close(self) -> None:
        if self._entry:
            self._entry.close()
        _spending.discard(self)

    def _answer(self, kind: str, detail: str) -> str | None:
        match kind:
            case "variable":
                return _text(os.environ.get(detail))
            case "secret":
                return _text(self._secret)
            case "aws":
                return self._natives.aws_keys()
            case "command":
                return token_command.run(**json.loads(detail))
            case "key":
                return token_cache.key()
            case "lock" | "lock-lasting":
                self._entry = token_cache.lock(detail, must_last=kind == "lock-lasting")
                return self._entry.read()
            case "store" if self._entry:
                self._entry.write(detail)
            case "wait":
                time.sleep(int(detail) / 1000)
            case _:
                raise Failure("unsupported", f"the package cannot answer `{kind}`")
        return None

    def _fetch(self, need: Any) -> Event:
        _spending.add(self)
        origin = "/".join(need.url.split("/")[:3])
        request = Request(
            method=need.method,
            url=need.url,
            headers=dict(need.headers),
            body=need.body,
            timeout=getattr(need, "timeout-ms") / 1000,
            caller="",
        )
        # Plain HTTP is allowed only on loopback, and a proxy would take the secret off this machine.
        client = shared_client(origin, self._natives.ca_file, is_direct=origin.startswith("http:"))
        exchange = Exchange(request, getattr(need, "max-body-bytes"), origin)
        return Event("response", exchange.send(client))


def _text(value: str | None) -> str | None:
    """The component takes only Unicode, and a variable may hold any bytes."""
    return value and value.encode(errors="replace").decode()
