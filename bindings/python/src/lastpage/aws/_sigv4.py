"""AWS Signature Version 4, for a client of httpx."""

import asyncio
import os
from collections.abc import AsyncGenerator, Generator
from urllib.parse import quote, unquote_plus

import botocore.session
import httpx
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import BotoCoreError

from .._errors import LastpageError


class SigV4(httpx.Auth):
    """Signs with the credentials of a botocore session; by default, those the AWS tools find.

    A source with `auth.type = "sigv4"` gets one by itself. Pass one as `auth` to choose the session.
    """

    def __init__(
        self,
        service: str,
        *,
        region: str | None = None,
        session: botocore.session.Session | None = None,
    ) -> None:
        session = session or botocore.session.Session()
        try:
            credentials = session.get_credentials()
            region = region or os.environ.get("AWS_REGION") or session.get_config_variable("region")
        except BotoCoreError as error:
            raise LastpageError("credential", f"There are no AWS credentials: {error}") from error
        if credentials is None:
            advice = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
            raise LastpageError("credential", f"There are no AWS credentials. {advice}")
        if not region:
            advice = "Set `auth.region` or AWS_REGION."
            raise LastpageError("credential", f"There is no AWS region. {advice}")
        self._credentials = credentials
        self._service = service
        self._region: str = region

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        yield self._sign(request)

    async def async_auth_flow(
        self, request: httpx.Request
    ) -> AsyncGenerator[httpx.Request, httpx.Response]:
        # Credentials that have expired are renewed over the network.
        yield await asyncio.to_thread(self._sign, request)

    def _sign(self, request: httpx.Request) -> httpx.Request:
        path, _, query = request.url.raw_path.decode().partition("?")
        # botocore takes the query to be in canonical form already, which a link need not be.
        query = "&".join(
            "=".join(quote(unquote_plus(side), safe="") for side in part.split("=", 1))
            for part in query.split("&")
            if part
        )
        # A proxy may change the other headers.
        signed = ("host", "content-type")
        draft = AWSRequest(
            request.method,
            f"{request.url.scheme}://{request.url.netloc.decode()}{path}?{query}",
            {
                name: value
                for name, value in request.headers.items()
                if name in signed or name.startswith("x-amz-")
            },
            request.read(),
        )
        scheme = S3SigV4Auth if self._service.startswith("s3") else SigV4Auth
        credentials = self._credentials.get_frozen_credentials()
        scheme(credentials, self._service, self._region).add_auth(draft)
        request.headers.update(dict(draft.headers.items()))
        return request
