"""Meets the gate's needs with what only this process has: variables, commands, files and HTTP."""

import atexit
import json
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._component import Event, failed
from .._errors import LastpageError
from .._messages import Request
from .direct import DirectExchange
from .network import may_need_a_proxy
from .reply import Failure

if TYPE_CHECKING:
    from .token_cache import Entry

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
        self._entry: Entry | None = None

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
        # A plain secret needs neither commands nor the cache, whose imports are slow.
        match kind:
            case "variable":
                return _text(os.environ.get(detail))
            case "secret":
                return _text(self._secret)
            case "aws":
                return self._natives.aws_keys()
            case "command":
                from . import token_command

                return token_command.run(**json.loads(detail))
            case "key":
                from . import token_cache

                return token_cache.key()
            case "lock" | "lock-lasting":
                from . import token_cache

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
        most_bytes, ca_file = getattr(need, "max-body-bytes"), self._natives.ca_file
        # Plain HTTP is allowed only on loopback, and a proxy would take the secret off this machine.
        if origin.startswith("http:") or not may_need_a_proxy(origin):
            return Event("response", DirectExchange(request, most_bytes, origin, ca_file).send())
        from .clients import shared_client
        from .exchange import Exchange

        client = shared_client(origin, ca_file, is_direct=False)
        return Event("response", Exchange(request, most_bytes, origin).send(client))


def _text(value: str | None) -> str | None:
    """The component takes only Unicode, and a variable may hold any bytes."""
    return value and value.encode(errors="replace").decode()
