"""The files that a marketplace takes."""

import hashlib

import pytest

from release import EXPORTS, IMPORTS, PACKAGE, unversioned
from runtime import DIST, ENGINE, ROOT, compiled


def component_type(path):
    return compiled((DIST / path).read_bytes()).type


def take_sized(data):
    """Splits off bytes that their LEB128 length precedes."""
    width = next(at for at, byte in enumerate(data) if byte < 128) + 1
    end = width + sum((byte & 127) << 7 * at for at, byte in enumerate(data[:width]))
    return data[width:end], data[end:]


def custom_sections(wasm):
    rest = memoryview(wasm)[8:]
    while rest:
        kind, (content, rest) = rest[0], take_sized(rest[1:])
        if kind == 0:
            yield tuple(map(bytes, take_sized(content)))


@pytest.mark.parametrize("name", IMPORTS)
def test_imports_and_exports(name):
    component = component_type(f"{name}.wasm")
    assert unversioned(component.imports(ENGINE)) == IMPORTS[name]
    assert list(component.exports(ENGINE)) == EXPORTS[name]
    manual = (ROOT / "docs/hosts.md").read_text()
    assert all(f"`{interface}`" in manual for interface in IMPORTS[name] + EXPORTS[name])


def test_the_plugin_exports_two_functions_and_no_resource():
    [tools] = component_type("lastpage-plugin.wasm").exports(ENGINE).values()
    exports = {name: export.ty for name, export in tools.ty.exports(ENGINE).items()}
    assert list(exports) == ["error", "describe", "call-tool"]
    assert exports["describe"].params == []
    assert [name for name, _ in exports["call-tool"].params] == ["name", "arguments"]


@pytest.mark.parametrize("name", IMPORTS)
def test_metadata(name):
    sections = dict(custom_sections((DIST / f"{name}.wasm").read_bytes()))
    assert sections[b"version"].decode() == PACKAGE["version"]
    assert sections[b"licenses"] == b"Apache-2.0 OR MIT"
    assert b"complete" in sections[b"description"]


def test_the_plugin_holds_the_very_same_engine(wasm):
    assert (DIST / "lastpage.wasm").read_bytes() in wasm


@pytest.mark.parametrize(
    ("name", "original", "exports"),
    [
        ("lastpage-paging", "wit/lastpage.wit", ["engine", "gate", "lastpage"]),
        ("lastpage-plugin", "plugin/wit/plugin.wit", ["tools", "plugin"]),
    ],
)
def test_wit_packages(name, original, exports):
    assert (DIST / f"wit/{name}.wit").read_text() == (ROOT / original).read_text()
    assert list(component_type(f"wit/{name}.wasm").exports(ENGINE)) == exports


def test_checksums_cover_every_file():
    lines = (DIST / "SHA256SUMS").read_text().splitlines()
    files = [path for path in DIST.rglob("*") if path.is_file() and path.name != "SHA256SUMS"]
    assert sorted(lines) == sorted(
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(DIST)}"
        for path in files
    )
