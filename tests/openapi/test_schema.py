"""The JSON Schema of source files says what the engine does."""

import json
import re
import subprocess
import tomllib

import pytest
from jsonschema import Draft7Validator

from support.command import BINARY, ROOT

SCHEMA = json.loads(subprocess.run([BINARY, "schema"], check=True, capture_output=True).stdout)
VALIDATOR = Draft7Validator(SCHEMA)
URL = {"url": "https://api.example.com/things"}


def nodes(schema, place=()):
    """Each part of the schema, with the way to it in a source. None stands for a list's item."""
    yield place, schema
    for name, child in schema.get("properties", {}).items():
        yield from nodes(child, (*place, name))
    for step, key in [(None, "items"), ("any", "additionalProperties")]:
        if isinstance(schema.get(key), dict):
            yield from nodes(schema[key], (*place, step))
    for branch in schema.get("anyOf", []) + schema.get("allOf", []):
        yield from nodes(branch, place)
    if schema.get("$ref") in ("#/definitions/call", "#/definitions/conditions"):
        yield from nodes(SCHEMA["definitions"][schema["$ref"].split("/")[-1]], place)


def source_with(place, value):
    for step in reversed(place):
        value = [value] if step is None else {step: value}
    return URL | value


def engines_choices(lastpage, source):
    """What the engine offers in place of a key or word that is like none that it knows."""
    stderr = lastpage.run("collect", lastpage.source(source)).stderr
    offered = re.search(r"Choose from: (.*)\.", stderr)
    assert offered, stderr
    return set(offered[1].split(", "))


def named(parts):
    return {
        ".".join(step or "0" for step in place) or "top": (place, node) for place, node in parts
    }


TABLES = named((place, node) for place, node in nodes(SCHEMA) if "properties" in node)
WORDS = named(
    (place, node) for place, node in nodes(SCHEMA) if isinstance(node.get("enum", [0])[0], str)
)
# One type serves every `in`, and a later check refuses the place that does not fit.
REFUSED_LATER = {"paging.in": {"path"}, "paging.size_in": {"path"}, "params.any.in": {"header"}}


def test_it_is_a_schema_that_describes_every_key():
    Draft7Validator.check_schema(SCHEMA)
    assert SCHEMA["definitions"]["keys"]["properties"] == {
        name: {"$ref": f"#/properties/{name}"} for name in SCHEMA["properties"]
    }
    for _, table in TABLES.values():
        assert all(key["description"] for key in table["properties"].values())


@pytest.mark.parametrize("name", TABLES)
def test_a_table_has_the_engines_keys_and_no_other(lastpage, name):
    place, table = TABLES[name]
    source = source_with(place, {"zzzzzz": 1})
    assert set(table["properties"]) == engines_choices(lastpage, source)
    assert table["additionalProperties"] is False


@pytest.mark.parametrize("name", WORDS)
def test_a_choice_has_the_engines_words(lastpage, name):
    place, choice = WORDS[name]
    offered = engines_choices(lastpage, source_with(place, "zzzzzz"))
    assert set(choice["enum"]) == offered - REFUSED_LATER.get(name, set())


def test_every_preset_and_example_is_valid():
    presets = [path.read_text() for path in (ROOT / "guest/source/presets").glob("*.toml")]
    pages = [path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]]
    examples = [
        block for page in pages for block in re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    ]
    # The others are grants and profiles.
    texts = [text for text in presets + examples if not re.search(r"\[\[grant|\[tools\.", text)]
    sources = list(map(tomllib.loads, texts))
    assert len(sources) > len(presets) > 0
    for source in sources:
        # An example of `shared.auth` has an origin, and beside it only keys of a source.
        if source.keys() == {"version", "origin", "auth"}:
            del source["origin"]
        VALIDATOR.validate(URL | source)


@pytest.mark.parametrize(
    "source",
    [
        {},
        URL | {"recrods": "data"},
        URL | {"paging": {"stlye": "cursor"}},
        URL | {"paging": {"style": "cursors"}},
        URL | {"paging": {"size": "100"}},
        URL | {"params": {"limit": {}}},
        URL | {"parent": URL | {"recrods": "data"}},
        URL | {"variants": [{"when": {}, "set": {"paging": {"nxet": "a"}}}]},
    ],
    ids=json.dumps,
)
def test_what_the_engine_refuses_is_not_valid(lastpage, source):
    assert not VALIDATOR.is_valid(source)
    assert lastpage.run("mcp", lastpage.source(source)).returncode == 2
