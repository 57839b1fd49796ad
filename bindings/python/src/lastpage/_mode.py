"""The two ways to wait, so that everything else is written once.

Shared code is `async`, and waits only through a `Mode`. `Blocking` never suspends, so `block`
can run that code with no event loop, and also inside someone else's.
"""

import contextvars
import inspect
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from ._errors import LastpageError

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")
Job = Callable[["Mode"], Coroutine[Any, Any, None]]


class Cancelled(Exception):
    """The run was cancelled while it waited."""


class Signal:
    """Ends a wait early. Any thread or a signal handler can request that."""

    def __init__(self) -> None:
        self.requested = False
        self.wake: Callable[[], object] = lambda: None

    def request(self) -> None:
        self.requested = True
        # The loop that last waited may have closed since.
        with suppress(RuntimeError):
            self.wake()


class Cancellation(Signal):
    """A request to stop."""

    def check(self) -> None:
        if self.requested:
            raise Cancelled


class Workers:
    """One run's threads. Starting one for each request would cost as much as sending it.

    Those of `concurrent.futures` would not do: work that was given up would keep the process alive.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._idle: SimpleQueue[None] = SimpleQueue()
        self._count = 0

    def run(self, work: Callable[[], object]) -> None:
        try:
            self._idle.get_nowait()
        except Empty:
            queues = (self._jobs, self._idle)
            threading.Thread(target=self._serve, args=queues, name="lastpage", daemon=True).start()
            self._count += 1
        self._jobs.put(partial(contextvars.copy_context().run, work))

    def dismiss(self) -> None:
        """Each thread ends once it has no more work. Later work gets new ones."""
        for _ in range(self._count):
            self._jobs.put(None)
        self._jobs, self._idle, self._count = SimpleQueue(), SimpleQueue(), 0

    @staticmethod
    def _serve(jobs: SimpleQueue[Callable[[], object] | None], idle: SimpleQueue[None]) -> None:
        while job := jobs.get():
            job()
            # The job's context and credential should not be kept while the thread is idle.
            del job
            idle.put(None)


class Mode(Protocol):
    async def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Calls a function that may block."""

    async def pause(self, seconds: float, stop: Cancellation, news: Signal | None = None) -> None:
        """Sleeps, but only until there is `news`, or raises `Cancelled`."""

    def start(self, job: Job, workers: Workers) -> None:
        """Runs a job beside the caller, and gives it the mode through which it is to wait."""

    async def race(self, work: Callable[[], Any], seconds: float, stop: Cancellation) -> Any:
        """Calls `work`, but gives up on it with `TimeoutError` or `Cancelled`."""


class Blocking:
    async def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        return _refuse_awaitable(function(*arguments))

    async def pause(self, seconds: float, stop: Cancellation, news: Signal | None = None) -> None:
        self._wait(seconds, stop, news or Signal())

    def start(self, job: Job, workers: Workers) -> None:
        workers.run(lambda: block(job(_OnItsOwnThread())))

    async def race(self, work: Callable[[], Any], seconds: float, stop: Cancellation) -> Any:
        stop.check()
        outcome, ended = _in_thread(work), Signal()
        outcome.add_done_callback(lambda _: ended.request())
        self._wait(seconds, stop, ended)
        return _refuse_awaitable(outcome.result(timeout=0))

    def _wait(self, seconds: float, stop: Cancellation, news: Signal) -> None:
        # Unlike an Event, this queue can be woken from a signal handler on the waiting thread.
        woken: SimpleQueue[None] = SimpleQueue()
        stop.wake = news.wake = lambda: woken.put(None)
        if not (stop.requested or news.requested):
            with suppress(Empty):
                woken.get(timeout=min(max(seconds, 0), threading.TIMEOUT_MAX))
        stop.check()


class _OnItsOwnThread(Blocking):
    """Whoever started the job gives up on it, so its work needs no further thread."""

    async def race(self, work: Callable[[], Any], seconds: float, stop: Cancellation) -> Any:
        stop.check()
        if seconds <= 0:
            raise TimeoutError
        return _refuse_awaitable(work())


class Asyncio:
    """Each method imports asyncio, so that a blocking program never waits for that."""

    def __init__(self) -> None:
        # A loop keeps only weak references to its tasks.
        self._jobs: set[asyncio.Task[None]] = set()

    async def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        import asyncio

        if inspect.iscoroutinefunction(function):
            return await function(*arguments)
        # A thread of its own, since slow requests would use up the loop's few workers.
        result = await asyncio.wrap_future(_in_thread(lambda: function(*arguments)))
        return await result if inspect.isawaitable(result) else result

    async def pause(self, seconds: float, stop: Cancellation, news: Signal | None = None) -> None:
        await self._wait(seconds, stop, news or Signal())

    def start(self, job: Job, workers: Workers) -> None:
        import asyncio

        self._jobs.add(task := asyncio.create_task(job(self)))
        task.add_done_callback(self._jobs.discard)

    async def race(self, work: Callable[[], Any], seconds: float, stop: Cancellation) -> Any:
        import asyncio

        stop.check()
        task, ended = asyncio.create_task(self.call(work)), Signal()
        task.add_done_callback(lambda _: ended.request())
        # Marks a failure as seen, in case a cancel gets here first.
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        try:
            await self._wait(seconds, stop, ended)
            if not task.done():
                raise TimeoutError
            return task.result()
        finally:
            task.cancel()

    async def _wait(self, seconds: float, stop: Cancellation, news: Signal) -> None:
        import asyncio

        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        stop.wake = news.wake = lambda: loop.call_soon_threadsafe(woken.set)
        if not (stop.requested or news.requested):
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await woken.wait()
        stop.check()


BLOCKING: Mode = Blocking()
ASYNCIO: Mode = Asyncio()


def block(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that waits only through `BLOCKING`."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("blocking code was suspended")


def _in_thread(work: Callable[[], T]) -> Future[T]:
    """A daemon does the work, so that work given up on cannot keep the process alive."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except StopIteration as error:
            # An asyncio future refuses to hold this one, and would never finish.
            outcome.set_exception(RuntimeError(repr(error)))
        except BaseException as error:  # noqa: BLE001 - raised again by whoever waits
            outcome.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(run,), name="lastpage", daemon=True).start()
    return outcome


class NeedsAsync(LastpageError):
    """A mistake in the program, which must not pass for a failed request."""


def _refuse_awaitable(result: T) -> T:
    if inspect.iscoroutine(result):
        result.close()
    if inspect.isawaitable(result):
        advice = "An async client, function or store needs `async for` or `acall`."
        raise NeedsAsync("bad_options", advice)
    return result
