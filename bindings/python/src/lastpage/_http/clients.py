"""The clients that serve users who bring none."""

import os
import ssl
from contextlib import suppress
from functools import lru_cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib.metadata import version
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from .._errors import LastpageError


def shared_client(origin: str, ca_file: Path | None, *, is_direct: bool = False) -> httpx.Client:
    """Outlives the run, so that an agent's next call finds its connection open."""
    is_direct = is_direct or _is_in_an_exempt_range(origin)
    return _client(origin.startswith("https:"), ca_file, is_direct, os.getpid())


def _is_in_an_exempt_range(origin: str) -> bool:
    """httpx reads the rest of NO_PROXY, but takes a range for its first address alone."""
    listed = os.environ.get("NO_PROXY") or os.environ.get("no_proxy") or ""
    for entry in listed.replace(",", " ").split():
        with suppress(ValueError):
            if "/" in entry and ip_address(urlsplit(origin).hostname or "") in ip_network(
                entry, False
            ):
                return True
    return False


@lru_cache(maxsize=32)
def _client(is_secure: bool, ca_file: Path | None, is_direct: bool, _process: int) -> httpx.Client:
    return httpx.Client(
        # Loading the roots takes longer than most requests do.
        verify=_roots(ca_file) if is_secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        headers={
            "User-Agent": f"lastpage/{version('lastpage')}",
            "Accept": "application/json, */*;q=0.8",
        },
        # One caller's cookie must never go out with another caller's request.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
        trust_env=not is_direct,
    )


def _roots(ca_file: Path | None) -> ssl.SSLContext:
    """The roots of httpx and of the system, and the source's own beside them."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    if ca_file:
        # Unlike the command, Python 3.13 demands key identifiers that private authorities omit.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            message = f"`ca_file`: {ca_file} is not a PEM certificate: {error.strerror}"
            raise LastpageError("bad_source", message) from error
    return context
