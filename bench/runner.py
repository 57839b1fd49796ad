"""Runs one contender, and checks that it delivered every record."""

import json
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from api import FIRST_ID, PAGE_SIZE, TOKEN, Api

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
LASTPAGE = os.environ.get("LASTPAGE_BINARY", str(ROOT / "target/release/lastpage"))
ID_OF_A_LINE = re.compile(rb'\n\{"id":(\d+)')


@dataclass(frozen=True)
class Usage:
    cpu: float
    wall: float
    peak_bytes: float

    @classmethod
    def median(cls, runs: Iterable["Usage"]) -> "Usage":
        columns = zip(*((run.cpu, run.wall, run.peak_bytes) for run in runs), strict=True)
        return cls(*map(statistics.median, columns))


class Runner:
    def __init__(self, api: Api, folder: Path) -> None:
        self.api = api
        self.folder = folder
        self.out = folder / "out.jsonl"
        # Nothing else is inherited: no proxy, no exporter, no cache from an earlier run.
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "BENCH_TOKEN": TOKEN,
            "RUNTIME__DLTHUB_TELEMETRY": "false",
        }

    def source(self, url: str, **keys: object) -> str:
        path = self.folder / "records.json"
        paging = {"style": "cursor", "next": "next_cursor", "param": "cursor"}
        auth = {"type": "bearer", "env": "BENCH_TOKEN"}
        path.write_text(
            json.dumps({"url": url, "records": "data", "paging": paging, "auth": auth, **keys})
        )
        return str(path)

    def collect(self, pages: int, *flags: str, query: str = "", **keys: object) -> Usage:
        """The command exits with 0 only if it has proved the walk complete."""
        source = self.source(self.api.url(pages, query), **keys)
        usage, _ = self.run(LASTPAGE, "collect", source, "--out", str(self.out), *flags)
        self._check_file(pages)
        return usage

    def collect_with_checkpoint(self, pages: int) -> Usage:
        checkpoint = self.folder / "checkpoint"
        usage = self.collect(pages, "--checkpoint", str(checkpoint))
        checkpoint.unlink()
        return usage

    def scan(self, pages: int, *flags: str) -> tuple[Usage, Any]:
        """The command exits with 0 only if every figure is exact."""
        usage, printed = self.run(LASTPAGE, "scan", self.source(self.api.url(pages)), *flags)
        return usage, json.loads(printed)

    def rust_loop(self, pages: int, query: str = "") -> Usage:
        program = str(ROOT / "target/release/rust-loop")
        usage, _ = self.run(program, self.api.url(pages, query), str(self.out))
        self._check_file(pages)
        return usage

    def script(self, name: str, pages: int, query: str = "", **keys: object) -> Usage:
        """A script parses each record, and prints their number and the sum of their ids."""
        url = self.api.url(pages, query)
        source = self.source(url, **keys)
        program = sys.executable if name.endswith(".py") else "node"
        usage, printed = self.run(program, str(BENCH / "contenders" / name), url, source)
        ids = range(FIRST_ID, FIRST_ID + pages * PAGE_SIZE)
        if printed.split() != [str(len(ids)), str(sum(ids))]:
            sys.exit(f"{name} did not deliver {len(ids)} records, each once: {printed}")
        return usage

    def run(self, *command: str) -> tuple[Usage, str]:
        measured = self.measured(*command)
        done = subprocess.run(measured, env=self.env, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"{' '.join(command)} ended with {done.returncode}:\n{done.stderr}")
        return self.last_usage(), done.stdout

    def measured(self, *command: str) -> list[str]:
        """The command, so that `last_usage` can say what it took."""
        result = self.folder / "usage"
        return [sys.executable, "-I", "-S", str(BENCH / "usage.py"), str(result), *command]

    def last_usage(self) -> Usage:
        return Usage(*map(float, (self.folder / "usage").read_text().split()))

    def _check_file(self, pages: int) -> None:
        copies = bytearray(pages * PAGE_SIZE)
        with self.out.open("rb") as file:
            while lines := file.read(1 << 20) + file.readline():
                for found in ID_OF_A_LINE.findall(b"\n" + lines):
                    copies[int(found) - FIRST_ID] += 1
        self.out.unlink()
        if copies.count(1) != len(copies):
            sys.exit(f"only {copies.count(1)} of {len(copies)} records were written exactly once")
