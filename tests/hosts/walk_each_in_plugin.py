"""As walk_each.py, by calling the plugin's paging tool until it gives no cursor."""

import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "plugin/tests"))
from runtime import DIST, Plugin

wasm = (DIST / "lastpage-plugin.wasm").read_bytes()
for asked in sys.stdin:
    path, variables = json.loads(asked)
    variables |= {"LASTPAGE_SOURCE_THINGS": Path(path).read_text(), "LASTPAGE_LOG": "debug"}
    plugin = Plugin(wasm, Path(path).with_name("plugin.log"), variables)
    results = [plugin.call()]
    while cursor := results[-1].get("next_cursor"):
        results.append(plugin.call(cursor=cursor))
    records = [item for result in results for item in result.get("items", [])]
    last = results[-1]
    reason = last["error"]["code"] if "error" in last else last["coverage"]["reason"]
    print(json.dumps([records, reason, plugin.log]), flush=True)
