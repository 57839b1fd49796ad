"""What keeps a short walk short, and what happens without it."""

import json
import subprocess
import sys
from importlib.metadata import version

import pytest
import wasmtime

import lastpage
from helpers import source, walk_by
from lastpage import _component, _machine_code
from support.collections import cursor_pages, things
from support.collections import source as keys_of

WALK = """
import lastpage, sys
assert lastpage.collect(lastpage.Source.from_text(sys.argv[1]), auth="a-long-secret").finish()
print(*sys.modules)
"""


def test_a_plain_walk_waits_for_no_slow_import(serve):
    api = serve(cursor_pages(things(3)))
    printed = subprocess.check_output([sys.executable, "-c", WALK, json.dumps(keys_of(api))])
    slow = {"asyncio", "httpx", "portalocker", "pydantic", "sqlite3"}
    assert slow & set(printed.decode().split()) == set()
    assert api.asked[0].headers["user-agent"] == f"lastpage/{version('lastpage')}"


def test_wasmtime_is_lent_no_memory_that_has_been_freed(serve):
    keys = keys_of(serve(cursor_pages(things(25))), headers={"X-Team": "a"})
    # In this mode, Python overwrites whatever it frees.
    argv = [sys.executable, "-X", "dev", "-c", WALK, json.dumps(keys)]
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def test_every_public_name_can_be_found():
    assert all(getattr(lastpage, name) and name in dir(lastpage) for name in lastpage.__all__)
    assert not hasattr(lastpage, "nothing")


@pytest.mark.parametrize("fault", [None, "cut short", "open to others"])
def test_machine_code_is_kept_and_only_a_sound_copy_is_used(tmp_path, monkeypatch, fault):
    class Counted(wasmtime.component.Component):
        def __new__(cls, *arguments):
            compiled.append(arguments)
            return component

        deserialize_file = wasmtime.component.Component.deserialize_file

    compiled, (engine, _, component) = [], _component._compiled()
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(_machine_code, "Component", Counted)
    _machine_code.load(engine)
    (kept,) = (tmp_path / "cache").iterdir()
    if fault == "cut short":
        kept.write_bytes(kept.read_bytes()[:100_000])
    elif fault:
        kept.parent.chmod(0o777)
    assert _machine_code.load(engine).get_export_index(_component.ENGINE)
    assert len(compiled) == (2 if fault else 1)


def test_a_wasmtime_with_other_insides_gives_the_same_walk(serve, monkeypatch):
    monkeypatch.setattr("lastpage._values.ffi", None)
    api = serve(cursor_pages(things(25)))
    records, report = walk_by("sync", source(api), auth="a-long-secret")
    assert (records, report.complete) == (things(25), True)
