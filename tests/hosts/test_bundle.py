"""The MCP bundle in dist/, as a client installs it, and the registry's entry for it."""

import hashlib
import json
import subprocess

import pytest
from jsonschema import Draft7Validator

from agent.client import Stdio
from support import command
from support.collections import cursor_pages, source, things

DIST, PACKAGING = command.ROOT / "dist", command.ROOT / "packaging"
MCPB = PACKAGING / "node_modules/.bin/mcpb"
SCHEMAS = command.ROOT / ".tools/schemas/skillsaw/schemas/mcp_registry"
# The library that clients use to turn a manifest and a user's settings into a command line.
CONFIGURE = """
import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";
const options = { ...JSON.parse(process.argv[1]), systemDirs: {}, pathSeparator: "/" };
console.log(JSON.stringify(await getMcpConfigForManifest(options)));
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    (bundle,) = DIST.glob("*.mcpb")
    folder = tmp_path_factory.mktemp("a bundle")
    subprocess.run([MCPB, "unpack", bundle, folder], check=True)
    return folder


@pytest.fixture
def start(unpacked, lastpage, monkeypatch):
    def start(**settings):
        manifest = json.loads((unpacked / "manifest.json").read_text())
        options = {"manifest": manifest, "extensionPath": str(unpacked), "userConfig": settings}
        node = ["node", "--input-type=module", "--eval", CONFIGURE, json.dumps(options)]
        config = json.loads(subprocess.check_output(node, cwd=PACKAGING))
        monkeypatch.setattr(command, "BINARY", config["command"])
        first, *rest = config["args"]
        return Stdio(lastpage, *rest, command=first, env=config["env"] | {"PATH": ""}).connect()

    return start


def test_its_manifest_is_valid(unpacked):
    subprocess.run([MCPB, "validate", unpacked / "manifest.json"], check=True)


def test_it_serves_the_chosen_sources_with_the_token(start, lastpage, serve):
    api = serve(cursor_pages(things(25)))
    keys = source(api, auth={"type": "bearer", "env": "API_TOKEN"})
    files = [str(lastpage.source(keys, name)) for name in ("things", "others")]
    server = start(sources=files, token="a-token-of-the-user")
    assert server.tools.keys() == {"things", "things_scan", "others", "others_scan"}
    scan = server.call("things_scan", {})
    assert (scan["matches"], scan.reason, server.close()) == (25, "end_reached", 0)
    assert {asked.headers["authorization"] for asked in api.asked} == {"Bearer a-token-of-the-user"}


def test_the_token_may_be_left_out(start, lastpage, serve):
    server = start(sources=[str(lastpage.source(source(serve(cursor_pages(things(2)))), "things"))])
    assert (server.call("things", {}).ids, server.close()) == ([1, 2], 0)


def test_the_registry_entry_names_the_bundle_and_its_hash(unpacked):
    entry = json.loads((DIST / "server.json").read_text())
    assert entry["version"] == json.loads((unpacked / "manifest.json").read_text())["version"]
    (package,) = entry["packages"]
    bundle = DIST / package["identifier"].rpartition("/")[2]
    assert package["fileSha256"] == hashlib.sha256(bundle.read_bytes()).hexdigest()


def test_the_registry_entry_fits_the_schema_that_it_names():
    entry = json.loads((DIST / "server.json").read_text())
    schemas = [json.loads(file.read_text()) for file in SCHEMAS.glob("*/server.schema.json")]
    (schema,) = [schema for schema in schemas if schema["$id"] == entry["$schema"]]
    validator = Draft7Validator(schema, format_checker=Draft7Validator.FORMAT_CHECKER)
    validator.validate(entry)
    assert not validator.is_valid(entry | {"name": "lastpage"})
