"""Runs a worker: python -m lastpage.temporal tickets.toml --sink s3://audits/lastpage"""

import argparse
import asyncio
import logging
import signal
import sys

from temporalio.client import Client
from temporalio.envconfig import ClientConfig

from .._errors import LastpageError
from .._source import Source
from ._payloads import TASK_QUEUE
from ._worker import SLOTS, require_key, worker

FAILURE, BAD_USAGE = 1, 2


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m lastpage.temporal",
        description="Walk sources for the Temporal workflow `lastpage.collect`.",
        epilog="Every worker needs the same sources, sink and LASTPAGE_KEY. It finds Temporal as "
        "the `temporal` command does: by TEMPORAL_ADDRESS and its like, or a profile.",
    )
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a source file, TOML or JSON")
    parser.add_argument("--sink", required=True, help="a folder, or s3://BUCKET/PREFIX")
    parser.add_argument("--task-queue", default=TASK_QUEUE, help="default: %(default)s")
    parser.add_argument(
        "--slots", type=int, default=SLOTS, help="shares to walk at once (default: %(default)s)"
    )
    parser.add_argument("--same-account", action="store_true", help="vouch for new credentials")
    flags = parser.parse_args()
    if flags.slots < 1:
        parser.error("--slots takes a number from 1 up")
    return flags


async def connect() -> Client:
    try:
        config = ClientConfig.load_client_connect_config()
        config.setdefault("target_host", "localhost:7233")
        return await Client.connect(**config)
    except (RuntimeError, ValueError, OSError) as error:
        message = f"Temporal cannot be reached. Check TEMPORAL_ADDRESS. {error}"
        raise LastpageError("network", message) from error


async def serve(flags: argparse.Namespace) -> None:
    key = require_key(None)
    sources = [Source.from_file(path) for path in flags.sources]
    serving = worker(
        await connect(),
        sources,
        flags.sink,
        key=key,
        same_account=flags.same_account,
        task_queue=flags.task_queue,
        max_concurrent_activities=flags.slots,
    )
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    async with serving:
        names = ", ".join(source.name for source in sources)
        print(f"Serving {names} on the task queue {flags.task_queue}.", file=sys.stderr)
        await stop.wait()


def main() -> int:
    flags = parse()
    logging.basicConfig(format="warning: %(message)s")
    try:
        asyncio.run(serve(flags))
    except LastpageError as error:
        print(f"error: {error}", file=sys.stderr)
        return FAILURE if error.code in ("internal", "network", "store_failed") else BAD_USAGE
    return 0


if __name__ == "__main__":
    sys.exit(main())
