"""Writes the values that a client takes and gives as JSON."""

import base64
import json
import math
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, SupportsBytes


def plain(value: Any) -> Any:
    """The value with times in RFC 3339, bytes in base64, and only the types that JSON has."""
    match value:
        case str() | int() | None:
            return value
        case float():
            # JSON has no such numbers, so AWS itself writes "NaN" and "Infinity".
            return value if math.isfinite(value) else json.dumps(value)
        case Mapping():
            return {name: plain(member) for name, member in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case datetime():
            # botocore, too, takes a time without a zone to be in UTC.
            instant = value.astimezone(UTC) if value.tzinfo else value
            return f"{instant.replace(tzinfo=None).isoformat()}Z"
        case bytearray() | SupportsBytes():
            return base64.b64encode(bytes(value)).decode()
        # The client of a DynamoDB resource gives sets and decimals.
        case set():
            return sorted(map(plain, value))
        case Decimal():
            return str(value)
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


def pack_token(token: Any) -> Any:
    """As `plain`, but so that `unpack_token` can restore the types. DynamoDB's keys need that."""
    match token:
        case Mapping():
            return {name: pack_token(member) for name, member in token.items()}
        case bytearray() | SupportsBytes():
            return ["bytes", plain(token)]
        case Decimal():
            return ["decimal", plain(token)]
        case list():
            return ["list", [pack_token(item) for item in token]] if token else token
    return plain(token)


def unpack_token(token: Any) -> Any:
    match token:
        case dict():
            return {name: unpack_token(member) for name, member in token.items()}
        case ["bytes", text]:
            return base64.b64decode(text)
        case ["decimal", text]:
            return Decimal(text)
        case ["list", items]:
            return [unpack_token(item) for item in items]
    return token
