"""What a release is expected to hold."""

import tomllib

from runtime import ROOT

PACKAGE = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]

ENGINE_IMPORTS = ["wasi:clocks/monotonic-clock", "wasi:clocks/wall-clock", "wasi:random/random"]
PLUGIN_IMPORTS = [
    *ENGINE_IMPORTS,
    "wasi:cli/environment",
    "wasi:cli/stderr",
    "wasi:http/outgoing-handler",
    "wasi:http/types",
    "wasi:io/error",
    "wasi:io/poll",
    "wasi:io/streams",
]
IMPORTS = {"lastpage": sorted(ENGINE_IMPORTS), "lastpage-plugin": sorted(PLUGIN_IMPORTS)}
EXPORTS = {
    "lastpage": ["lastpage:paging/engine@0.1.0", "lastpage:paging/gate@0.1.0"],
    "lastpage-plugin": ["lastpage:plugin/tools@0.1.0"],
}


def unversioned(imports):
    """Any WASI 0.2 serves. A name of another version is kept whole, and so matches nothing."""
    return sorted(name.partition("@0.2.")[0] for name in imports)
