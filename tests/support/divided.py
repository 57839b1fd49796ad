"""Walks made of several walks, for comparing one way of running them with another."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from support.collections import CURSOR, QUICK, things
from support.scripted import Answer
from support.searches import (
    NEW_YEAR,
    REGIONS,
    by_region,
    github_search,
    page_of,
    region_source,
    regional,
    search_source,
)


@dataclass(frozen=True)
class Divided:
    name: str
    script: Callable
    source: Callable
    reason: str
    count: int

    def __str__(self):
        return self.name


def comments(gone=None):
    """Of 12 issues, issue N has N comments."""

    def script(asked):
        if asked.path == "/issues":
            return page_of(things(12), asked)
        number = int(asked.path.split("/")[2])
        return Answer("gone", 404) if number == gone else page_of(things(number), asked)

    return script


def comment_source(api):
    keys = {"records": "data", "retry": QUICK, "paging": CURSOR}
    return keys | {
        "url": api.url + "/issues/${id}/comments",
        "parent": {"url": api.url + "/issues"},
    }


counted = partial(region_source, total="total")
with_a_gap = partial(counted, values=REGIONS[:3])
HOURLY = range(NEW_YEAR, NEW_YEAR + 1200 * 3600, 3600)

DIVIDED = [
    Divided("values", by_region(regional(100)), counted, "end_reached", 100),
    Divided("a value fails", by_region(regional(100), ["us"]), counted, "request_failed", 75),
    Divided("values leave a gap", by_region(regional(100)), with_a_gap, "contradiction", 75),
    Divided("a window is split", github_search(HOURLY), search_source, "end_reached", 1200),
    Divided("children", comments(), comment_source, "end_reached", 78),
    Divided("a child is gone", comments(gone=3), comment_source, "request_failed", 75),
]
