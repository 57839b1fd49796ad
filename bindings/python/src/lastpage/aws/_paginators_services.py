"""What a verdict needs to know about operations, and their paginators' models do not say."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ._paginators_model import Paginator, members_of

# A list of what is allowed, so that an operation with a new verb is refused until it is looked at.
READS = re.compile(
    "(Admin|Batch)?(Describe|Download|Export(Components|Forms|Themes)|Filter|Forecast|Get|List"
    "|Lookup|Preview|Query|Rerank|Retrieve|Scan|Search|Select|Simulate|Traverse|Validate|View)"
    "(?![a-z])"
)
# Timestream's query language has UNLOAD, which writes to S3.
WRITES = {"timestream-query.query"}

# These give the best matches, and not all of them.
RANKS = re.compile("Rerank|Retrieve|Traverse|QueryAssistant|QueryVectors")
FREE_TEXT = re.compile("query|text|keyword|(query|search)(text|query|string|term)", re.IGNORECASE)

# Members of a reply that name what it left out.
FAILURES = re.compile("QueryErrors|failed[A-Z].*|Unprocessed[A-Z].*")
# While the job behind a list is in one of these states, the list lacks some of its results.
UNFINISHED = re.compile(
    "(CREATE_)?(IN_?PROGRESS|PENDING)|QUEUED|STARTED|RUNNING|ONGOING|FAILED|CANCELL?ED|TIMED?_?OUT"
    "|UNSUPPORTED_IMAGE|FINDINGS_UNAVAILABLE|SCAN_ELIGIBILITY_EXPIRED",
    re.IGNORECASE,
)


def may_change_data(paginator: Paginator) -> bool:
    return not READS.match(paginator.operation.name) or str(paginator) in WRITES


def kind(paginator: Paginator, fixed: Mapping[str, Any]) -> str:
    name = paginator.operation.name
    if RANKS.match(name) or name.startswith("Search") and any(map(FREE_TEXT.fullmatch, fixed)):
        return "search"
    is_sampled = str(paginator) == "xray.get_trace_summaries" and fixed.get("Sampling")
    return "sample" if is_sampled else "enumeration"


def groups_keys(paginator: Paginator, fixed: Mapping[str, Any]) -> bool:
    """Whether S3 is asked to hide keys behind their common prefixes."""
    return "CommonPrefixes" in paginator.other_result_keys and bool(fixed.get("Delimiter"))


def excludes(paginator: Paginator, fixed: Mapping[str, Any]) -> list[str]:
    # Common prefixes come only with a delimiter, and are then delivered.
    keys = [key for key in paginator.other_result_keys if key != "CommonPrefixes"]
    left_out = [f"the reply's {key}" for key in keys]
    if paginator.service == "dynamodb" and fixed.get("TotalSegments", 1) > 1:
        left_out.append("the other segments of the scan")
    if paginator.service == "dynamodb" and "IndexName" in fixed:
        left_out.append("items that lack the index's key")
    return left_out


def rules(paginator: Paginator, fixed: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The ways in which a successful reply says that it is not the whole answer."""

    def partial(path: str, test: object) -> dict[str, Any]:
        why = f"`{path}` says that results are missing"
        return {"status": [200], "when": {path: test}, "then": "partial", "why": why}

    for name, shape in members_of(paginator.output).items():
        if name != paginator.result_key and shape.type_name == "list" and FAILURES.fullmatch(name):
            yield partial(name, {"blank": False})
        if name == "partialResults":
            yield partial(name, True)
        if name == "Count" and "Complete" in members_of(shape):
            yield partial("Count.Complete", False)
        if name.lower().endswith("status"):
            inner = members_of(shape).get("status")
            states: Any = (inner or shape).metadata.get("enum", [])
            if unfinished := list(filter(UNFINISHED.fullmatch, states)):
                yield partial(f"{name}.status" if inner else name, unfinished)
    if str(paginator) == "cloudwatch.get_metric_data":
        yield partial("Messages", {"blank": False})
    if paginator.service == "dynamodb" and fixed.get("Select") == "COUNT":
        yield {"status": [200], "then": "fail", "why": "`Select = COUNT` gives no items. Remove it"}


def total(paginator: Paginator) -> str | None:
    """The member that counts the records, where the component would not know it by its name."""
    names = ("TotalFilteredCount", "TotalNumRows")
    return next((name for name in names if name in members_of(paginator.output)), None)


def ignored_members(paginator: Paginator) -> list[str]:
    """Members of a reply that the component could mistake for the records, or for their total."""
    members = members_of(paginator.output)
    lists = [name for name, shape in members.items() if shape.type_name == "list"]
    ignored = [name for name in lists if name != paginator.result_key]
    # Route 53 Resolver's `TotalCount` is from before the filters.
    if "TotalFilteredCount" in members:
        ignored.append("TotalCount")
    # This counts the listings, and not their facets.
    if str(paginator) == "marketplace-discovery.search_facets":
        ignored.append("totalResults")
    return ignored


def first_page_members(paginator: Paginator) -> list[str]:
    """Kinesis refuses these beside a token, which names the stream by itself."""
    refused = {
        "kinesis.list_shards": ["StreamName", "StreamCreationTimestamp"],
        "kinesis.list_stream_consumers": ["StreamCreationTimestamp"],
    }
    return refused.get(str(paginator), [])


def needs_a_size(paginator: Paginator) -> bool:
    """With no size, SQS stops at 1,000 results and gives no token."""
    return paginator.service == "sqs"


def omits_flag(paginator: Paginator) -> bool:
    """As in the `aws-query` preset, IAM's last page may show only by having no marker."""
    return paginator.service == "iam"
