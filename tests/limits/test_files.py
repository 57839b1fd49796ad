"""Source files and manifests that are too large or too deep."""

import json

import pytest

from support.collections import cursor_pages, source, things

URL = "http://127.0.0.1:1/things"
DEPTH = 100_000
LISTS = "[" * DEPTH + "]" * DEPTH


@pytest.mark.parametrize(
    "text, cause",
    [
        (f'{{"url": "{URL}", "body": {{"a": {LISTS}}}}}', "deeper than 64"),
        (f'url = "{URL}"\nbody.a = {LISTS}', "line 2"),
        (f'url = "{URL}"\nbody = {"{a=" * DEPTH}1{"}" * DEPTH}', "line 2"),
        (f'url = "{URL}"\nbody{".a" * DEPTH} = 1', "recursion"),
        (f'url = "{URL}"\n[body{".a" * DEPTH}]', "recursion"),
        (f'url = "{URL}"\nbody = {("{" + "a." * 70 + "a=") * 70}1{"}" * 70}', "deeper than 64"),
        (f'url = "{URL}"\nrecords = "a{".a" * DEPTH}"', "too long"),
        (f'url = "{URL}"\n#{" " * (2 << 20)}', "1 MiB"),
    ],
    ids=["JSON", "lists", "tables", "dotted key", "table name", "keys in tables", "path", "size"],
)
def test_a_source_past_a_limit_is_refused(lastpage, text, cause):
    done = lastpage.collect(text)
    assert done.code == 2 and cause in done.stderr, done.stderr[:500]
    assert len(done.stderr) < 2000


def test_a_long_key_over_many_values_is_not_copied_for_each(lastpage, serve):
    api = serve(cursor_pages(things(2)))
    body = {"k" * 100_000: [0] * 100_000}
    done = lastpage.collect(json.dumps(source(api, method="POST", body=body)))
    assert (done.reason, api.asked[0].json) == ("end_reached", body)


def test_a_source_that_never_ends_is_refused(lastpage):
    done = lastpage.run("collect", "/dev/zero")
    assert done.returncode == 2 and "1 MiB" in done.stderr, done.stderr


@pytest.fixture
def verify(lastpage, serve):
    path = lastpage.source(source(serve(cursor_pages(things(1)))))
    return lambda manifest, **options: lastpage.run(
        "verify", path, "--manifest", manifest, **options
    )


@pytest.mark.parametrize(
    "manifest, code, said",
    [
        ("[" * 1_000_000, 2, "not valid JSON"),
        (f"[{LISTS}]", 2, "has no `id`"),
        (f'[{{"id": 1, "own": {LISTS}}}]', 0, "1 match"),
        (f'[{{"id": 1, "name": {LISTS}}}]', 4, "1 changed"),
        (f'id,name\n1,"{LISTS}"\n', 4, "1 changed"),
        ("id" + "," * 200_000 + "\n1\n", 0, "1 match"),
    ],
    ids=["open", "record", "own column", "value", "cell", "empty columns"],
)
def test_a_manifest_of_any_depth_or_width(lastpage, verify, manifest, code, said):
    (lastpage.folder / "export").write_text(manifest)
    done = verify("export")
    assert done.returncode == code and said in done.stderr, done.stderr[:500]


def test_a_manifest_past_its_limit_is_refused(lastpage, verify):
    with (lastpage.folder / "export").open("w") as file:
        file.truncate(1 << 30)
    done = verify("export")
    assert done.returncode == 2 and "256 MiB" in done.stderr, done.stderr
