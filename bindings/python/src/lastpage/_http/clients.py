"""Clients of httpx: the package's own, and what can be known of a user's."""

import os
import ssl
from functools import lru_cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from pathlib import Path

import httpx

from .network import MOST_IDLE_CONNECTIONS, USUAL_HEADERS, roots


def shared_client(origin: str, ca_file: Path | None, *, is_direct: bool) -> httpx.Client:
    """Outlives the run, so that an agent's next call finds its connection open."""
    return _client(origin.startswith("https:"), ca_file, is_direct, os.getpid())


@lru_cache(maxsize=32)
def _client(is_secure: bool, ca_file: Path | None, is_direct: bool, _process: int) -> httpx.Client:
    return httpx.Client(
        # Loading the roots takes longer than most requests do.
        verify=roots(ca_file) if is_secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        headers=USUAL_HEADERS,
        # One caller's cookie must never go out with another caller's request.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=MOST_IDLE_CONNECTIONS),
        trust_env=not is_direct,
    )


def runs_only_httpx(client: httpx.Client | httpx.AsyncClient, origin: str) -> bool:
    """httpx can have several requests under way. A hook, a subclass or a transport may not."""
    # Nothing public shows the transport. Without this method, it counts as the user's own.
    find = getattr(client, "_transport_for_url", lambda _: None)
    return (
        type(client) in (httpx.Client, httpx.AsyncClient)
        and not any(client.event_hooks.values())
        and type(find(httpx.URL(origin))) in (httpx.HTTPTransport, httpx.AsyncHTTPTransport)
    )
