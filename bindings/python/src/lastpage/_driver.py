"""The one loop that carries out the component's steps, for every operation and both modes."""

import json
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _limits
from ._component import CANCEL, PROCEED, Event, Run, failed
from ._errors import LastpageError
from ._fetches import Fetches
from ._http import Fetcher
from ._mode import Cancellation, Cancelled, Mode, NeedsAsync

if TYPE_CHECKING:
    from ._folder import Folder
    from ._store import Store

log = logging.getLogger("lastpage")
LEVELS = {"warn": logging.WARNING, "info": logging.INFO}
NOT_TAKEN = failed("outlet", "the records were not taken")


class Driver:
    def __init__(self, run: Run, fetcher: Fetcher | None, store: "Store | None" = None) -> None:
        self._run = run
        self._fetcher = fetcher
        self._fetches = Fetches()
        self.store = store
        # Each takes the keys that begin with its name.
        self.folders: dict[str, Folder] = {}
        self.stop = Cancellation()
        self.before_fetch: Callable[[], object] = lambda: None
        # Runs the scan of another source that this JSON describes, and gives its result.
        self.errand: Callable[[str], Awaitable[str]] | None = None
        self.result: str | None = None
        # The answer to the last step. Until a step has been carried out it says that the step
        # was not, so that a run can still wind up after an interrupt.
        self._event: Event | None = PROCEED

    async def drive(self, mode: Mode) -> str | None:
        """Runs until there are records, and gives them as JSON Lines; None once there is a result.

        The records count as delivered only after `delivered`.
        """
        lines = None
        try:
            lines = await self._drive(mode)
        finally:
            # Fetches go on while records are being taken, but not past the end or an interrupt.
            if lines is None:
                self.give_up()
        return lines

    def give_up(self) -> None:
        """Stops the fetches that are under way. For a run that will not be driven to its end."""
        self._fetches.give_up()

    async def _drive(self, mode: Mode) -> str | None:
        while self.result is None and self._event is not None:
            event, self._event = self._event, None
            if event is CANCEL or event is NOT_TAKEN:
                self.give_up()
            step, payload = self._run.advance(event)
            if step == "done":
                self.result = payload
                self._run.close()
            elif step == "emit":
                self._event = NOT_TAKEN
                return str(payload)
            elif step == "load" and self.errand and payload.startswith("call/"):
                self._event = failed("outlet", "the run was interrupted")
                try:
                    self._event = Event("loaded", await self.errand(payload.removeprefix("call/")))
                except NeedsAsync:
                    raise
                except LastpageError as error:
                    self._event = failed("outlet", str(error))
            elif step == "load" and self._fetcher and payload.startswith("limit/"):
                found = _limits.swap(self._fetcher.limits_scope, payload.removeprefix("limit/"))
                self._event = Event("loaded", found)
            elif step == "load" and self._fetcher and payload.startswith("identity/"):
                self._event = failed("outlet", "the run was interrupted")
                seconds = int(payload.removeprefix("identity/")) / 1000
                self._event = Event(
                    "loaded", await self._fetcher.identity(seconds, mode, self.stop)
                )
            elif step in ("load", "store"):
                self._event = failed("outlet", "the run was interrupted")
                self._event = await self._use_store(step, payload, mode)
            else:
                self._event = CANCEL
                try:
                    self._event = await self._carry_out(step, payload, mode)
                except Cancelled:
                    continue
        return None

    def delivered(self) -> None:
        self._event = CANCEL if self.stop.requested else PROCEED

    async def _carry_out(self, step: str, payload: Any, mode: Mode) -> Event:
        if step == "fetch":
            assert self._fetcher, "an operation on files makes no request"
            self.before_fetch()
            if not self._fetcher.may_overlap():
                return await self._fetcher.fetch(payload, mode, self.stop)
            self.stop.check()
            work, most_ms = partial(self._fetcher.fetch, payload), getattr(payload, "timeout-ms")
            self._fetches.start(self._run.defer(), work, most_ms / 1000, mode)
        elif step == "wait":
            if ended := await self._fetches.wait(payload / 1000, mode, self.stop):
                self._run.settle(*ended)
        elif log.isEnabledFor(level := LEVELS.get(payload.level, logging.DEBUG)):
            log.log(level, "%s", payload.message, extra={"lastpage": json.loads(payload.fields)})
        self.stop.check()
        return PROCEED

    async def _use_store(self, step: str, payload: Any, mode: Mode) -> Event:
        name, _, rest = (payload if step == "load" else payload.key).partition("/")
        if folder := self.folders.get(name):
            from ._folder import FAULTS

            try:
                if step == "load":
                    return Event("loaded", await mode.call(folder.load, rest))
                await mode.call(folder.append, rest, payload.value)
            except FAULTS as error:
                return failed("outlet", str(error))
            return PROCEED
        if self.store is None:
            return failed("outlet", "this operation has no store")
        try:
            if step == "load":
                value = await mode.call(self.store.get, payload)
                if isinstance(value, bytes):
                    value = value.decode()
                return Event("loaded", None if value is None else str(value))
            lifetime_ms = getattr(payload, "lifetime-ms")
            lifetime = None if lifetime_ms is None else lifetime_ms / 1000
            await mode.call(self.store.set, payload.key, payload.value, lifetime)
        except NeedsAsync:
            raise
        except Exception as error:  # noqa: BLE001 - the user's store may raise anything
            return failed("outlet", f"The store failed: {type(error).__name__}: {error}")
        return PROCEED
