"""The activities. Each runs one operation of the component against the sink."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from .._component import Run, ask
from .._driver import Driver
from .._errors import LastpageError
from .._http import Fetcher, Route
from .._mode import ASYNCIO, Cancellation
from .._source import Source
from .._store import Store
from ._merge import Inputs, Output
from ._payloads import MERGE, PLAN, WALK, Order, Planned, Walked, run_folder
from ._plan import Plan, key_check
from ._share import Journal
from ._sink import Sink

# Any other error is in the set-up, and would only come again.
TRANSIENT = ("store_failed", "internal")
LONGEST_SILENCE = 5.0


@dataclass(frozen=True)
class Held:
    source: Source
    route: Route


class Activities:
    def __init__(
        self, sources: Mapping[str, Held], sink: Sink, key: str, same_account: bool
    ) -> None:
        self._sources = sources
        self._sink = sink
        self._key = key
        self._same_account = same_account

    @activity.defn(name=PLAN)
    async def plan(self, order: Order) -> Planned:
        async with _attempt():
            held, run_id = self._held(order), _run_id()
            # With no credential to be had, fail now and not once for each share.
            await Fetcher(held.route, order.caller).check(ASYNCIO)
            if order.resume:
                plan = await self._read_plan(order, order.resume)
                if (plan.arguments, plan.caller) != (order.arguments, order.caller):
                    message = "The run to `resume` had other arguments or another caller."
                    raise LastpageError("bad_options", message)
            else:
                options = held.source._options(arguments=order.arguments)
                plan = Plan(
                    source=order.source,
                    arguments=order.arguments,
                    caller=order.caller,
                    shares=ask("plan", held.source._text, options)["shares"],
                    first_run=run_id,
                    key_check=key_check(self._key, run_id),
                )
            await ASYNCIO.call(plan.keep, self._sink, run_id)
            # An earlier attempt's plan stands, and its windows may differ from this one's.
            return Planned(run_id, len((await self._read_plan(order, run_id)).shares))

    @activity.defn(name=WALK)
    async def walk(self, order: Order, planned: Planned, number: int) -> Walked:
        stop, position = Cancellation(), {"share": number, "items": 0}
        async with _attempt(position):
            plan = await self._read_plan(order, planned.run_id)
            walking = asyncio.create_task(self._walk(order, plan, number, stop, position))
            try:
                return await asyncio.shield(walking)
            except asyncio.CancelledError:
                details = activity.cancellation_details()
                if not (details and details.cancel_requested):
                    # The worker is stopping, or Temporal has given the share to another.
                    walking.cancel()
                    raise
                stop.request()
                return await walking

    async def _walk(
        self, order: Order, plan: Plan, number: int, stop: Cancellation, position: dict[str, int]
    ) -> Walked:
        share = plan.share(self._sink, number)
        options = {
            "share": plan.shares[number],
            "checkpoint": True,
            "same_account": self._same_account,
            "max_pages": order.max_pages,
            "max_records": order.max_records,
            "max_time": order.max_time,
        }
        while True:
            journal: Journal = await ASYNCIO.call(Journal, share)
            try:
                result = await self._follow(order, options, journal, stop, position)
                break
            except LastpageError:
                # This run's state no longer follows from the sink's, so it starts from there again.
                if not journal.is_overtaken:
                    raise
        assert not journal.unsaved, "an outcome counts only records that an item accounts for"
        outcome = await ASYNCIO.call(share.keep_outcome, result["outcome"])
        return Walked(journal.count, outcome, result["resumable"], result["statement"])

    async def _follow(
        self,
        order: Order,
        options: dict[str, Any],
        journal: Journal,
        stop: Cancellation,
        position: dict[str, int],
    ) -> dict[str, Any]:
        async with self._driver("collect", order, options, journal) as driver:
            driver.stop = stop
            driver.before_fetch = lambda: position.update(items=journal.count)
            while (lines := await driver.drive(ASYNCIO)) is not None:
                journal.unsaved.append(lines)
                driver.delivered()
            return _result(driver)

    @activity.defn(name=MERGE)
    async def merge(
        self, order: Order, planned: Planned, walked: list[Walked | None]
    ) -> dict[str, Any]:
        async with _attempt():
            plan = await self._read_plan(order, planned.run_id)
            shares = [(plan.share(self._sink, number), end) for number, end in enumerate(walked)]
            outcomes = await ASYNCIO.call(
                lambda: [share.outcome(end.outcome) if end else None for share, end in shares]
            )
            inputs = Inputs([share.items(end.items if end else None) for share, end in shares])
            output = Output(self._sink, run_folder(order.source, _run_id()))
            async with self._driver("merge", order, {"outcomes": outcomes}, inputs) as driver:
                while (lines := await driver.drive(ASYNCIO)) is not None:
                    await ASYNCIO.call(output.write, lines)
                    driver.delivered()
                report: dict[str, Any] = await ASYNCIO.call(output.finish, _result(driver))
            return report

    def _held(self, order: Order) -> Held:
        if order.source not in self._sources:
            names = ", ".join(sorted(self._sources))
            message = f"This worker has no source named `{order.source}`. It has {names}."
            raise LastpageError("bad_source", message)
        return self._sources[order.source]

    async def _read_plan(self, order: Order, run_id: str) -> Plan:
        name = self._held(order).source.name
        plan: Plan = await ASYNCIO.call(Plan.read, self._sink, name, run_id, self._key)
        return plan

    @asynccontextmanager
    async def _driver(
        self, operation: str, order: Order, more: dict[str, Any], store: Store
    ) -> AsyncIterator[Driver]:
        held, watched = self._held(order), _Watched(store)
        options = held.source._options(
            arguments=order.arguments, caller=order.caller, key=self._key, **more
        )
        with closing(Run(operation, held.source._text, options)) as run:
            try:
                yield Driver(run, Fetcher(held.route, order.caller), watched)
            except LastpageError as error:
                raise watched.failure or error from None


class _Watched:
    """Keeps a store's own error, since the component gives every one of them the same code."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.failure: LastpageError | None = None

    def get(self, key: str, /) -> Any:
        return self._call(self._store.get, key)

    def set(self, key: str, value: str, lifetime: float | None, /) -> Any:
        return self._call(self._store.set, key, value, lifetime)

    def _call(self, method: Callable[..., Any], *arguments: object) -> Any:
        try:
            return method(*arguments)
        except LastpageError as error:
            self.failure = error
            raise


@asynccontextmanager
async def _attempt(*details: object) -> AsyncIterator[None]:
    """Heartbeats throughout, slow requests and waits included, and sorts errors for Temporal."""
    timeout = activity.info().heartbeat_timeout
    silence = min(timeout.total_seconds() / 4, LONGEST_SILENCE) if timeout else LONGEST_SILENCE

    async def beat() -> None:
        while True:
            activity.heartbeat(*details)
            await asyncio.sleep(silence)

    beating = asyncio.create_task(beat())
    try:
        yield
    except LastpageError as error:
        is_final = error.code not in TRANSIENT
        # Without its causes, which may hold anything, and would go into history too.
        raise ApplicationError(error.message, type=error.code, non_retryable=is_final) from None
    except asyncio.CancelledError:
        if not activity.is_worker_shutdown():
            raise
        # Routine, so it should not be logged with a traceback.
        benign = ApplicationErrorCategory.BENIGN
        raise ApplicationError("The worker stopped.", type="unfinished", category=benign) from None
    finally:
        beating.cancel()


def _result(driver: Driver) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(str(driver.result))
    if error := result.get("error"):
        raise LastpageError(error["code"], error["message"])
    return result


def _run_id() -> str:
    return str(activity.info().workflow_run_id)
