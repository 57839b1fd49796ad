"""Puts the component into the package. It is built from the checkout, and never committed.

With LASTPAGE_COMMAND naming the built command, the wheel is for this platform and installs that too.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import mac_platforms, platform_tags

PACKAGED = "lastpage/lastpage.wasm"
COMPONENT_MAGIC = b"\0asm\x0d\0\x01\0"
TARGET = "wasm32-wasip2"
CARGO = ["cargo", "rustc", "--package", "lastpage-guest", "--crate-type", "cdylib"]
CARGO += ["--profile", "component", "--target", TARGET]
ADVICE = (
    f"Install Rust and run `rustup target add {TARGET}`, set LASTPAGE_COMPONENT to a built "
    "lastpage.wasm, or install a wheel, which needs neither."
)


class ComponentHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if command := os.environ.get("LASTPAGE_COMMAND"):
            build_data.update(tag=f"py3-none-{platform_tag()}", pure_python=False)
            build_data["shared_scripts"][command] = Path(command).name
        root = Path(self.root)
        if (root / "src" / PACKAGED).exists():
            return  # An sdist carries it.
        named = os.environ.get("LASTPAGE_COMPONENT")
        component = Path(named).absolute() if named else build(root.parent.parent)
        if not component.is_file() or not component.read_bytes().startswith(COMPONENT_MAGIC):
            raise SystemExit(f"lastpage: {component} is not a WebAssembly component. {ADVICE}")
        place = f"src/{PACKAGED}" if self.target_name == "sdist" else PACKAGED
        build_data["force_include"][str(component)] = place


def platform_tag() -> str:
    """The command may need this machine's C library, so the wheel claims no older one.

    On macOS, the compilers build for the release that MACOSX_DEPLOYMENT_TARGET names.
    """
    if sys.platform == "darwin" and (oldest := os.environ.get("MACOSX_DEPLOYMENT_TARGET")):
        major, minor = [*map(int, oldest.split(".")), 0][:2]
        return next(mac_platforms((major, minor)))
    # PyPI refuses a bare `linux_` tag.
    return next(tag for tag in platform_tags() if not tag.startswith("linux_"))


def build(checkout: Path) -> Path:
    if not (checkout / "guest/Cargo.toml").exists():
        raise SystemExit(f"lastpage: the component's source is not in {checkout}. {ADVICE}")
    # Always named, or cargo's configuration could put the output where we do not look.
    folder = checkout / (os.environ.get("CARGO_TARGET_DIR") or "target")
    environment = {**os.environ, "CARGO_TARGET_DIR": str(folder)}
    try:
        subprocess.run(CARGO, cwd=checkout, env=environment, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(
            f"lastpage: cargo did not build the component: {error}\n{ADVICE}"
        ) from None
    return folder / TARGET / "component/lastpage_guest.wasm"
