import itertools
import json

import pytest

from receipts.folders import lines


@pytest.fixture
def receipt(lastpage):
    """Collects into a new receipt, checks that it agrees with the run and replays, and gives it."""
    numbers = itertools.count()

    def receipt(source, *flags, env=None):
        folder = lastpage.folder / "receipts" / str(next(numbers))
        done = lastpage.collect(source, "--receipt", folder, *flags, env=env)
        assert json.loads((folder / "report.json").read_text())["reason"] == done.reason
        replayed = lastpage.run("replay", folder, env={"LASTPAGE_HOME": "/dev/null"})
        assert replayed.returncode == done.code, replayed.stderr
        receipt.report, receipt.records = done.report, lines(folder / "records.jsonl")
        receipt.printed = done.records
        return folder

    return receipt
