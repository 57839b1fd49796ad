"""All that passes through workflow history, besides the report. None of it holds a record.

A running workflow outlives a release, so a field added here needs a default.
"""

import re
from dataclasses import dataclass, field, fields
from typing import Any, Self

from .._errors import LastpageError

TASK_QUEUE = "lastpage"
WORKFLOW = "lastpage.collect"
PLAN, WALK, MERGE = "lastpage.plan", "lastpage.walk", "lastpage.merge"

RUN_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
RANGES = {"tries": (1, 100), "heartbeat_timeout": (1, 3600)}


@dataclass(frozen=True, kw_only=True)
class Order:
    """The workflow's input. It only names a source, since a source can run a command."""

    source: str
    arguments: dict[str, Any] = field(default_factory=dict)
    caller: str = ""
    # The component checks these three.
    max_pages: Any = None
    max_records: Any = None
    max_time: Any = None
    tries: int = 3
    heartbeat_timeout: int = 30
    resume: str = ""

    @classmethod
    def parse(cls, given: object) -> Self:
        if not isinstance(given, dict) or given.get("source") is None:
            raise _bad('The input is an object that names a source, such as {"source": "tickets"}.')
        known = [each.name for each in fields(cls)]
        if unknown := [key for key in given if key not in known]:
            raise _bad(
                f"`{unknown[0]}` is not a key of the input. The keys are {', '.join(known)}."
            )
        order = cls(**{key: value for key, value in given.items() if value is not None})
        for name in ("source", "caller", "resume"):
            if not isinstance(getattr(order, name), str):
                raise _bad(f"`{name}` is text.")
        for name, (least, most) in RANGES.items():
            if type(value := getattr(order, name)) is not int or not least <= value <= most:
                raise _bad(f"`{name}` is a whole number from {least} to {most}.")
        if not isinstance(order.arguments, dict):
            raise _bad("`arguments` is an object, from each parameter's name to its value.")
        if order.resume and not RUN_ID.fullmatch(order.resume):
            raise _bad("`resume` is the run id of an earlier workflow.")
        return order


@dataclass(frozen=True)
class Planned:
    run_id: str
    """The run whose folder has the plan."""
    shares: int


@dataclass(frozen=True)
class Walked:
    """How one try of a share ended."""

    items: int
    outcome: str
    """Its name in the sink. The outcomes themselves could outgrow a payload."""
    resumable: bool
    statement: str


def run_folder(source: str, run_id: str) -> str:
    return f"{source}/{run_id}"


def _bad(message: str) -> LastpageError:
    return LastpageError("bad_options", message)
