"""Keeps the compiled component in a file that can be mapped into memory as it is.

wasmtime's own cache saves the compiling, but takes longer to unpack than a short walk takes. It
stays behind this one, so this keeps only the latest component, and losing that costs little.
"""

import os
import zlib
from contextlib import suppress
from pathlib import Path

import platformdirs
from wasmtime import Engine, WasmtimeError
from wasmtime.component import Component


def load(engine: Engine) -> Component:
    wasm = Path(__file__).with_name("lastpage.wasm").read_bytes()
    folder = Path(platformdirs.user_cache_dir("lastpage", appauthor=False))
    path = folder / f"python-{len(wasm)}-{zlib.crc32(wasm):08x}.cwasm"
    # wasmtime refuses what another release has made, or what this processor cannot run.
    with suppress(OSError, ValueError, WasmtimeError):
        if _is_ours_alone(folder):
            return Component.deserialize_file(engine, str(path))
    component = Component(engine, wasm)
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if _is_ours_alone(folder):
            _keep(component, path)
    return component


def _is_ours_alone(folder: Path) -> bool:
    """What it holds is run without the checks that WebAssembly gets."""
    found = folder.stat()
    return os.name != "posix" or (found.st_uid == os.geteuid() and not found.st_mode & 0o022)


def _keep(component: Component, path: Path) -> None:
    """A file is never changed in place, since another process may be running it."""
    for old in path.parent.glob("python-*"):
        old.unlink(missing_ok=True)
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    with draft.open("xb") as file:
        file.write(component.serialize())
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
