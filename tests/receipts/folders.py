"""Reads receipts, and changes them as a forger would."""

import csv
import gzip
import hashlib
import io
import json

EXCHANGES = "exchanges.jsonl.gz"


def read(path):
    content = path.read_bytes()
    return (gzip.decompress(content) if path.suffix == ".gz" else content).decode()


def lines(path):
    return [json.loads(line) for line in read(path).split("\n") if line]


def table(text):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def sums(folder):
    files = sorted(path for path in folder.iterdir() if path.name != "SHA256SUMS")
    return "".join(f"{hashlib.sha256(it.read_bytes()).hexdigest()}  {it.name}\n" for it in files)


def forge(folder, name, old, new):
    """Replaces text in a file, and makes the checksums afresh."""
    text = read(folder / name)
    assert old in text, text
    content = text.replace(old, new, 1).encode()
    (folder / name).write_bytes(gzip.compress(content) if name == EXCHANGES else content)
    (folder / "SHA256SUMS").write_text(sums(folder))
