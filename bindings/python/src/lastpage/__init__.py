"""Pages through any API and proves whether the results are complete."""

from ._errors import LastpageError, UnreadReportWarning
from ._messages import Request, Response
from ._receipts import Diff, diff, replay
from ._report import Report
from ._source import Source
from ._store import SqliteStore, Store
from ._tools import ToolResult, Tools
from ._walk import Walk, collect
from ._wording import AnswerCheck, Claim, check_answer
from ._wrap import wrap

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
