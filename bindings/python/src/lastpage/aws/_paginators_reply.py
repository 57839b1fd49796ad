"""Turns what a client gives, or raises, into a response for the component to judge."""

import json
import re
from collections.abc import Mapping
from typing import Any

from .._messages import Response
from ._paginators_json import pack_token, plain
from ._paginators_model import Paginator, members_of

# It is not JSON, so the component tries again and then ends the walk in `bad_response`.
UNREADABLE = Response("The reply is not in the service's protocol.")

DENIALS = re.compile("AccessDenied|UnauthorizedOperation|AuthorizationError")
# These errors quote the signed request, and so its session token.
QUOTE_THE_REQUEST = re.compile("Signature|AuthorizationHeader")
XML_ROOT = re.compile(rb"<([\w:]+)")


def error_response(reply: Mapping[str, Any]) -> Response:
    """An error of any protocol, in the form that the `aws-json` preset reads."""
    error, metadata = reply.get("Error", {}), reply.get("ResponseMetadata", {})
    code, status = str(error.get("Code") or ""), metadata.get("HTTPStatusCode", 0)
    # Many services send a denial as a 400, and a report takes its `cause` from the status.
    if DENIALS.search(code):
        status = 403
    elif status < 400:
        status = 400
    sent = metadata.get("HTTPHeaders", {})
    headers = {name: sent[name] for name in ("date", "retry-after") if name in sent}
    message = None if QUOTE_THE_REQUEST.search(code) else error.get("Message")
    body = {"__type": code, "message": message}
    return Response(body, status=status, headers=headers | {"x-amzn-ErrorType": code})


def page_response(paginator: Paginator, output: Mapping[str, Any], body: bytes | None) -> Response:
    """The operation's output as a page. `body` is what botocore parsed it from."""
    status = output.get("ResponseMetadata", {}).get("HTTPStatusCode", 200)
    page = {
        name: pack_token(value) if name in paginator.tokens.values() else plain(value)
        for name, value in output.items()
        if name != "ResponseMetadata"
    }
    if paginator.result_type not in ("list", "map") and paginator.result_key in page:
        value = page[paginator.result_key]
        page[paginator.result_key] = [] if value == "" else [value]
    if body is None or status == 204:
        return Response(page, status=status)
    dropped = _dropped_by_botocore(paginator, page, body)
    return UNREADABLE if dropped is None else Response(dropped | page, status=status)


def _dropped_by_botocore(
    paginator: Paginator, page: Mapping[str, Any], body: bytes
) -> dict[str, Any] | None:
    """The members of the body that the model does not know. None if it is not a reply at all.

    botocore reads a proxy's error page, JSON that was cut short and `{"error": …}` as an output
    with no members, which looks exactly like the end of a list.
    """
    service = paginator.operation.service_model
    protocol = getattr(service, "resolved_protocol", service.protocol)
    if protocol in ("json", "rest-json"):
        try:
            sent = json.loads(body)
        except ValueError:
            return None
        if not isinstance(sent, dict):
            return None
        # The whole body is then one member of the output.
        if "payload" in paginator.output.serialization:
            return {}
        members = members_of(paginator.output)
        known = {*members, *(shape.serialization.get("name") for shape in members.values())}
        return {name: plain(value) for name, value in sent.items() if name not in known}
    if any(value != {} for value in page.values()):
        return {}
    if protocol == "smithy-rpc-v2-cbor":
        return {} if body else None
    root = XML_ROOT.search(body)
    is_a_reply = root and root[1].endswith((b"Response", b"Result")) and b"<Error" not in body
    return {} if is_a_reply else None
