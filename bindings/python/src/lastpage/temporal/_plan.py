"""The plan of a run, kept in the sink, where it also shows that workers share a sink and a key."""

import hmac
import json
from dataclasses import asdict, dataclass
from typing import Any, Self

from .._errors import LastpageError
from ._payloads import run_folder
from ._share import Share
from ._sink import Sink


@dataclass(frozen=True, kw_only=True)
class Plan:
    version: int = 1
    source: str
    arguments: dict[str, Any]
    caller: str
    shares: list[str]
    first_run: str
    """The run whose folder has the shares. A run that resumes it adds to them."""
    key_check: str

    @classmethod
    def read(cls, sink: Sink, source: str, run_id: str, key: str) -> Self:
        name = _name(source, run_id)
        if (content := sink.read(name)) is None:
            advice = "Every worker needs the same sink, and `resume` a run of the same source."
            raise LastpageError("bad_checkpoint", f"This worker's sink has no {name}. {advice}")
        try:
            fields = json.loads(content)
            if fields["version"] != 1:
                raise _refusal(name, "is from a newer release. Upgrade lastpage")
            plan = cls(**fields)
        except (ValueError, KeyError, TypeError):
            raise _refusal(name, "is damaged") from None
        if plan.key_check != key_check(key, plan.first_run):
            why = "This worker's key is not the one that the walk began with."
            raise LastpageError("bad_key", f"{why} Give every worker the same LASTPAGE_KEY.")
        return plan

    def keep(self, sink: Sink, run_id: str) -> None:
        sink.create(_name(self.source, run_id), json.dumps(asdict(self)).encode())

    def share(self, sink: Sink, number: int) -> Share:
        return Share(sink, f"{run_folder(self.source, self.first_run)}/shares/{number}")


def key_check(key: str, run_id: str) -> str:
    return hmac.new(key.encode(), f"lastpage key check {run_id}".encode(), "sha256").hexdigest()


def _name(source: str, run_id: str) -> str:
    return f"{run_folder(source, run_id)}/plan.json"


def _refusal(name: str, why: str) -> LastpageError:
    return LastpageError("bad_checkpoint", f"In the sink, {name} {why}.")
