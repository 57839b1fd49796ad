"""For the OpenAI Agents SDK. It needs the `openai-agents` extra.

Agent("Support", tools=function_tools(source), output_guardrails=[wording_guardrail()])
"""

import uuid
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from agents import FunctionTool, GuardrailFunctionOutput, OutputGuardrail, RunContextWrapper, Tool
from agents.tool import default_tool_error_function
from agents.tool_context import ToolContext

from ._errors import LastpageError
from ._guardrail import Call, Offer, check_turn, offers, user_id
from ._source import Source
from ._tools import Tools

__all__ = ["function_tools", "wording_guardrail"]


def function_tools(
    *sources: Tools | Source, caller: Callable[[RunContextWrapper[Any]], str] | None = None
) -> list[Tool]:
    """The tools of each source. One `Runner.run` is one turn.

    `caller` names the user of a run. By default, it is the `user_id` of the run's context.
    """

    def tool(name: str, offer: Offer) -> FunctionTool:
        async def invoke(context: ToolContext[Any], arguments: str) -> str:
            turn = _turn_of(context)
            who = caller(context) if caller else user_id(context.context)
            # Its place is taken first, so that parallel calls keep the model's order.
            turn.calls.append(call := [offer.source, arguments, ""])
            try:
                result = await offer.tools.acall(name, arguments, caller=who, turn=turn.name)
                call[2] = result.text
            except LastpageError:
                raise
            except Exception as error:  # noqa: BLE001 - a wrapped function may raise anything
                # The SDK does the same for a function that is not wrapped.
                call[2] = default_tool_error_function(context, error)
            return call[2]

        description, schema = offer.definition["description"], offer.definition["inputSchema"]
        return FunctionTool(name, description, schema, invoke, strict_json_schema=offer.is_strict)

    return [tool(name, offer) for name, offer in offers(sources).items()]


def wording_guardrail() -> OutputGuardrail[Any]:
    """Trips on an answer that claims too much. Its `output_info` is the `AnswerCheck`."""

    def check(
        context: RunContextWrapper[Any], _: object, output: object
    ) -> GuardrailFunctionOutput:
        found = check_turn((Call(*call) for call in _turn_of(context).calls), output)
        return GuardrailFunctionOutput(found, tripwire_triggered=not found.supported)

    return OutputGuardrail(check, name="lastpage_wording")


@dataclass
class _Turn:
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    calls: list[list[str]] = field(default_factory=list)


_turns: dict[int, _Turn] = {}


def _turn_of(context: RunContextWrapper[Any]) -> _Turn:
    """The SDK gives a run no id, but all of a run's contexts share one `usage` object."""
    key = id(context.usage)
    if key not in _turns:
        weakref.finalize(context.usage, _turns.pop, key, None)
    return _turns.setdefault(key, _Turn())
