"""`collect`, and the walk that it gives."""

from __future__ import annotations

import json
import os
import threading
import warnings
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ._component import Run
from ._driver import Driver
from ._errors import LastpageError, UnreadReportWarning
from ._http import Auth, Client, Fetcher, Route
from ._messages import Fetch
from ._mode import ASYNCIO, BLOCKING, Mode, block
from ._report import Report
from ._source import Source

# What files need is imported by the walks that have them, so that the others start sooner.
if TYPE_CHECKING:
    from ._folder import NewReceipt
    from ._journal import Journal

T = TypeVar("T")


def collect(
    source: Source,
    arguments: Mapping[str, Any] | None = None,
    *,
    max_pages: int | None = None,
    max_records: int | None = None,
    max_time: float | str | None = None,
    out: str | os.PathLike[str] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    receipt: str | os.PathLike[str] | None = None,
    key: str | None = None,
    same_account: bool = False,
    caller: str = "",
    auth: Auth | None = None,
    client: Client | None = None,
    fetch: Fetch | None = None,
) -> Walk:
    """Prepares a walk of `source`. Nothing is fetched or written until it is iterated.

    Args:
        arguments: Values for the source's `params`.
        max_pages, max_records, max_time: Limits on this run. A time is seconds, or text like "5m".
        out: A file that also gets the records, as JSON Lines.
        checkpoint: A file of progress, from which the same call goes on where it stopped.
        receipt: A new folder, from which somebody else can check the verdict.
        key: Seals the checkpoint. By default `LASTPAGE_KEY`, or the key in `LASTPAGE_HOME`.
        same_account: Vouches that a changed credential is of the checkpoint's account.
        caller: Whose walk this is.
        auth: A secret, an `httpx.Auth`, or a function from the caller to either.
        client: The httpx client to send requests with.
        fetch: A function that gets each page, in place of HTTP.
    """
    if key is None and checkpoint is not None:
        from . import _home

        key = _home.key()
    route = Route(source, auth, client, fetch, key=key, max_time=max_time)
    files = [None if path is None else Path(path).absolute() for path in (checkpoint, out)]
    if files[0] and files[1] and files[0].resolve() == files[1].resolve():
        raise LastpageError("bad_options", "`out` and `checkpoint` need a file each.")
    options = source._options(
        arguments=dict(arguments or {}),
        max_pages=max_pages,
        max_records=max_records,
        max_time=max_time,
        caller=caller,
        checkpoint=checkpoint is not None,
        receipt=receipt is not None,
        key=key,
        same_account=same_account,
    )
    folder = None if receipt is None else Path(receipt).absolute()
    if folder and any(file and file.is_relative_to(folder) for file in files):
        raise LastpageError("bad_options", "`out` and `checkpoint` cannot be inside the receipt.")
    return Walk(Run("collect", source._text, options), Fetcher(route, caller), files, folder)


