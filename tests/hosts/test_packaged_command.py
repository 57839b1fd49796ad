"""pip and npm each install the command from dist/, into a clean folder and with no Rust."""

import shutil
import subprocess
import sys

import pytest

from agent.client import Stdio
from support import command
from wrap.scripted import Server, by_cursor, command_of, people

DIST = command.ROOT / "dist"


def by_pip(folder, env):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    # The command needs none of the package's dependencies. Of the two wheels, pip must choose its own.
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python", "install"]
    flags = ["--no-deps", "--no-index", "--no-compile", "--find-links", DIST]
    subprocess.run([*pip, *flags, "lastpage"], cwd=folder, env=env, check=True)
    return folder / "venv/bin/lastpage"


def by_npm(folder, env):
    (folder / "package.json").write_text("{}")
    npm = [shutil.which("npm"), "install", "--no-audit", "--no-fund", "--offline"]
    subprocess.run([*npm, *DIST.glob("*.tgz")], cwd=folder, env=env, check=True)
    return folder / "node_modules/.bin/lastpage"


@pytest.mark.parametrize("install", [by_pip, by_npm])
def test_it_runs_the_demo_and_wraps_a_server(lastpage, serve, monkeypatch, install):
    (only_node := lastpage.folder / "bin").mkdir()
    (only_node / "node").symlink_to(shutil.which("node"))
    env = {"PATH": str(only_node)}
    monkeypatch.setattr(command, "BINARY", str(install(lastpage.folder, lastpage.environment(env))))
    demo = lastpage.run("demo", env=env)
    assert demo.returncode == 0 and "The list is complete." in demo.stdout + demo.stderr
    assert lastpage.run("no-such-command", env=env).returncode == 2

    server = command_of(serve(Server([by_cursor(people())])))
    client = Stdio(lastpage, "--", *server, env=env, command="wrap").connect()
    scan = client.call("scan", {"source": "people"})
    assert (scan["matches"], scan.reason, client.close()) == (230, "end_reached", 0)
