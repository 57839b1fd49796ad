"""`lastpage init URL > s.toml; lastpage collect s.toml`"""

import tomllib
from dataclasses import dataclass

from support.command import Collected


@dataclass
class Written:
    text: str
    stderr: str
    collected: Collected

    @property
    def keys(self):
        return tomllib.loads(self.text)


def init_and_collect(lastpage, url, *flags, env=None):
    done = lastpage.run("init", url, *flags, env=env)
    assert done.returncode == 0, done.stderr
    return Written(done.stdout, done.stderr, lastpage.collect(done.stdout, env=env))


def assert_all(written, records, key="id"):
    assert written.collected.reason == "end_reached", written.text + written.collected.stderr
    got = sorted(str(record[key]) for record in written.collected.records)
    assert got == sorted(str(record[key]) for record in records), written.text
