"""Runs a token command, and sees that it does not outlive its time or this process."""

import os
import subprocess
from subprocess import DEVNULL, PIPE, Popen

from .reply import Failure

# A shell that ends the command once its own input closes, which it does however this process ends.
WATCHDOG = 'read -r _; kill -s KILL -- "$0"'


def run(words: list[str], caller: str, timeout_ms: int) -> str:
    """Gives what it printed. A failure's message completes "the token command …"."""
    is_posix = os.name == "posix"
    # In a group of its own it can be ended with all that it starts, but cannot prompt.
    group = 0 if is_posix and not _has_a_terminal() else None
    env = os.environ | {"LASTPAGE_CALLER": caller} if caller else None
    try:
        child = Popen(words, stdin=DEVNULL, stdout=PIPE, env=env, process_group=group)
    except (OSError, ValueError) as error:
        raise Failure("command", f"did not start: {error}") from None
    watchdog = _watch(child.pid if group is None else -child.pid) if is_posix else None
    try:
        printed, _ = child.communicate(timeout=timeout_ms / 1000)
        if watchdog:
            # A command that has ended may leave an agent running on purpose.
            watchdog.kill()
    except subprocess.TimeoutExpired:
        raise Failure("timeout", "took too long") from None
    finally:
        if watchdog:
            watchdog.communicate()
        with child:
            child.kill()
    if child.returncode:
        raise Failure("command", f"failed with status {child.returncode}")
    try:
        return printed.decode()
    except UnicodeDecodeError:
        raise Failure("command", "printed something that is not text") from None


def _watch(target: int) -> Popen[bytes] | None:
    argv = ["/bin/sh", "-c", WATCHDOG, str(target)]
    try:
        return Popen(argv, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=0)
    except OSError:
        return None


def _has_a_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True
