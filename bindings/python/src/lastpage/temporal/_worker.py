"""Makes a worker, and checks first what would otherwise fail in the middle of a walk."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from temporalio.client import Client
from temporalio.worker import Worker

from .._errors import LastpageError
from .._http import Auth, Route
from .._messages import Fetch
from .._source import Source
from ._activities import Activities, Held
from ._payloads import TASK_QUEUE
from ._sink import open_sink
from ._workflow import Collect

SHORTEST_KEY = 32
# Temporal's own 100 would let one worker take every share.
SLOTS = 4
DEFAULTS: dict[str, Any] = {
    # The activities pace their own heartbeats, and a cancel arrives only with one.
    "max_heartbeat_throttle_interval": timedelta(milliseconds=250),
    # This is how long a workflow waits for a dead worker that had it cached. Replay is cheap.
    "sticky_queue_schedule_to_start_timeout": timedelta(seconds=2),
}


def worker(
    client: Client,
    sources: Iterable[Source],
    sink: str | os.PathLike[str],
    *,
    task_queue: str = TASK_QUEUE,
    key: str | None = None,
    same_account: bool = False,
    auth: Mapping[str, Auth] | None = None,
    fetch: Mapping[str, Fetch] | None = None,
    **options: Any,
) -> Worker:
    """A worker for the workflow `lastpage.collect`. Start it with `await worker.run()`.

    Every worker of a task queue needs the same sources, sink and key.

    Args:
        sources: All that a workflow may name.
        sink: A folder, or `s3://BUCKET/PREFIX`.
        key: Seals checkpoints. By default `LASTPAGE_KEY`.
        same_account: Vouches that changed credentials are of the accounts that began the walks.
        auth, fetch: From a source's name to that argument of `lastpage.collect`.
        options: Passed on to Temporal's `Worker`.
    """
    key = require_key(key)
    held = _hold(sources, auth or {}, fetch or {}, key)
    activities = Activities(held, open_sink(sink), key, same_account)
    if "tuner" not in options:
        options.setdefault("max_concurrent_activities", SLOTS)
    return Worker(
        client,
        task_queue=task_queue,
        workflows=[Collect],
        activities=[activities.plan, activities.walk, activities.merge],
        **(DEFAULTS | options),
    )


def require_key(given: str | None) -> str:
    # The key file in LASTPAGE_HOME would differ from one machine to the next.
    key = os.environ.get("LASTPAGE_KEY", "") if given is None else given
    if len(key) < SHORTEST_KEY:
        advice = f"Set LASTPAGE_KEY to the same {SHORTEST_KEY} characters or more for every worker."
        raise LastpageError("bad_key", f"The key is {'too short' if key else 'missing'}. {advice}")
    return key


def _hold(
    sources: Iterable[Source], auth: Mapping[str, Auth], fetch: Mapping[str, Fetch], key: str
) -> dict[str, Held]:
    if not (isinstance(auth, Mapping) and isinstance(fetch, Mapping)):
        raise TypeError("`auth` and `fetch` are mappings from the names of sources")
    held: dict[str, Held] = {}
    for source in sources:
        if not isinstance(source, Source):
            raise TypeError("expected a Source, such as `Source.from_file(path)` gives")
        name = source.name
        if name in held:
            raise LastpageError("bad_options", f"Two sources are named `{name}`.")
        held[name] = Held(source, Route(source, auth.get(name), None, fetch.get(name), key=key))
    if not held:
        raise LastpageError("bad_options", "A worker needs at least one source.")
    if (auth.keys() | fetch.keys()) - held.keys():
        names = ", ".join(held)
        message = f"The keys of `auth` and `fetch` are names of sources, which are {names}."
        raise LastpageError("bad_options", message)
    return held