class Walk:
    """The records of one walk, each once, and then its `report`. `collect` makes one.

    Iterate with `for` or `async for`. To stop early, use it in `with` or `async with`.
    It has one consumer at a time, but any thread may `cancel` it.
    """

    def __init__(
        self, run: Run, fetcher: Fetcher, files: list[Path | None], folder: Path | None = None
    ) -> None:
        self._is_report_read = False
        self._report: Report | None = None
        self._fetcher = fetcher
        self._driver = Driver(run, fetcher)
        self._files = files
        self._folder = folder
        self._receipt: NewReceipt | None = None
        self._has_started = False
        self._has_failed_to_write = False
        self._journal: Journal | None = None
        self._batch: str | None = None
        self._lines: deque[str] = deque()
        # The last of those lines, parsed; None if they have yet to be tried together.
        self._parsed: deque[Any] | None = None
        self._in_use = threading.Lock()
        self._failure: LastpageError | None = None

    @property
    def report(self) -> Report:
        """The verdict. Until the walk has ended or been closed, this raises `unfinished`."""
        if self._report is None:
            advice = "Iterate to the end, or close the walk, before reading its report."
            raise self._failure or LastpageError("unfinished", advice)
        self._is_report_read = True
        return self._report

    def __iter__(self) -> Iterator[Any]:
        return self._iterate(self._next_record)

    def __aiter__(self) -> AsyncIterator[Any]:
        return self._aiterate(self._next_record)

    def lines(self) -> Iterator[str]:
        """Each record as one line of JSON, with the API's own digits and escapes."""
        return self._iterate(self._lines.popleft)

    def alines(self) -> AsyncIterator[str]:
        """`lines`, for `async for`."""
        return self._aiterate(self._lines.popleft)

    def finish(self) -> Report:
        """Walks to the end without giving the records, as when `out` takes them."""
        while block(self._refill(BLOCKING)):
            self._lines.clear()
        return self.report

    async def afinish(self) -> Report:
        """`finish`, for asyncio."""
        while await self._refill(ASYNCIO):
            self._lines.clear()
        return self.report

    def cancel(self) -> None:
        """Ends the walk after the records already fetched, without waiting for a slow server."""
        self._driver.stop.request()

    def close(self) -> None:
        """Ends the walk now. A page that was not iterated past does not count as delivered."""
        block(self._close(BLOCKING))

    async def aclose(self) -> None:
        """`close`, for asyncio."""
        await self._close(ASYNCIO)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # An exception is warning enough.
        self._is_report_read |= kind is not None
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._is_report_read |= kind is not None
        await self.aclose()

    def __del__(self) -> None:
        self._driver.give_up()
        self._close_files()
        if self._report is not None and not self._report.complete and not self._is_report_read:
            message = f"Nothing read the report of an incomplete walk: {self._report.statement}"
            warnings.warn(message, UnreadReportWarning, stacklevel=2)

    def _iterate(self, take: Callable[[], T]) -> Iterator[T]:
        while len(self._lines) > 0 or block(self._refill(BLOCKING)):
            yield self._take(take)

    async def _aiterate(self, take: Callable[[], T]) -> AsyncIterator[T]:
        while self._lines or await self._refill(ASYNCIO):
            yield self._take(take)

    def _take(self, take: Callable[[], T]) -> T:
        # Not `_alone`, which would cost half as much as parsing the record.
        if not self._in_use.acquire(False):
            raise _busy()
        try:
            return take()
        finally:
            self._in_use.release()

    def _next_record(self) -> Any:
        if self._parsed is None:
            self._parsed = _parse_together(self._lines)
        # Some may have been taken as lines meanwhile.
        while len(self._parsed) > len(self._lines):
            self._parsed.popleft()
        # A record that Python cannot parse stays, so that it is not counted as delivered.
        record = self._parsed.popleft() if self._parsed else json.loads(self._lines[0])
        self._lines.popleft()
        return record

    @contextmanager
    def _alone(self) -> Iterator[None]:
        if not self._in_use.acquire(blocking=False):
            raise _busy()
        try:
            yield
        finally:
            self._in_use.release()

    async def _refill(self, mode: Mode) -> bool:
        """Accounts for the records taken so far, and gets more if there are any."""
        with self._alone():
            if self._failure:
                raise self._failure
            if self._lines or self._report is not None:
                return bool(self._lines)
            if not self._has_started:
                await self._start(mode)
            if self._batch is not None:
                await self._deliver(self._batch, mode)
            self._batch = await self._drive(mode)
            if self._batch is not None:
                # Not `splitlines`, which also splits at characters that JSON strings may hold.
                self._lines.extend(self._batch.split("\n")[:-1])
                self._parsed = None
            return self._batch is not None

    async def _start(self, mode: Mode) -> None:
        # With no credential to be had, no file is touched.
        await self._fetcher.check(mode)
        if self._folder and not self._receipt:
            from ._folder import NewReceipt

            self._receipt = await mode.call(NewReceipt, self._folder)
            self._driver.folders["receipt"] = self._receipt
        if any(self._files):
            from ._journal import Journal

            self._driver.store = self._journal = await mode.call(Journal, *self._files)
        self._has_started = True

    async def _deliver(self, batch: str, mode: Mode) -> None:
        # Dropped first: after a failed or interrupted write, the run can only wind up.
        self._batch = None
        if self._journal:
            try:
                await mode.call(self._journal.emit, batch)
            except OSError as error:
                self._has_failed_to_write = True
                await self._drive(mode)
                self._is_report_read = True
                raise LastpageError("write_failed", f"Writing the records: {error}") from error
        self._driver.delivered()

    async def _close(self, mode: Mode) -> None:
        with self._alone():
            self._lines.clear()
            self._batch = None
            try:
                if not self._has_started:
                    self._failure = LastpageError("unfinished", "The walk was closed unstarted.")
                # The component itself ends a run whose records are refused.
                while self._report is None and not self._failure:
                    with suppress(LastpageError):
                        await self._drive(mode)
            finally:
                self._close_files()

    async def _drive(self, mode: Mode) -> str | None:
        try:
            batch = await self._driver.drive(mode)
            if batch is None:
                report = _report_of(self._driver.result)
                await mode.call(self._finish_files, report.complete)
                self._close_files()
                self._report = report
        except LastpageError as error:
            # A copy, whose traceback will not keep the walk alive.
            self._failure = LastpageError(error.code, error.message)
            self._close_files()
            raise
        return batch

    def _finish_files(self, is_complete: bool) -> None:
        try:
            # A failed write has ended the walk as cancelled, and that report is still true.
            if self._journal and not self._has_failed_to_write:
                self._journal.finish(is_complete)
            if self._receipt:
                self._receipt.finish()
        except OSError as error:
            raise LastpageError("write_failed", f"Writing the records: {error}") from error

    def _close_files(self) -> None:
        if self._receipt:
            self._receipt.close()
        if self._journal:
            # Every write is flushed, so a failure here has been reported already.
            with suppress(OSError):
                self._journal.close()


def _parse_together(lines: deque[str]) -> deque[Any]:
    """Quicker than one by one, as each key is then read once. Empty if any cannot be parsed."""
    try:
        return deque(json.loads(f"[{','.join(lines)}]"))
    except (ValueError, RecursionError):
        return deque()


def _busy() -> LastpageError:
    return LastpageError("busy", "A walk has one consumer at a time. Others may `cancel` it.")


def _report_of(result: str | None) -> Report:
    if result is None:
        raise LastpageError("unfinished", "The walk was interrupted, and has no report.")
    fields = json.loads(result)
    if error := fields.get("error"):
        message = " ".join(filter(None, (error["message"], error.get("hint"))))
        raise LastpageError(error["code"], message)
    return Report(fields)
