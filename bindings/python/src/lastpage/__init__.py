"""Pages through any API and proves whether the results are complete."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._errors import LastpageError, UnreadReportWarning
from ._messages import Request, Response
from ._report import Report
from ._source import Source
from ._walk import Walk, collect
from ._wording import AnswerCheck, Claim, check_answer

# These are imported when they are first used, so that a program that only collects starts sooner.
_MODULES = {
    "Diff": "._receipts",
    "diff": "._receipts",
    "replay": "._receipts",
    "SqliteStore": "._store",
    "Store": "._store",
    "ToolResult": "._tools",
    "Tools": "._tools",
    "wrap": "._wrap",
}

if TYPE_CHECKING:
    from ._receipts import Diff, diff, replay
    from ._store import SqliteStore, Store
    from ._tools import ToolResult, Tools
    from ._wrap import wrap
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})


__all__ = [
    "AnswerCheck",
    "Claim",
    "Diff",
    "LastpageError",
    "Report",
    "Request",
    "Response",
    "Source",
    "SqliteStore",
    "Store",
    "ToolResult",
    "Tools",
    "UnreadReportWarning",
    "Walk",
    "check_answer",
    "collect",
    "diff",
    "replay",
    "wrap",
]
