"""Calls the component's gate, which decides all about a credential, in an instance of its own."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from .._component import GATE, PROCEED, Event, Instance, encode_options
from .._errors import LastpageError
from .._fork import hold_across_forks
from .reply import Reply

MARK = "LASTPAGE-REDACTED"

Pairs = list[tuple[str, str]]


@dataclass(frozen=True, repr=False)
class Standing:
    """What the gate says after a renewal. With it, most pages need no call of the gate."""

    token: int
    fresh_until: float
    header: tuple[str, str] | None


class Gate:
    """One credential. Threads can share it, but must take turns to `renew`."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._instance = Instance(GATE)
        self._handle = self._instance.call("open", encode_options(settings))
        self._needles: frozenset[str] = frozenset()
        self._learned: Pairs = []
        # Held from a call that gives needles until they are kept, so that older ones never win.
        self._lock = hold_across_forks(threading.RLock())

    def renew(self, meet: Callable[[str, Any], Event]) -> Standing:
        """`meet` takes the tag and the payload of each need, and gives its outcome."""
        task, event = self._call("renew"), PROCEED
        try:
            while (need := self._advance(task, event)).tag != "done":
                if need.tag == "failed":
                    message = need.payload.message
                    raise LastpageError(need.payload.code, f"{message[:1].upper()}{message[1:]}.")
                event = meet(need.tag, need.payload)
        finally:
            self._instance.drop(task)
        found = json.loads(need.payload)
        header = found["header"] and tuple(found["header"])
        return Standing(found["token"], time.monotonic() + found["fresh_ms"] / 1000, header)

    def _advance(self, task: Any, event: Event) -> Any:
        with self._lock:
            need = self._instance.call("[method]task.advance", task, event)
            if need.tag == "done":
                self._needles = frozenset(json.loads(need.payload)["needles"])
        return need

    def identity(self) -> str | None:
        identity: str | None = self._call("identity")
        return identity

    def learn(self, added: Pairs) -> None:
        with self._lock:
            if added != self._learned:
                self._needles, self._learned = frozenset(self._call("learn", added)), added

    def sign(
        self, method: str, url: str, headers: Pairs, body: str | None
    ) -> tuple[str, Pairs, str | None]:
        limits = {"timeout-ms": 0, "max-body-bytes": 0}
        request = SimpleNamespace(method=method, url=url, headers=headers, body=body, **limits)
        signed = self._call("sign", request)
        return signed.url, signed.headers, signed.body

    def refused(self, token: int, retries: int) -> bool:
        return bool(self._call("refused", token, retries))

    def redact(self, reply: Reply) -> Reply:
        if not self.may_be_in([reply.body or "", *(value for _, value in reply.headers)]):
            return reply
        hidden = self._call("redact", reply)
        return Reply(hidden.status, hidden.headers, hidden.body)

    def hide(self, message: str) -> str:
        if MARK not in message and not self.may_be_in([message]):
            return message
        return str(self._call("hide", message.encode(errors="replace").decode()))

    def may_be_in(self, texts: Iterable[str]) -> bool:
        return any(needle in text for text in texts for needle in self._needles)

    def _call(self, method: str, *arguments: object) -> Any:
        return self._instance.call(f"[method]credential.{method}", self._handle, *arguments)
