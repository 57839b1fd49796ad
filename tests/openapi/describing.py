"""Pieces of OpenAPI descriptions, and what `init --openapi` makes of them."""

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path

from support.command import Collected

TEXT, INTEGER, FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
URL = {"type": "string", "format": "uri"}


def record(**properties):
    return {"type": "object", "properties": properties}


def many(item):
    return {"type": "array", "items": item}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


THING = record(id=INTEGER, name=TEXT)
THINGS = many(THING)


def page(**fields):
    return record(data=THINGS, **fields)


def query(name, schema=TEXT, place="query", **keys):
    return {"name": name, "in": place, "schema": schema} | keys


def get(schema=THINGS, *parameters, id="things", headers=(), **keys):
    response = {
        "description": "OK",
        "content": {"application/json": {"schema": schema}},
        "headers": {name: {"schema": TEXT} for name in headers},
    }
    operation = {"operationId": id, "parameters": parameters, "responses": {"200": response}}
    return {"get": operation | keys}


def described(paths, server="https://api.example.com", **keys):
    info = {"title": "Things", "version": "2024-01-01"}
    return {"openapi": "3.1.0", "info": info, "servers": [{"url": server}], "paths": paths} | keys


@dataclass
class Made:
    lastpage: object
    code: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def names(self):
        return sorted(path.stem for path in self.folder.glob("*"))

    def text(self, name="things"):
        assert self.code == 0, self.stderr
        return (self.folder / f"{name}.toml").read_text()

    def source(self, name="things"):
        return tomllib.loads(self.text(name))

    def collect(self, *flags, name="things", env=None) -> Collected:
        return self.lastpage.collect(self.text(name), *flags, env=env)


def init(lastpage, document, *flags):
    """`document` is the file's bytes or text, or else is written as JSON."""
    content = document if isinstance(document, (bytes, str)) else json.dumps(document)
    (lastpage.folder / "api").write_bytes(content.encode() if isinstance(content, str) else content)
    done = lastpage.run("init", "--openapi", "api", "--out", "out", *flags)
    return Made(lastpage, done.returncode, done.stdout, done.stderr, lastpage.folder / "out")
