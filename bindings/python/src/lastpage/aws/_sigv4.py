"""AWS Signature Version 4, for a client of httpx."""

import asyncio
import hashlib
import json
import os
from collections.abc import AsyncGenerator, Generator

import botocore.session
import httpx
from botocore.exceptions import BotoCoreError, ClientError

from .._errors import LastpageError
from .._http.credential import Credential
from .._http.needs import Natives
from .._http.signing import pairs
from .._http.supply import AwsAuth


class SigV4(AwsAuth, httpx.Auth):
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
        # A session that was made by hand may hold anybody's keys, whatever its profile is called.
        profile = None if session else os.environ.get("AWS_PROFILE", "default")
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
        self._profile = None if credentials.method == "env" else profile
        self._table = {"type": "sigv4", "service": service, "region": region}
        self._by_origin: dict[str, Credential] = {}

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        yield self._sign(request)

    async def async_auth_flow(
        self, request: httpx.Request
    ) -> AsyncGenerator[httpx.Request, httpx.Response]:
        # Credentials that have expired are renewed over the network.
        yield await asyncio.to_thread(self._sign, request)

    def _keys(self) -> str:
        try:
            keys = self._credentials.get_frozen_credentials()
        except (BotoCoreError, ClientError, RuntimeError) as error:
            raise LastpageError("credential", f"There are no AWS credentials: {error}") from error
        found = {"access_key_id": keys.access_key, "secret_access_key": keys.secret_key}
        found |= {"session_token": keys.token, "region": self._table["region"]}
        return json.dumps(found | {"profile": self._profile})

    def _sign(self, request: httpx.Request) -> httpx.Request:
        """For a request that is not a walk's, or whose `auth` function has given this."""
        origin = f"{request.url.scheme}://{request.url.netloc.decode()}"
        if not (credential := self._by_origin.get(origin)):
            settings = {"origin": origin, "auth": self._table}
            credential = self._by_origin[origin] = Credential(settings, Natives(None, self._keys))
        credential.renew()
        # The gate takes only text, so it gets the body's hash instead.
        payload = ("X-Amz-Content-Sha256", hashlib.sha256(request.read()).hexdigest())
        own = [pair for pair in pairs(request) if pair[0].lower() != payload[0].lower()]
        url = origin + request.url.raw_path.decode()
        _, headers, _ = credential.gate.sign(request.method, url, [*own, payload], None)
        request.headers = httpx.Headers(headers, encoding="utf-8")
        return request
