"""HTTPS, in Node with jco. Wasmtime's roots are compiled in, so it cannot trust a test's CA."""

import json
import os
import ssl
import subprocess
from pathlib import Path

import pytest

from runtime import DIST, KEY, ids
from servers.certificates import issue
from support.collections import cursor_pages, source, things, up_to

TOKEN = "a-token-for-the-test"


@pytest.fixture
def secure(serve, tmp_path):
    """An API with a certificate from its own CA, a source for it, and the CA's file."""
    files, tls = issue(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(files.certificate, files.key)
    api = serve(cursor_pages(things(12), size=5), tls)
    return api, source(api, auth={"type": "bearer", "env": "TOKEN"}), files.ca


def test_a_runtime_that_trusts_the_server_pages_over_https(secure):
    api, spec, ca = secure
    script = Path(__file__).with_name("call_in_node.mjs")
    env = {"PATH": os.environ["PATH"], "NODE_EXTRA_CA_CERTS": str(ca), "TOKEN": TOKEN}
    env |= {"LASTPAGE_KEY": KEY, "LASTPAGE_SOURCE_THINGS": json.dumps(spec)}
    argv = ["node", script, DIST / "lastpage-plugin.wasm", "{}"]
    done = subprocess.run(argv, env=env, stdout=subprocess.PIPE, check=True, timeout=300)
    result = json.loads(done.stdout)
    assert (ids(result), result["coverage"]["complete"]) == (up_to(12), True)
    assert [asked.headers["authorization"] for asked in api.asked] == [f"Bearer {TOKEN}"] * 3


def test_a_server_that_is_not_trusted_gets_no_request(plugin, secure):
    api, spec, _ = secure
    assert plugin(spec, TOKEN=TOKEN).call()["error"]["code"] == "request_failed"
    assert not api.asked
