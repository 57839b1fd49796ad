"""Keeps a forked child from waiting for threads that only its parent has."""

import os
import threading
import weakref
from collections.abc import Callable

_registering = threading.RLock()
_locks: "weakref.WeakKeyDictionary[threading.RLock, None]" = weakref.WeakKeyDictionary()
_held: "list[threading.RLock]" = []


def hold_across_forks(lock: "threading.RLock") -> "threading.RLock":
    """A fork waits for this lock, so the child finds it free and what it guards at rest.

    A thread that holds one such lock may wait only for an older one.
    """
    with _registering:
        _locks[lock] = None
    return lock


def in_each_child(reset: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


def _take_all() -> None:
    _registering.acquire()
    for lock in reversed(list(_locks)):
        lock.acquire()
        _held.append(lock)


def _release_all() -> None:
    while _held:
        _held.pop().release()
    _registering.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
