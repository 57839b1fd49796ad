"""`source`, which makes a source of a client's paginated operation."""

import copy
import inspect
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from botocore.client import BaseClient
from botocore.validate import ParamValidator

from .._errors import LastpageError
from .._messages import Fetch
from .._source import Source
from ._paginators_call import Call
from ._paginators_keys import source_keys
from ._paginators_model import Paginator
from ._paginators_services import may_change_data


class PaginatorSource(Source):
    """A source whose requests are answered by a client."""

    def __init__(self, keys: Mapping[str, Any], name: str, call: Call) -> None:
        super().__init__(_text=json.dumps(keys), _name=name, _folder=Path())
        self._fetch: Fetch | None = call


def source(
    client: BaseClient,
    operation: str,
    /,
    *,
    source_name: str | None = None,
    result_key: str | None = None,
    **fixed: Any,
) -> Source:
    """Makes a source of a paginated operation, such as `source(iam, "list_users")`.

    It sends nothing. Its walks call `client`, with that client's endpoint and credentials.

    Args:
        client: A client of boto3 or botocore.
        operation: The name of the client's method.
        source_name: The name in reports and of the tools. By default, one like `iam_list_users`.
        result_key: Which of the paginator's result keys holds the records. By default, the first.
        fixed: The operation's input members, as its method takes them. The limit key, such as
            `MaxResults`, sets the size of a page.
    """
    if not isinstance(client, BaseClient):
        raise TypeError("expected a client, such as `boto3.client('iam')` gives")
    if inspect.iscoroutinefunction(client.close):
        advice = "Pass a boto3 client, which also works with `async for` and `acall`."
        raise LastpageError("bad_source", f"The client is asynchronous. {advice}")
    paginator = Paginator.of(client, operation, result_key)
    if may_change_data(paginator):
        message = f"{paginator} may change data, and lastpage only reads."
        raise LastpageError("bad_source", message)
    _check_members(paginator, fixed)
    # The scope in a report must stay true if the caller goes on to change a list that it gave.
    fixed = copy.deepcopy(fixed)
    name = source_name or f"{paginator.service}_{operation}".replace("-", "_")
    keys = source_keys(client, paginator, fixed) | ({"name": name} if source_name else {})
    return PaginatorSource(keys, name, Call(client, paginator, fixed))


def _check_members(paginator: Paginator, fixed: Mapping[str, Any]) -> None:
    def refuse(why: str) -> LastpageError:
        return LastpageError("bad_arguments", f"{paginator}: {why}")

    for name in fixed:
        is_a_start = name.startswith("ExclusiveStart")
        if name in paginator.tokens or is_a_start or name == "PaginationConfig":
            advice = "To stop early, give `collect` a `max_records`, and a `checkpoint` to go on."
            raise refuse(f"`{name}` is for paging, which lastpage does. Remove it. {advice}")
    # These members are added on the way, so the caller need not give them.
    added: dict[str, Any] = {"accountId": "-"} if paginator.service == "glacier" else {}
    limit = paginator.limit
    if limit and limit.is_required:
        added[limit.name] = limit.as_member(limit.least)
    if limit and limit.name in fixed:
        size = fixed[limit.name]
        if not str(size).isdecimal() or limit.within_bounds(int(size)) != int(size):
            bounds = f"from {limit.least} to {limit.most}" if limit.most else f"from {limit.least}"
            raise refuse(f"`{limit.name}` is the size of a page, a whole number {bounds}.")
        fixed = {**fixed, limit.name: limit.as_member(int(size))}
    problems = ParamValidator().validate({**added, **fixed}, paginator.input)
    if problems.has_errors():
        raise refuse(problems.generate_report())
