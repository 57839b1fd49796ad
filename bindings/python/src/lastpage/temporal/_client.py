"""Starts the workflow, and reads its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.exceptions import ApplicationError

from .._errors import LastpageError
from .._report import Report
from ._payloads import TASK_QUEUE, WORKFLOW, Order, run_folder


@dataclass(frozen=True, kw_only=True)
class Job:
    """One run of the workflow. `start` makes one."""

    handle: WorkflowHandle[Any, Any]
    run_id: str
    folder: str
    """Where in the workers' sink its `records/` and `report.json` will be."""

    async def report(self) -> Report:
        """Waits for the verdict. A workflow that failed raises `LastpageError`."""
        try:
            return Report(await self.handle.result())
        except WorkflowFailureError as error:
            code = error.cause.type if isinstance(error.cause, ApplicationError) else None
            message = getattr(error.cause, "message", str(error.cause))
            raise LastpageError(code or "unfinished", message) from error


async def start(
    client: Client,
    source: str,
    arguments: Mapping[str, Any] | None = None,
    *,
    id: str,
    task_queue: str = TASK_QUEUE,
    caller: str = "",
    max_pages: int | None = None,
    max_records: int | None = None,
    max_time: float | str | None = None,
    tries: int | None = None,
    heartbeat_timeout: int | None = None,
    resume: str | None = None,
) -> Job:
    """Starts a walk of the source that the workers hold under the name `source`.

    Args:
        id: The workflow id.
        max_pages, max_records, max_time: Limits on each try of each share.
        tries: How often a share is run, if it stops at a limit or a failed request.
        heartbeat_timeout: Seconds of silence after which a worker's shares go to another.
        resume: The `run_id` of an earlier job, to go on from its checkpoints.
    """
    given = {
        "source": source,
        "arguments": dict(arguments or {}),
        "caller": caller,
        "max_pages": max_pages,
        "max_records": max_records,
        "max_time": max_time,
        "tries": tries,
        "heartbeat_timeout": heartbeat_timeout,
        "resume": resume,
    }
    Order.parse(given)
    handle = await client.start_workflow(WORKFLOW, given, id=id, task_queue=task_queue)
    run_id = str(handle.result_run_id)
    return Job(handle=handle, run_id=run_id, folder=run_folder(source, run_id))
