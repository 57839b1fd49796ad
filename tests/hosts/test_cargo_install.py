"""The command, installed outside the checkout, collects from a real server."""

import json
import shutil
import subprocess
import tarfile

import pytest

import servers.datasette
from servers.seed import NUMBERS
from support.command import ROOT


@pytest.fixture(scope="module")
def cargo_install(tmp_path_factory):
    """`cargo install`, set up to reuse the dependencies that the workspace has built."""
    folder = tmp_path_factory.mktemp("cargo")
    # A copy, so that the workspace keeps its command. Nothing of ours in it, so that all is built.
    ours = shutil.ignore_patterns("*lastpage*")
    shutil.copytree(ROOT / "target/release", folder / "release", ignore=ours)
    # A packaged crate has lost the workspace's profiles, and other settings would rebuild everything.
    manifest = (ROOT / "Cargo.toml").read_text()
    (folder / "profiles.toml").write_text(manifest[manifest.index("[profile.") :])
    flags = ["--locked", "--target-dir", folder, "--config", folder / "profiles.toml"]
    yield ["cargo", "install", *flags, "--config", "profile.release.package.lastpage.opt-level=0"]
    shutil.rmtree(folder)


def from_the_crate(folder):
    (crate,) = (ROOT / "dist").glob("*.crate")
    with tarfile.open(crate) as archive:
        archive.extractall(folder, filter="data")
    return ["--path", folder / crate.stem]


def from_git(_):
    return ["--git", ROOT.as_uri(), "lastpage"]


@pytest.mark.parametrize("origin", [from_the_crate, from_git])
def test_an_installed_command_collects(tmp_path, cargo_install, origin):
    subprocess.run(
        [*cargo_install, "--root", tmp_path, *origin(tmp_path)], cwd=tmp_path, check=True
    )
    with servers.datasette.serve(tmp_path) as server:
        url = f"{server.url}/helpdesk/tickets.json"
        argv = [tmp_path / "bin/lastpage", "collect", url, "--preset", "datasette"]
        lines = subprocess.run(argv, capture_output=True, check=True).stdout.splitlines()
    assert [json.loads(line)["id"] for line in lines] == list(NUMBERS)
