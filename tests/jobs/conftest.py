import json
import subprocess
import time

import pytest

from support.command import Collected


class Jobs:
    def __init__(self, lastpage):
        self.lastpage, self.workers = lastpage, []
        self.store = lastpage.home / "jobs.db"

    def run(self, *argv, **options):
        return self.lastpage.run("jobs", *argv, **options)

    def submit(self, source, *flags, env=None):
        done = self.run("submit", self.lastpage.source(source), *flags, env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def work(self, env=None):
        done = self.run("work", "--until-idle", env=env)
        assert done.returncode == 0, done.stderr

    def start_worker(self, *flags, **options):
        options = {"stderr": subprocess.PIPE, "encoding": "utf-8"} | options
        self.workers.append(self.lastpage.start("jobs", "work", *flags, **options))
        return self.workers[-1]

    def status(self, job):
        return json.loads(self.run("status", job, "--json").stdout)

    def result(self, job):
        path = self.lastpage.folder / "result.json"
        done = self.run("result", job, "--report", path)
        report = json.loads(path.read_text() or "{}") if path.exists() else {}
        return Collected(done.returncode, done.stdout, done.stderr, report)

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.002)


@pytest.fixture
def jobs(lastpage):
    jobs = Jobs(lastpage)
    yield jobs
    for worker in jobs.workers:
        worker.kill()
        worker.wait()
        worker.stderr.close()
