"""`wrap`, which gives verdicts to a function that pages."""

import inspect
import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, cast

from ._component import ask, encode_options
from ._errors import LastpageError
from ._messages import Request, Response
from ._sdk import error_response, to_json
from ._source import Source
from ._store import Store
from ._tools import Tools, raised

Invocation = Callable[[], Any]


def wrap(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    description: str | None = None,
    schema: Mapping[str, Any] | None = None,
    profile: Mapping[str, Any] | None = None,
    store: Store | None = None,
    key: str | None = None,
    pages_per_turn: int | None = None,
    call_time: float | str | None = None,
    max_pages: int | None = None,
    max_records: int | None = None,
    max_time: float | str | None = None,
) -> Tools:
    """Makes a paging tool and a scan tool of a function that gives one page of a list.

    The function is called many times, so it must only read. If it is async, use `acall`.

    Args:
        name, description: By default, the function's name and docstring.
        schema: The JSON Schema of its arguments. By default, it comes from the signature.
        profile: What you know of its results, in the keys that a profile has for one tool.
        store, key, pages_per_turn, call_time, max_pages, max_records, max_time: As for `Tools`.
    """
    if not callable(function):
        raise TypeError("expected a function. Of a framework's tool, pass the function inside it")
    named = function.func if isinstance(function, partial) else function
    name = name or getattr(named, "__name__", "")
    if not name.replace("-", "_").isidentifier():
        raise LastpageError("bad_source", f"`{name}` cannot name a tool. Pass `name`.")
    schema, bind = _from_signature(function, name) if schema is None else (schema, None)
    about = inspect.getdoc(named) if description is None else description
    tool = {"name": name, "description": about or "", "inputSchema": dict(schema)}
    options = encode_options({"walk": [name], "profile": encode_options({"all": profile or {}})})
    (choice,) = ask("wrap-tools", f"[{encode_options(tool)}]", options)["choices"]
    if "source" not in choice:
        raise LastpageError("bad_source", f"`{name}` cannot be wrapped: {choice['why']}.")
    source = Source(_text=choice["source"], _name=None, _folder=Path())
    call = _Call(bind or (lambda arguments: partial(function, **arguments)))
    is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
    source._fetch = call.afetch if is_async else call.fetch
    return Tools(
        source,
        store=store,
        key=key,
        pages_per_turn=pages_per_turn,
        call_time=call_time,
        max_pages=max_pages,
        max_records=max_records,
        max_time=max_time,
    )


def _from_signature(
    function: Callable[..., Any], name: str
) -> tuple[Mapping[str, Any], Callable[[Any], Invocation]]:
    """The schema of the arguments, and what turns their JSON into the declared types."""
    import pydantic  # Only programs that wrap a function wait for this import.

    # Pydantic calls whatever it validates for. This stand-in lets us tell its errors from the function's.
    def bind(*positional: Any, **named: Any) -> Invocation:
        return partial(function, *positional, **named)

    try:
        signature = inspect.signature(function, eval_str=True)
        given = function.keywords if isinstance(function, partial) else {}
        # What a partial has fixed, such as an account, is not the model's to change.
        free = [each for each in signature.parameters.values() if each.name not in given]
        vars(bind)["__signature__"] = inspect.Signature(free)
        typed = (each for each in free if each.annotation is not each.empty)
        bind.__annotations__ = {each.name: each.annotation for each in typed}
        adapter: pydantic.TypeAdapter[Invocation] = pydantic.TypeAdapter(cast(Any, bind))
        schema = adapter.json_schema()
        if schema.get("type") != "object":
            raise TypeError("it has arguments that cannot be given by name")
    except (NameError, TypeError, ValueError, pydantic.PydanticUserError) as error:
        cause = str(error).split(". ")[0].splitlines()[0]
        advice = "Pass `schema`, or fix that argument with `functools.partial`."
        message = f"The arguments of `{name}` have no JSON Schema: {cause}. {advice}"
        raise LastpageError("bad_source", message) from error

    def validate(arguments: Mapping[str, Any]) -> Invocation:
        if fixed := given.keys() & arguments.keys():
            raise ValueError(f"There is no argument `{min(fixed)}`.")
        return adapter.validate_python(arguments)

    return schema, validate


class _Call:
    """Answers a request of the component with one call of the function."""

    def __init__(self, bind: Callable[[Any], Invocation]) -> None:
        self._bind = bind

    def fetch(self, request: Request) -> Response:
        try:
            invoke = self._bind(request.json())
        except ValueError as error:
            return _refusal(error)
        try:
            return Response(to_json(invoke()))
        except Exception as error:  # noqa: BLE001 - raised again if it came on the first page
            return _failure(error)

    async def afetch(self, request: Request) -> Response:
        try:
            invoke = self._bind(request.json())
        except ValueError as error:
            return _refusal(error)
        try:
            return Response(to_json(await invoke()))
        except Exception as error:  # noqa: BLE001 - raised again if it came on the first page
            return _failure(error)


def _refusal(error: ValueError) -> Response:
    """Bad arguments are the model's mistake, so it gets to read of them."""
    return Response(json.dumps({"isError": True, "message": str(error)}))


def _failure(error: Exception) -> Response:
    raised.get([]).append(error)
    return error_response(error) or Response({"name": type(error).__name__}, status=500)
