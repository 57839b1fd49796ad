"""The paging and scan tools of one source or of several."""

from __future__ import annotations

import copy
import json
import time
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any, ClassVar, NamedTuple

from . import _home
from ._component import Run, ask, encode_options
from ._driver import Driver
from ._errors import LastpageError
from ._fork import in_each_child
from ._http import Auth, Client, Fetcher, Route
from ._messages import Fetch
from ._mode import ASYNCIO, BLOCKING, Cancellation, Mode, block
from ._source import Source
from ._store import Share, SqliteStore, Store

Arguments = Mapping[str, Any] | str | None

# What wrapped functions have raised during this call.
raised: ContextVar[list[Exception]] = ContextVar("lastpage_raised")


class ToolResult(dict[str, Any]):
    """A tool's answer. `text` is the same as compact JSON, exact to the digit, for the model."""

    def __init__(self, text: str) -> None:
        super().__init__(json.loads(text))
        self.text = text

    def __str__(self) -> str:
        return self.text


class Member(NamedTuple):
    """A source, with the credential, the store and the options that its calls use."""

    source: Source
    route: Route
    store: Store | None
    options: dict[str, Any]

    def start(self, **call: Any) -> Run:
        return Run("call-tool", self.source._text, self.source._options(**self.options | call))


class Tools:
    """The read-only tools that sources give an agent. Threads and tasks can share them.

    Args:
        source: One source, or several, which a scan can then join. A `Tools` among them keeps its
            own store, key, limits and credential.
        compact: Three tools for all the sources, instead of two for each.
        plain_schemas: Optional arguments are optional, and not nullable as strict mode needs.
        store: Keeps cursors and the pages behind them. By default, a `SqliteStore()`.
        sealed_cursors: Needs no store, as each cursor carries its own place.
        key: Seals cursors. By default `LASTPAGE_KEY`, or the key in `LASTPAGE_HOME`.
        same_account: Vouches that cursors given out under another credential are this account's.
        pages_per_turn: How many pages a model may take in one turn.
        call_time: After this long a call answers with a cursor. Seconds, or text like "20s".
        max_pages, max_records, max_time, auth, client, fetch: As for `collect`.
    """

    def __init__(
        self,
        source: Source | Sequence[Source | Tools],
        *,
        compact: bool = False,
        plain_schemas: bool = False,
        store: Store | None = None,
        sealed_cursors: bool = False,
        key: str | None = None,
        same_account: bool = False,
        pages_per_turn: int | None = None,
        call_time: float | str | None = None,
        max_pages: int | None = None,
        max_records: int | None = None,
        max_time: float | str | None = None,
        auth: Auth | None = None,
        client: Client | None = None,
        fetch: Fetch | None = None,
    ) -> None:
        if sealed_cursors and store is not None:
            raise LastpageError("bad_options", "Sealed cursors use no `store`. Pass only one.")
        given = [source] if isinstance(source, Source) else list(source)
        sources = [each for each in given if isinstance(each, Source)]
        if len(sources) > 1 and (auth is not None or fetch is not None):
            message = (
                "`auth` and `fetch` are for one source. Make a `Tools` of each, and pass those."
            )
            raise LastpageError("bad_options", message)
        if sources and store is None and not sealed_cursors:
            store = SqliteStore()
        key = _home.key() if sources and key is None else key
        options = {
            "key": key,
            "same_account": same_account,
            "sealed_cursors": sealed_cursors,
            "pages_per_turn": pages_per_turn,
            "call_time": call_time,
            "max_pages": max_pages,
            "max_records": max_records,
            "max_time": max_time,
        }
        self._members: list[Member] = []
        for each in given:
            if isinstance(each, Tools):
                self._members += each._members
            else:
                route = Route(each, auth, client, fetch, key=key, max_time=max_time)
                self._members.append(Member(each, route, store, options))
                # Bad options fail here, and not in the middle of a conversation.
                self._members[-1].start().close()
        self._form = {"compact": compact, "plain_schemas": plain_schemas}
        self._listings = json.dumps([member.source._about["listing"] for member in self._members])
        self._definitions = ask("describe-tools", self._listings, encode_options(self._form))[
            "tools"
        ]

    @property
    def definitions(self) -> list[dict[str, Any]]:
        """The tools, in the shape that MCP lists tools in."""
        return copy.deepcopy(list(self._definitions))

    def call(
        self, name: str, arguments: Arguments = None, *, caller: str = "", turn: str | None = None
    ) -> ToolResult:
        """Answers a model's call. A mistake of the model's is a result with `error`.

        Args:
            arguments: The model's arguments, parsed or as JSON.
            caller: Whose call this is. A cursor works only for the caller who got it.
            turn: Names the model's turn. Without it, pages are counted until the query goes idle.
        """
        return block(self._call(name, arguments, caller, turn, BLOCKING))

    async def acall(
        self, name: str, arguments: Arguments = None, *, caller: str = "", turn: str | None = None
    ) -> ToolResult:
        """`call`, for asyncio."""
        return await self._call(name, arguments, caller, turn, ASYNCIO)

    def _source_of(self, tool: str) -> str:
        """The name of the source that a tool belongs to. A compact tool belongs to none."""
        for member in [] if self._form["compact"] else self._members:
            if any(own["name"] == tool for own in member.source._about["tools"]):
                return member.source.name
        return ""

    async def _call(
        self, name: str, arguments: Arguments, caller: str, turn: str | None, mode: Mode
    ) -> ToolResult:
        if not any(tool["name"] == name for tool in self._definitions):
            raise LastpageError("bad_options", f"There is no tool `{name}`.")
        parsed = parse_arguments(arguments)
        if parsed is None:
            message, hint = "The arguments are not a JSON object.", "Send them as the schema says."
            error = {"code": "bad_arguments", "message": message, "hint": hint}
            return ToolResult(json.dumps({"error": error}, separators=(",", ":")))
        options = encode_options({**self._form, "tool": name, "arguments": parsed})
        order = ask("route-call", self._listings, options)
        if "result" in order:
            return ToolResult(order["result"])
        # Every run of one call has the same key, with which they seal what they hand each other.
        key = self._members[order["source"]].options["key"]
        call = {"arguments": parsed, "caller": caller, "turn": turn, "key": key}
        turnstile, errors = Turnstile(caller, turn), list[Exception]()
        before = raised.set(errors)
        try:
            await turnstile.enter(mode)
            result = ToolResult(await self._run(order, call, turnstile, mode))
        finally:
            turnstile.leave()
            raised.reset(before)
        if "thrown" in result:
            raise errors[-1]
        return result

    async def _run(
        self, order: Mapping[str, Any], call: dict[str, Any], turnstile: Turnstile, mode: Mode
    ) -> str:
        """Runs what the component has ordered, under the credential of the source that it names."""
        member = self._members[order["source"]]
        run = member.start(**call | order["options"])
        store = member.store
        if isinstance(store, SqliteStore):
            store = Share(store, call["key"], call["caller"] or "")
        driver = Driver(run, Fetcher(member.route, call["caller"]), store)
        driver.before_fetch = turnstile.leave
        driver.errand = lambda other: self._run(json.loads(other), call, turnstile, mode)
        try:
            await driver.drive(mode)
        finally:
            run.close()
        assert driver.result is not None, "a tool emits no records"
        return driver.result


def parse_arguments(arguments: Arguments) -> dict[str, Any] | None:
    """None unless they are an object that strict JSON can hold."""
    try:
        parsed = json.loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
        if parsed is not None and not isinstance(parsed, Mapping):
            return None
        parsed = dict(parsed or {})
        json.dumps(parsed, ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError, RecursionError):
        return None
    return parsed


class Turnstile:
    """Lets the calls of one turn through one at a time, each as far as its first request.

    A call reads and then writes the turn's count, so parallel calls would otherwise count as one.
    """

    # A stuck store, or a blocking call on the loop of the task inside, must not hang the rest.
    PATIENCE = 10.0
    _inside: ClassVar[dict[tuple[str, str | None], Turnstile]] = {}

    def __init__(self, caller: str, turn: str | None) -> None:
        self._turn = (caller, turn)

    async def enter(self, mode: Mode) -> None:
        deadline = time.monotonic() + self.PATIENCE
        while self._inside.setdefault(self._turn, self) is not self and time.monotonic() < deadline:
            await mode.pause(0.002, Cancellation())

    def leave(self) -> None:
        if self._inside.get(self._turn) is self:
            del self._inside[self._turn]


in_each_child(Turnstile._inside.clear)
