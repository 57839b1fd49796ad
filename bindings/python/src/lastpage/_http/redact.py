"""Keeps a credential out of the component, even when an API echoes it."""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

MARK = "LASTPAGE-REDACTED"
# A shorter secret may be an ordinary word, and replacing that would damage records.
DISTINCTIVE = 8
# So would replacing every value that a client adds: a date or a tenant is no secret.
SECRET_NAME = re.compile(
    "auth|token|key|secret|passw|credential|signature|session|cookie", re.IGNORECASE
)
SCHEME = re.compile(r"([A-Za-z][\w-]*) +(.+)")


def hide(text: str, secrets: Iterable[str], *, is_error: bool) -> str:
    for secret in sorted(set(filter(None, secrets)), key=len, reverse=True):
        text = _pattern(secret, is_error).sub(MARK, text)
    return text


@lru_cache(maxsize=64)
def _pattern(secret: str, is_error: bool) -> re.Pattern[str]:
    pattern = "".join(map(_spellings, secret))
    if len(secret) < DISTINCTIVE:
        pattern = rf"\b{pattern}\b" if is_error else rf"(?<==){pattern}\b"
    return re.compile(pattern, re.ASCII)


def _spellings(character: str) -> str:
    """A pattern for the character plain, percent-encoded, or escaped as in JSON or XML."""
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode())
    named = {" ": r"|\+", "&": "|&amp;"}.get(character, "")
    escaped = rf"(?i:{percent}|\\u{code:04x}|&#x{code:x};|&#{code};)"
    return rf"(?:{escaped}{named}|\\?{re.escape(character)})"


def secrets_in(added: Iterable[tuple[str, str]]) -> Iterator[str]:
    """The secrets among the headers and parameters that the user's client or auth added."""
    for name, value in added:
        if not SECRET_NAME.search(name) or MARK in value:
            continue
        # `X-Auth-Version: 2` must not turn each `page=2` into a secret.
        if len(value) < DISTINCTIVE:
            continue
        match = SCHEME.fullmatch(value)
        if match and match[1].lower() == "basic":
            with suppress(ValueError):
                user, _, password = b64decode(match[2]).decode().partition(":")
                yield password or user
            yield match[2].rstrip("=")
        else:
            yield match[2] if match else value
