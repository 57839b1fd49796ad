"""Makes wasmtime look up a function's types once.

It converts each value by asking the C library about its type, part by part, on every call. That
took longer than the component's own work. Only public properties are touched, so with a release
that has other ones, calls are slower and still right.
"""

from functools import cache
from typing import Any

from wasmtime.component import Func, FuncType, ValType

PARTS = ("params", "result", "cases", "fields", "element", "elements", "payload", "ok", "err")


def remember_type(function: Func, store: Any) -> Func:
    kind = _remembering(function.type(store))
    vars(function)["type"] = lambda _store: kind
    return function


def _remembering(found: Any) -> Any:
    if isinstance(found, list | tuple):
        for part in found:
            _remembering(part)
    elif isinstance(found, FuncType | ValType):
        original: type = type(found)
        found.__class__ = _subclass(original)
    return found


class _Remembered:
    """Reads a property once, and leaves its value on the instance."""

    def __init__(self, name: str, read: property) -> None:
        self._name = name
        self._read = read

    def __get__(self, instance: object, _: type) -> Any:
        value = vars(instance)[self._name] = _remembering(self._read.__get__(instance))
        return value


@cache
def _subclass(original: type) -> type:
    properties = {name: getattr(original, name, None) for name in PARTS}
    remembered = {
        name: _Remembered(name, read)
        for name, read in properties.items()
        if isinstance(read, property)
    }
    return type(original.__name__, (original,), remembered) if remembered else original
