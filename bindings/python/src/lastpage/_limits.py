"""The limiters that all runs of this process share. Each is a text that only the component reads."""

import threading

from ._fork import hold_across_forks

# Beyond this, the one that has been unchanged for longest is dropped.
MOST_KEPT = 10_000

_texts: dict[tuple[object, str], str] = {}
_lock = hold_across_forks(threading.RLock())


def swap(scope: object, order: str) -> str:
    """`order` is `NAME/OLD/NEW`. Gives the text under that name, and replaces it if it is the old one."""
    name, old, new = order.split("/")
    with _lock:
        found = _texts.get((scope, name), "")
        if found == old != new:
            _texts.pop((scope, name), None)
            _texts[scope, name] = new
        if len(_texts) > MOST_KEPT:
            del _texts[next(iter(_texts))]
    return found
