"""The workflow: plan, one activity for each share, then merge."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from .._errors import LastpageError
from ._payloads import MERGE, PLAN, WALK, WORKFLOW, Order, Planned, Walked

# For a lost worker or a failing sink. A walk that stops by itself is a result, and uses `tries`.
RETRIES = RetryPolicy(maximum_attempts=10, maximum_interval=timedelta(seconds=30))
# The component bounds each walk, and heartbeats find a lost worker. Temporal still wants this.
LONGEST_ATTEMPT = timedelta(days=365)
LONGEST_PAUSE = 60


# The sandbox would load wasmtime again for every run.
@workflow.defn(name=WORKFLOW, sandboxed=False)
class Collect:
    def __init__(self) -> None:
        self._walked: list[Walked | None] = []
        self._is_cancelled = False

    @workflow.run
    async def run(self, given: Any = None) -> dict[str, Any]:
        try:
            order = Order.parse(given)
            planned: Planned = await _activity(PLAN, order, result=Planned)
            await self._walk_all(order, planned)
            return await self._merge(order, planned)
        except LastpageError as error:
            raise ApplicationError(error.message, type=error.code, non_retryable=True) from None
        except ActivityError as error:
            # The cause says what to do; the wrapper says only that an activity failed.
            if isinstance(error.cause, ApplicationError):
                raise error.cause from None
            raise

    async def _walk_all(self, order: Order, planned: Planned) -> None:
        self._walked = [None] * planned.shares

        async def walk(share: int) -> None:
            with suppress(asyncio.CancelledError):
                await self._walk(order, planned, share)

        walks = [asyncio.create_task(walk(share)) for share in range(planned.shares)]
        try:
            await asyncio.shield(asyncio.gather(*walks))
        except asyncio.CancelledError:
            self._is_cancelled = True
            for task in walks:
                task.cancel()
            await asyncio.gather(*walks, return_exceptions=True)

    async def _walk(self, order: Order, planned: Planned, share: int) -> None:
        for tried in range(order.tries):
            if tried:
                await workflow.sleep(min(2 ** (tried - 1), LONGEST_PAUSE))
            # This try may add to the share, which the last outcome would not account for.
            self._walked[share] = None
            try:
                walked: Walked = await _activity(WALK, order, planned, share, result=Walked)
            except ActivityError as error:
                if isinstance(error.cause, ApplicationError) and error.cause.non_retryable:
                    raise
                return
            self._walked[share] = walked
            if self._is_cancelled or not walked.resumable:
                return

    async def _merge(self, order: Order, planned: Planned) -> dict[str, Any]:
        merging = _activity(MERGE, order, planned, self._walked, result=dict[str, Any])
        # Everything has been fetched, so a cancel has nothing left to save.
        with suppress(asyncio.CancelledError):
            await asyncio.shield(merging)
        report: dict[str, Any] = await merging
        return report


def _activity(name: str, order: Order, *more: object, result: Any) -> workflow.ActivityHandle[Any]:
    return workflow.start_activity(
        name,
        args=[order, *more],
        result_type=result,
        retry_policy=RETRIES,
        start_to_close_timeout=LONGEST_ATTEMPT,
        heartbeat_timeout=timedelta(seconds=order.heartbeat_timeout),
        cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    )
