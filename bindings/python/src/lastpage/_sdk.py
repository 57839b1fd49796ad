"""Reads what other people's SDKs return and raise."""

from collections.abc import Mapping

from ._messages import Response


def to_json(value: object) -> bytes:
    """JSON of anything that Pydantic can write, such as its models, dataclasses and dates."""
    import pydantic_core  # Most programs never need it.

    return pydantic_core.to_json(
        value, bytes_mode="base64", inf_nan_mode="strings", fallback=_as_dict
    )


def _as_dict(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} is not JSON")


def error_response(error: Exception) -> Response | None:
    """The HTTP failure behind an exception, so that the component can retry it or name its cause.

    The exception's text is left out, since it may hold a credential that we could not redact.
    """
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "http_status", "code"):
            status = getattr(holder, name, None)
            if isinstance(status, int) and 400 <= status < 600:
                headers = _retry_after(error) or _retry_after(getattr(error, "response", None))
                return Response({"name": type(error).__name__}, status=status, headers=headers)
    return None


def _retry_after(holder: object) -> list[tuple[str, str]]:
    headers = getattr(holder, "headers", None)
    pairs = headers.items() if headers is not None and hasattr(headers, "items") else ()
    return [(name, value) for name, value in pairs if str(name).lower() == "retry-after"]
