"""Answers one request of the component with one call of the client."""

import copy
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from botocore import exceptions
from botocore.awsrequest import AWSResponse
from botocore.client import BaseClient
from botocore.parsers import ResponseParserError

from .._messages import Request, Response
from ._paginators_json import unpack_token
from ._paginators_model import Paginator
from ._paginators_reply import error_response, page_response

TIMEOUTS = (exceptions.ConnectTimeoutError, exceptions.ReadTimeoutError)
NETWORK_FAULTS = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    exceptions.ChecksumError,
)
CREDENTIAL_FAULTS = (
    exceptions.NoCredentialsError,
    exceptions.PartialCredentialsError,
    exceptions.CredentialRetrievalError,
    exceptions.NoAuthTokenError,
    exceptions.TokenRetrievalError,
    exceptions.SSOError,
)

# Set only during our own call, so that the client's other calls are left alone.
_received: ContextVar[list[AWSResponse]] = ContextVar("lastpage_aws_received")


def _keep_response(http_response: AWSResponse, **_: object) -> None:
    _received.get([]).append(http_response)


class Call:
    """A source's `fetch` function. It keeps nothing between calls, so walks can share it."""

    def __init__(self, client: BaseClient, paginator: Paginator, fixed: Mapping[str, Any]) -> None:
        self._client = client
        self._paginator = paginator
        self._fixed = fixed
        # A client's method gives only what it has parsed. This event also shows what it was sent.
        client.meta.events.register("after-call", _keep_response, unique_id="lastpage-response")

    def __call__(self, request: Request) -> Response:
        method = getattr(self._client, self._paginator.method)
        received: list[AWSResponse] = []
        before = _received.set(received)
        try:
            output = method(**self._members(request.json()))
        except exceptions.ClientError as error:
            return error_response(error.response)
        except TIMEOUTS as error:
            raise TimeoutError from error
        except NETWORK_FAULTS as error:
            raise ConnectionError from error
        except CREDENTIAL_FAULTS as error:
            return Response({"__type": type(error).__name__}, status=401)
        except ResponseParserError:
            # botocore does not say what the status was. Most such replies are a gateway's errors.
            return Response("botocore could not parse the reply.", status=502)
        finally:
            _received.reset(before)
        # A stubbed call has no body.
        body = received[-1].content if received and received[-1].raw is not None else None
        return page_response(self._paginator, output, body)

    def _members(self, asked: Mapping[str, Any]) -> dict[str, Any]:
        """The request's body says which members to send. The fixed ones keep their Python types."""
        members, limit = {}, self._paginator.limit
        for name, value in asked.items():
            if name in self._paginator.tokens:
                members[name] = unpack_token(value)
            elif limit and name == limit.name:
                members[name] = limit.as_member(limit.within_bounds(int(value)))
            else:
                # A copy, since some of the client's handlers change their input in place.
                members[name] = copy.deepcopy(self._fixed[name])
        return members
