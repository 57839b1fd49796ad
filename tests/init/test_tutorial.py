"""Runs docs/tutorial.md as it is written. In its output, `…` stands for any text."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from agent.client import Stdio
from servers.process import free_port, running
from support.command import BINARY, ROOT


def test_the_tutorial(lastpage):
    port = free_port()
    page = (ROOT / "docs/tutorial.md").read_text().replace("8001", str(port))
    blocks = re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)
    kinds = ("sh", "console", "json")
    (seed, serve), sessions, (settings, call) = (
        [b for k, b in blocks if k == kind] for kind in kinds
    )
    folders = [str(Path(BINARY).parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    env = {"PATH": os.pathsep.join(folders)}

    def shell(script):
        return subprocess.run(
            ["bash", "-c", script],
            check=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=lastpage.environment(env),
            cwd=lastpage.folder,
            timeout=300,
        ).stdout

    shell(seed)
    with running(shlex.split(serve), lastpage.folder, port, env):
        for session in sessions:
            lines = session.splitlines(keepends=True)
            output = shell("".join(line[2:] for line in lines if line.startswith("$ ")))
            shown = "".join(line for line in lines if not line.startswith("$ "))
            pattern = ".*".join(map(re.escape, re.split(r"…\n…|…", shown)))
            assert re.fullmatch(pattern, output, re.DOTALL), output

        (server,) = json.loads(settings.replace("/path/to", str(lastpage.folder)))[
            "mcpServers"
        ].values()
        assert (server["command"], server["args"][0]) == ("lastpage", "mcp")
        client = Stdio(lastpage, *server["args"][1:]).connect()
        try:
            assert client.tools.keys() == {"tickets", "tickets_scan"}
            result = client.call("tickets_scan", json.loads(call))
        finally:
            client.close()
    assert (result["matches"], result.reason) == (6, "end_reached")
