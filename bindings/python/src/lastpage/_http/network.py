"""What this machine says about reaching an origin, for users who bring no client."""

import os
import ssl
import sys
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.parse import urlsplit

from .._errors import LastpageError

# As many as a walk can have requests under way.
MOST_IDLE_CONNECTIONS = 64

# Reading the version from the package's metadata would add a twentieth to a short walk.
USUAL_HEADERS = {"User-Agent": "lastpage/0.1.0", "Accept": "application/json, */*;q=0.8"}


def may_need_a_proxy(origin: str) -> bool:
    """httpx then decides. It reads NO_PROXY too, but takes a range for its first address alone."""
    # Only these systems have settings outside the environment, and the import is slow.
    is_named = any(name.lower().endswith("_proxy") for name in os.environ)
    if not is_named and sys.platform not in ("darwin", "win32"):
        return False
    from urllib.request import getproxies

    proxies = getproxies()
    for entry in proxies.get("no", "").replace(",", " ").split():
        with suppress(ValueError):
            if "/" in entry and ip_address(urlsplit(origin).hostname or "") in ip_network(
                entry, False
            ):
                return False
    return any(proxies.get(scheme) for scheme in ("http", "https", "all"))


@lru_cache(maxsize=32)
def roots(ca_file: Path | None) -> ssl.SSLContext:
    """The roots that httpx would trust, those of the system, and the source's own beside them."""
    import certifi  # Plain HTTP does not wait for this import.

    is_named = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    context = ssl.create_default_context()
    if not is_named:
        context.load_verify_locations(certifi.where())
    if ca_file:
        # Unlike the command, Python 3.13 demands key identifiers that private authorities omit.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            message = f"`ca_file`: {ca_file} is not a PEM certificate: {error.strerror}"
            raise LastpageError("bad_source", message) from error
    return context
