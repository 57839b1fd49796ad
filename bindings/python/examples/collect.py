"""`lastpage collect`, in Python.

python collect.py collect tickets.toml --report report.json
"""

import argparse
import json
import logging
import os
import signal
import sys
from pathlib import Path

import lastpage

COMPLETE, FAILURE, BAD_USAGE, INCOMPLETE = 0, 1, 2, 3


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Write every record, then say if that was all.")
    parser.add_argument("verb", choices=["collect"])
    parser.add_argument("source", type=Path, help="a source file, TOML or JSON")
    parser.add_argument("--out", type=Path, help="write the records here instead of to stdout")
    parser.add_argument("--report", type=Path, help="write the report here, as JSON")
    parser.add_argument("--checkpoint", type=Path, help="save progress here, and go on from it")
    parser.add_argument("--same-account", action="store_true", help="vouch for a new credential")
    parser.add_argument("--arg", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--max-pages", type=int)
    parser.add_argument("--max-records", type=int)
    parser.add_argument("--max-time", help="such as 30s or 5m")
    flags = parser.parse_args()

    flags.arguments = dict(pair.split("=", 1) for pair in flags.arg if "=" in pair)
    if len(flags.arguments) != len(flags.arg):
        parser.error("--arg takes NAME=VALUE, once for each name")
    if flags.checkpoint and not flags.out:
        parser.error("--checkpoint needs --out")
    named = filter(None, (flags.source, flags.out, flags.report, flags.checkpoint))
    files = [path.resolve() for path in named if path.is_file() or not path.exists()]
    if len(set(files)) != len(files):
        parser.error("a file is named for two purposes")
    return flags


def collect(flags: argparse.Namespace) -> lastpage.Report:
    walk = lastpage.collect(
        lastpage.Source.from_file(flags.source),
        flags.arguments,
        max_pages=flags.max_pages,
        max_records=flags.max_records,
        max_time=flags.max_time,
        out=flags.out,
        checkpoint=flags.checkpoint,
        same_account=flags.same_account,
    )
    if flags.report:
        # A run that dies must leave no earlier verdict behind.
        flags.report.write_text("")
    signal.signal(signal.SIGINT, lambda *_: walk.cancel())
    with walk:
        if flags.out:
            return walk.finish()
        try:
            for line in walk.lines():
                sys.stdout.buffer.write(f"{line}\n".encode())
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            # Python flushes stdout again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return walk.report


def main() -> int:
    flags = parse()
    logging.basicConfig(format="warning: %(message)s")
    try:
        report = collect(flags)
        if flags.report:
            flags.report.write_text(json.dumps(report.to_dict(), indent=2) + "\n")
    except lastpage.LastpageError as error:
        print(f"error: {error}", file=sys.stderr)
        return FAILURE if error.code in ("internal", "store_failed", "write_failed") else BAD_USAGE
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return FAILURE
    print(report.statement, file=sys.stderr)
    return COMPLETE if report.complete else INCOMPLETE


if __name__ == "__main__":
    sys.exit(main())
