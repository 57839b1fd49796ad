"""Gets a page from the user's own function."""

import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

from .._messages import Fetch, Request, Response
from .._mode import Cancelled, NeedsAsync
from .._sdk import error_response, to_json
from .reply import Body, Failure, Reply

log = logging.getLogger("lastpage")


async def ask(
    fetch: Fetch, request: Request, most_bytes: int, in_time: Callable[[Any], Awaitable[Any]]
) -> Reply:
    try:
        page = await in_time(partial(fetch, request))
        return _reply(page if isinstance(page, Response) else Response(page), most_bytes)
    except (Cancelled, Failure, NeedsAsync, TimeoutError):
        raise
    except Exception as error:
        # Its text may hold a credential that we do not know, and so could not redact.
        log.debug("the fetch function failed", exc_info=True)
        if response := error_response(error):
            return _reply(response, most_bytes)
        code = "network" if isinstance(error, ConnectionError) else "request"
        message = f"the fetch function failed with {type(error).__name__} (see the debug log)"
        raise Failure(code, message) from None


def _reply(response: Response, most_bytes: int) -> Reply:
    if not 100 <= response.status <= 999:
        raise ValueError(f"{response.status} is not an HTTP status")
    content = response.body
    if not isinstance(content, str | bytes):
        content = json.dumps(content, default=_plain, allow_nan=False, separators=(",", ":"))
    body = Body(most_bytes)
    body.add(content.encode() if isinstance(content, str) else content)
    given = response.headers
    pairs = given.items() if isinstance(given, Mapping) else given
    headers = [(str(name), str(value)) for name, value in pairs]
    return Reply(int(response.status), headers, body.text())


def _plain(value: object) -> object:
    """What SDKs put in their pages that JSON has no type for."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    try:
        return json.loads(to_json(value))
    except Exception:  # noqa: BLE001 - a model's own serializer may raise anything
        message = f"the fetch function gave a {type(value).__name__}, which is not JSON"
        raise Failure("request", message) from None
