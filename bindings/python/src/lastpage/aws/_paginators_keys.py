"""Translates a paginator's model into the keys of a source."""

import json
from collections.abc import Mapping
from typing import Any

from botocore.client import BaseClient

from . import _paginators_services as services
from ._paginators_json import plain
from ._paginators_model import Paginator

Keys = dict[str, Any]

# The preset has the codes that every service uses. These are the ones that only some do.
RETRIED_CODES = ["LimitExceeded", "ThroughputExceeded", "SlowDown", "RequestTimeout"]
STALE_CODES = ["NextToken", "PaginationToken", "InvalidMarker"]
ERROR_RULES = [
    {"when": {"header:x-amzn-ErrorType": {"contains": RETRIED_CODES}}, "then": "retry"},
    {"when": {"header:x-amzn-ErrorType": {"contains": STALE_CODES}}, "then": "stale"},
]
# The preset reads `{}` as an empty list, which it is not where the model promises more.
BLANK_RULE = {
    "status": [200],
    "when": {"$": {"exists": True, "blank": True}},
    "then": "unreadable",
    "why": "the reply has none of the members that the model promises",
}


def source_keys(client: BaseClient, paginator: Paginator, fixed: Mapping[str, Any]) -> Keys:
    """A request's body is the operation's input, and a page is its output, both as JSON."""
    service, name = paginator.service, paginator.operation.name
    region, is_promised = client.meta.region_name, paginator.always_has_results
    keys: Keys = {
        "preset": "aws-json",
        "description": f"The {paginator.result_key} of {name}, in the AWS service {service}.",
        # Nothing is sent here. It ties cursors and checkpoints to the endpoint and the operation.
        "url": f"{client.meta.endpoint_url.rstrip('/')}/{service}/{region}/{name}",
        "account": region,
        "body": _without_holes(plain(fixed)),
        "records": paginator.result_key,
        "records_optional": not is_promised,
        # No model names an id, and a wrong guess would drop records.
        "id": [],
        "kind": services.kind(paginator, fixed),
        "excludes": services.excludes(paginator, fixed),
        "rules": [
            *ERROR_RULES,
            *([BLANK_RULE] if is_promised or paginator.more_flag else []),
            *services.rules(paginator, fixed),
        ],
        # The component doubts a source's own `paging` until it has seen it work, in case of a
        # typing mistake. It trusts what a variant sets over a preset, as the model deserves.
        "variants": [{"when": {}, "set": {"paging": _paging(paginator, fixed)}}],
    }
    if paginator.result_type == "map":
        keys["key_field"] = "key"
    if total := services.total(paginator):
        keys |= {"total": total, "total_optional": True}
    if services.groups_keys(paginator, fixed):
        keys["prefixes"] = {"at": "CommonPrefixes", "delimiter_param": "Delimiter"}
    return keys


def _paging(paginator: Paginator, fixed: Mapping[str, Any]) -> Keys:
    # Of JMESPath, the models use names, indices and `||`. Only the last is spelled differently.
    paths = {member: path.replace("||", "|") for member, path in paginator.tokens.items()}
    first, *others = paths
    paging: Keys = {
        "param": first,
        "next": paths[first],
        "also": {member: paths[member] for member in others},
        "drop": services.first_page_members(paginator),
        "ignore": services.ignored_members(paginator),
    }
    if paginator.more_flag:
        paging |= {"more": paginator.more_flag, "flag_optional": services.omits_flag(paginator)}
    if limit := paginator.limit:
        paging["size_param"] = limit.name
        # Otherwise the service chooses, since some refuse a size beside certain filters.
        if limit.name not in fixed and (limit.is_required or services.needs_a_size(paginator)):
            paging["size"] = limit.within_bounds(1000)
    return paging


def _without_holes(members: Any) -> Any:
    """Keeps text that looks like a hole from being one. AWS still gets the text as it was given."""
    return json.loads(json.dumps(members).replace("${paging.", "$ {paging."))
