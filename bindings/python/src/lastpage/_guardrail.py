"""What the framework adapters share: their tools, and the check of an answer against a turn."""

import dataclasses
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ._errors import LastpageError
from ._source import Source
from ._tools import Arguments, Tools, parse_arguments
from ._wording import AnswerCheck, check_answer


class Call(NamedTuple):
    source: str
    arguments: Arguments
    result: object


class Offer(NamedTuple):
    tools: Tools
    definition: dict[str, Any]

    @property
    def source(self) -> str:
        return self.tools._source_of(self.definition["name"])

    @property
    def is_strict(self) -> bool:
        """A wrapped function's schema is its own, and need not meet strict mode."""
        schema = self.definition["inputSchema"]
        return _has_the_usual_form(self.tools) and schema.get("additionalProperties") is False


def offers(sources: Iterable[Tools | Source]) -> dict[str, Offer]:
    """Each tool by its name. Scans can join all the sources, bar those that stand apart."""
    given = list(sources)
    apart = [each for each in given if isinstance(each, Tools) and _stands_apart(each)]
    found: dict[str, Offer] = {}
    for tools in [Tools([each for each in given if each not in apart]), *apart]:
        for definition in tools.definitions:
            if (name := definition["name"]) in found:
                message = f"Two tools are named `{name}`. Give each source its own `name`."
                raise LastpageError("bad_options", message)
            found[name] = Offer(tools, definition)
    return found


def _stands_apart(tools: Tools) -> bool:
    """Merging these with others would lose their form, or the methods that a subclass overrides."""
    return type(tools) is not Tools or not _has_the_usual_form(tools)


def _has_the_usual_form(tools: Tools) -> bool:
    return not any(tools._form.values())


def user_id(context: object) -> str:
    """The default caller: the `user_id` key or attribute of a run's context."""
    if isinstance(context, Mapping):
        found = context.get("user_id")
    else:
        found = getattr(context, "user_id", None)
    return "" if found is None else str(found)


def check_turn(calls: Iterable[Call], output: object) -> AnswerCheck:
    turn = [
        {"source": source, "arguments": parse_arguments(arguments), "result": str(result)}
        for source, arguments, result in calls
    ]
    return check_answer(json.dumps(turn), "\n".join(_texts(output)))


def feedback(check: AnswerCheck) -> str:
    claims = " ".join(dict.fromkeys(f'"{claim.text}"' for claim in check.claims))
    return (
        f"Your answer claims more than the tool results support: {claims} "
        f"Use the scan tool to examine every record, or word it like this: {check.suggestion}"
    )


def _texts(output: object) -> Iterator[str]:
    """The strings of an answer, which may be structured."""
    if isinstance(output, str):
        yield output
    elif isinstance(output, Mapping):
        yield from _texts(list(output.values()))
    elif isinstance(output, list | tuple):
        for part in output:
            yield from _texts(part)
    elif hasattr(output, "model_dump"):
        yield from _texts(output.model_dump())
    elif dataclasses.is_dataclass(output):
        yield from _texts([getattr(output, field.name) for field in dataclasses.fields(output)])
