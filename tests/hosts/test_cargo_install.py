"""Each install that runs cargo works outside the checkout, and collects from a real server.

An install from git takes the last commit, and none of the changes since.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile

import pytest

import servers.datasette
from servers.seed import NUMBERS
from support.command import ROOT


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    """A target folder with the dependencies that the workspace has built, and nothing of ours."""
    folder = tmp_path_factory.mktemp("target")
    unwanted = shutil.ignore_patterns("*lastpage*", "incremental", "quick")
    shutil.copytree(ROOT / "target/release", folder / "release", ignore=unwanted)
    yield folder
    shutil.rmtree(folder)


def run(*argv, cwd, target):
    env = os.environ | {"CARGO_TARGET_DIR": str(target)}
    env.pop("LASTPAGE_COMPONENT", None)
    subprocess.run(argv, cwd=cwd, env=env, check=True)


def cargo_install(folder, target, *origin):
    # A packaged crate has lost the workspace's profiles, and any others would rebuild everything.
    manifest = (ROOT / "Cargo.toml").read_text()
    (folder / "profiles.toml").write_text(manifest[manifest.index("[profile.") :])
    flags = ["--locked", "--root", folder, "--config", folder / "profiles.toml"]
    flags += ["--config", "profile.release.package.lastpage.opt-level=0"]
    run("cargo", "install", *flags, *origin, cwd=folder, target=target)
    return [folder / "bin/lastpage"]


def the_crate(folder, target):
    (crate,) = (ROOT / "dist").glob("*.crate")
    with tarfile.open(crate) as archive:
        archive.extractall(folder, filter="data")
    return cargo_install(folder, target, "--path", folder / crate.stem)


def the_command_from_git(folder, target):
    return cargo_install(folder, target, "--git", ROOT.as_uri(), "lastpage")


def python_from_git(folder, target):
    python, package = folder / "venv/bin/python", ROOT / "bindings/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    pip += ["--constraint", package / "requirements.txt"]
    requirement = f"git+{ROOT.as_uri()}#subdirectory=bindings/python"
    run(*pip, requirement, cwd=folder, target=target / "release/guest")
    return [python, shutil.copy(package / "examples/collect.py", folder)]


def javascript_from_git(folder, target):
    (folder / "package.json").write_text("{}")
    npm = ["npm", "install", "--no-audit", "--no-fund", "--prefer-offline"]
    run(*npm, f"git+{ROOT.as_uri()}", cwd=folder, target=target / "release/guest")
    return ["node", shutil.copy(ROOT / "bindings/js/examples/collect.mjs", folder)]


@pytest.mark.parametrize(
    "install", [the_crate, the_command_from_git, python_from_git, javascript_from_git]
)
def test_what_is_installed_collects(lastpage, target, install):
    folder = lastpage.folder
    command = install(folder, target)
    with servers.datasette.serve(folder) as server:
        source = {"url": f"{server.url}/helpdesk/tickets.json", "preset": "datasette"}
        argv = [*command, "collect", lastpage.source(source)]
        output = subprocess.check_output(argv, cwd=folder, env=lastpage.environment())
    assert [json.loads(line)["id"] for line in output.splitlines()] == list(NUMBERS)
