"""Calls the component. Only this module, `_values` and `_machine_code` know wasmtime."""

import json
import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import Any

import wasmtime
from wasmtime.component import Component, ExportIndex, Linker, Record, Variant

from . import _machine_code
from ._errors import LastpageError
from ._fork import hold_across_forks
from ._values import bind

ENGINE = "lastpage:paging/engine@0.1.0"
GATE = "lastpage:paging/gate@0.1.0"

# As in the command: the most memory for one run, and the most computing between two steps.
MEMORY_MIB = 3072
STEP_SECONDS = 120
TICK_SECONDS = 1.0

Event = Variant
PROCEED = Event("proceed")
CANCEL = Event("cancel")

# An instance takes one call at a time, and wasmtime has scratch state that all threads share.
_lock = hold_across_forks(threading.RLock())


def failed(code: str, message: str) -> Event:
    message = message.encode(errors="replace").decode()
    return Event("failed", SimpleNamespace(code=code, message=message))


def encode_options(options: Mapping[str, Any]) -> str:
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return json.dumps(given, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise LastpageError("bad_options", f"An option is not JSON: {error}.") from None


@cache
def _compiled() -> tuple[wasmtime.Engine, Linker, Component]:
    config = wasmtime.Config()
    config.epoch_interruption = True
    # With no folder to write to, each process compiles the component for itself.
    with suppress(wasmtime.WasmtimeError):
        config.cache = True
    engine = wasmtime.Engine(config)
    linker = Linker(engine)
    # Clocks written in Python would swallow a Ctrl-C that arrived while they ran.
    linker.add_wasip2()
    return engine, linker, _machine_code.load(engine)


@cache
def _export(interface: str, name: str) -> ExportIndex:
    *_, component = _compiled()
    index = component.get_export_index(name, component.get_export_index(interface))
    if index is None:
        raise LastpageError("internal", f"The component does not export `{name}` of {interface}.")
    return index


class _Ticker:
    """Counts time for wasmtime, which stops a step that takes too long. It rests when calls do."""

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._is_needed = False

    def allow_a_step(self, store: wasmtime.Store) -> None:
        """Call it with the lock held."""
        store.set_epoch_deadline(round(STEP_SECONDS / TICK_SECONDS) + 1)
        self._is_needed = True
        # In a forked child, the thread counts as ended.
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._tick, name="lastpage", daemon=True)
            # No thread starts while the interpreter shuts down.
            with suppress(RuntimeError):
                self._thread.start()

    def _tick(self) -> None:
        engine, *_ = _compiled()
        while self._thread is threading.current_thread():
            time.sleep(TICK_SECONDS)
            engine.increment_epoch()
            if _lock.acquire(blocking=False):
                self._thread = self._thread if self._is_needed else None
                self._is_needed = False
                _lock.release()


_ticker = _Ticker()


def _most_memory() -> int:
    given = os.environ.get("LASTPAGE_MAX_MEMORY") or str(MEMORY_MIB)
    if not given.isdecimal():
        raise LastpageError("bad_options", "LASTPAGE_MAX_MEMORY must be a whole number of MiB.")
    return int(given) << 20


def _fault(error: Exception) -> LastpageError:
    if "interrupt" in str(error):
        return LastpageError("internal", "The component took too long over one step.")
    advice = "perhaps for more memory than LASTPAGE_MAX_MEMORY allows"
    return LastpageError("internal", f"The component failed, {advice}: {error}")


class Instance:
    """Serves one operation, because a trap ends the instance."""

    def __init__(self, interface: str = ENGINE) -> None:
        self._interface = interface
        with _lock:
            engine, linker, component = _compiled()
            self._store = wasmtime.Store(engine)
            # An empty configuration grants no files, variables or network.
            self._store.set_wasi(wasmtime.WasiConfig())
            self._store.set_limits(memory_size=_most_memory())
            _ticker.allow_a_step(self._store)
            try:
                self._instance = linker.instantiate(self._store, component)
            except wasmtime.WasmtimeError as error:
                raise _fault(error) from error
        self._functions: dict[str, Callable[..., Any]] = {}

    def call(self, name: str, *arguments: object) -> Any:
        with _lock:
            if not (function := self._functions.get(name)):
                export = self._instance.get_func(self._store, _export(self._interface, name))
                assert export, "every export of the interface that we call is a function"
                function = bind(f"{self._interface}#{name}", export, self._store)
                self._functions[name] = function
            _ticker.allow_a_step(self._store)
            try:
                result = function(*arguments)
            except wasmtime.WasmtimeError as error:
                raise _fault(error) from error
        # wasmtime's own call leaves out the tag of a `result`, unless both cases are records.
        if isinstance(result, Variant) and result.tag in ("ok", "err"):
            result = result.payload
        if isinstance(result, Record) and hasattr(result, "code"):
            raise LastpageError(**vars(result))
        return result

    def drop(self, handle: Any) -> None:
        with _lock:
            _ticker.allow_a_step(self._store)
            handle.drop(self._store)

    def close(self) -> None:
        with _lock:
            self._store.close()


def ask(name: str, *arguments: str) -> Any:
    """Calls an export that answers at once, with JSON."""
    instance = Instance()
    try:
        return json.loads(instance.call(name, *arguments))
    finally:
        instance.close()


class Run:
    """An operation in progress."""

    def __init__(self, name: str, *arguments: str) -> None:
        self._instance = Instance()
        self._handle = self._instance.call(name, *arguments)

    def advance(self, event: Event) -> tuple[str, Any]:
        step = self._instance.call("[method]run.advance", self._handle, event)
        return step.tag, step.payload

    def defer(self) -> int:
        return int(self._instance.call("[method]run.defer", self._handle))

    def settle(self, fetch: int, event: Event) -> None:
        self._instance.call("[method]run.settle", self._handle, fetch, event)

    def close(self) -> None:
        self._instance.close()
