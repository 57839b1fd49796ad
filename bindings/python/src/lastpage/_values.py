"""Calls a function of the component through wasmtime's C API, with values converted here.

wasmtime's own Python asks the C library about each part of each value's type, on every call, and
copies each text several times. That takes longer than the component's work. Here the types are read
once, and arguments point into Python's memory, since the library only borrows them.

The library's structures come from wasmtime's generated bindings, which are private. With a release
that lacks what is used here, `bind` gives wasmtime's own call, which is slower and still right.
"""

from collections.abc import Callable
from ctypes import POINTER, c_ubyte, cast, pointer, string_at
from typing import Any

import wasmtime
from wasmtime import component
from wasmtime.component import Func, Record, ResourceAny, Variant

ffi: Any = getattr(wasmtime, "_ffi", None)
BYTES = POINTER(c_ubyte)

# Writes a value into a C structure. The list keeps alive whatever that then points to.
Lower = Callable[[Any, Any, list[object]], None]

# By the name of their function. Every instance has the same types.
_parameters: dict[str, list[Lower]] = {}


def bind(name: str, function: Func, store: wasmtime.Store) -> Callable[..., Any]:
    try:
        return _bind(name, function, store)
    except AttributeError:
        return lambda *arguments: function(store, *arguments)


def _bind(name: str, function: Func, store: wasmtime.Store) -> Callable[..., Any]:
    kind = function.type(store)
    if name not in _parameters:
        _parameters[name] = [_lowering(each) for _, each in kind.params]
    lowers, results = _parameters[name], int(kind.result is not None)
    value_type, target, context = ffi.wasmtime_component_val_t, function._func, store._context
    send, delete = ffi.wasmtime_component_func_call, ffi.wasmtime_component_val_delete
    values_type, to_error = value_type * len(lowers), wasmtime.WasmtimeError._from_ptr
    lift = _lifting()

    def call(*arguments: object) -> Any:
        values, result, kept = values_type(), value_type(), list[object]()
        for at, (lower, argument) in enumerate(zip(lowers, arguments, strict=True)):
            lower(argument, values[at], kept)
        # The context is asked for anew, because that fails once the store is closed.
        if error := send(target, context(), values, len(lowers), result, results):
            raise to_error(error)
        if not results:
            return None
        try:
            return lift(result)
        finally:
            delete(result)

    return call


def _code(kind: str) -> int:
    return int(getattr(ffi, f"WASMTIME_COMPONENT_{kind.upper()}").value)


def _point(vector: Any, text: str, kept: list[object]) -> None:
    kept.append(content := str.encode(text))
    vector.size, vector.data = len(content), cast(content, BYTES)  # type: ignore[arg-type]


def _name(text: str) -> Any:
    """It is never freed, since the types that it belongs to are kept for good."""
    # A cast does not keep its bytes alive, so they need a name until they have been copied.
    vector, content = ffi.wasm_name_t(), text.encode()
    ffi.wasm_byte_vec_new(vector, len(content), cast(content, BYTES))  # type: ignore[arg-type]
    return vector


def _lowering(kind: Any) -> Lower:
    """For the types that the WIT's parameters have."""
    value_type, entry_type = ffi.wasmtime_component_val_t, ffi.wasmtime_component_valrecord_entry_t
    name = type(kind).__name__.lower().removesuffix("type")
    code = _code("resource" if name == "borrow" else name)

    def boxed(lower: Lower, value: Any, kept: list[object]) -> Any:
        kept.append(inner := value_type())
        lower(value, inner, kept)
        return pointer(inner)

    match kind:
        case component.String():

            def lower(value: Any, out: Any, kept: list[object]) -> None:
                out.kind = code
                _point(out.of.string, value, kept)

        case component.BorrowType():

            def lower(value: Any, out: Any, kept: list[object]) -> None:
                out.kind, out.of.resource = code, value.ptr()

        case component.OptionType():
            payload = _lowering(kind.payload)

            def lower(value: Any, out: Any, kept: list[object]) -> None:
                out.kind = code
                if value is not None:
                    out.of.option = boxed(payload, value, kept)

        case component.VariantType():
            cases = {tag: (_name(tag), each and _lowering(each)) for tag, each in kind.cases}

            def lower(value: Any, out: Any, kept: list[object]) -> None:
                out.kind, variant = code, out.of.variant
                variant.discriminant, payload = cases[value.tag]
                if payload:
                    variant.val = boxed(payload, value.payload, kept)

        case component.RecordType():
            fields = [(field, _name(field), _lowering(each)) for field, each in kind.fields]
            entries_type = entry_type * len(fields)

            def lower(value: Any, out: Any, kept: list[object]) -> None:
                kept.append(entries := entries_type())
                for entry, (field, label, part) in zip(entries, fields, strict=True):
                    entry.name = label
                    part(getattr(value, field), entry.val, kept)
                out.kind, record = code, out.of.record
                record.size, record.data = len(fields), entries

        case component.ListType() | component.TupleType():
            kinds = [kind.element] if isinstance(kind, component.ListType) else kind.elements
            parts = [_lowering(each) for each in kinds]

            def lower(value: Any, out: Any, kept: list[object]) -> None:
                kept.append(items := (value_type * len(value))())
                for at, item in enumerate(value):
                    parts[0 if name == "list" else at](item, items[at], kept)
                out.kind, vector = code, getattr(out.of, name)
                vector.size, vector.data = len(value), items

        case _:
            member = "boolean" if name == "bool" else name

            def lower(value: Any, out: Any, kept: list[object]) -> None:
                out.kind = code
                setattr(out.of, member, value)

    return lower


def _lifting() -> Callable[[Any], Any]:
    """A result says what kind each of its parts is, so no type is needed to read it."""
    clone, to_resource = ffi.wasmtime_component_resource_any_clone, ResourceAny._from_ptr

    def text(vector: Any) -> str:
        return string_at(vector.data, vector.size).decode()

    def items(vector: Any) -> list[Any]:
        return [lift(item) for item in vector.data[: vector.size]]

    def record(vector: Any) -> Record:
        found = Record()
        for entry in vector.data[: vector.size]:
            setattr(found, text(entry.name), lift(entry.val))
        return found

    def unboxed(box: Any) -> Any:
        return lift(box[0]) if box else None

    by_name: dict[str, Callable[[Any], Any]] = {
        "bool": lambda of: of.boolean,
        "u16": lambda of: of.u16,
        "u32": lambda of: of.u32,
        "u64": lambda of: of.u64,
        "string": lambda of: text(of.string),
        "list": lambda of: items(of.list),
        "tuple": lambda of: tuple(items(of.tuple)),
        "record": lambda of: record(of.record),
        "option": lambda of: unboxed(of.option),
        "variant": lambda of: Variant(text(of.variant.discriminant), unboxed(of.variant.val)),
        "result": lambda of: Variant("ok" if of.result.is_ok else "err", unboxed(of.result.val)),
        "resource": lambda of: to_resource(clone(of.resource)),
    }
    readers = {_code(name): read for name, read in by_name.items()}

    def lift(value: Any) -> Any:
        return readers[value.kind](value.of)

    return lift
