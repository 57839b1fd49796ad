"""`replay` and `diff`, which read receipts and make no request."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._component import Run
from ._driver import Driver
from ._errors import LastpageError
from ._folder import Folder
from ._mode import BLOCKING, block
from ._report import Report


@dataclass(frozen=True)
class Diff:
    """What `diff` found. Unless it is `complete`, there may be more."""

    differences: list[dict[str, Any]]
    """Each has `status`, `id` and `record`, and a changed one also `fields`."""
    complete: bool
    counts: dict[str, int]
    statement: str


def replay(receipt: str | os.PathLike[str]) -> Report:
    """Works a receipt's records and verdict out again from its exchanges, and gives the report.

    It raises `receipt_mismatch` if the receipt says anything else, and `bad_receipt` if it is none.
    """
    return Report(_run("replay", receipt=receipt)[0])


def diff(old: str | os.PathLike[str], new: str | os.PathLike[str]) -> Diff:
    """Compares two receipts of one list. It raises `scope_mismatch` if they are of two."""
    result, differences = _run("diff", old=old, new=new)
    return Diff(differences, result["complete"], result["counts"], result["statement"])


def _run(operation: str, **paths: str | os.PathLike[str]) -> tuple[dict[str, Any], list[Any]]:
    folders = {name: Folder(Path(path)) for name, path in paths.items()}
    run, emitted = Run(operation, "{}"), list[Any]()
    driver = Driver(run, None)
    driver.folders = folders
    try:
        while (lines := block(driver.drive(BLOCKING))) is not None:
            emitted += map(json.loads, lines.split("\n")[:-1])
            driver.delivered()
    finally:
        run.close()
        for folder in folders.values():
            folder.close()
    result = json.loads(driver.result or "")
    if error := result.get("error"):
        raise LastpageError(error["code"], error["message"])
    return result, emitted
