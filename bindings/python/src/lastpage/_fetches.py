"""The fetches that a run has deferred. They overlap, and only the driver touches the run."""

import os
import time
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any

from ._component import CANCEL, Event, failed
from ._mode import Cancellation, Cancelled, Mode, Signal, Workers

Work = Callable[[Mode, Cancellation], Coroutine[Any, Any, Event]]


class Fetches:
    def __init__(self) -> None:
        self._workers = Workers()
        self._process = os.getpid()
        # By the number that the run knows each by: its deadline, and what stops it.
        self._under_way: dict[int, tuple[float, Cancellation]] = {}
        # Other threads only add to this, and then set the signal.
        self._ended: deque[tuple[int, Event | BaseException]] = deque()
        self._has_news = Signal()

    def start(self, number: int, work: Work, seconds: float, mode: Mode) -> None:
        self._disown_after_a_fork()
        stop, ended, has_news = Cancellation(), self._ended, self._has_news

        async def carry_out(own_mode: Mode) -> None:
            # This stands if the event loop ends first, and the walk then goes on in another.
            outcome: Event | BaseException = failed("network", "the request was interrupted")
            try:
                outcome = await work(own_mode, stop)
            except Cancelled:
                return
            except (Exception, KeyboardInterrupt, SystemExit) as error:  # noqa: BLE001 - see `wait`
                outcome = error
            finally:
                ended.append((number, outcome))
                has_news.request()

        self._under_way[number] = (time.monotonic() + seconds, stop)
        mode.start(carry_out, self._workers)

    async def wait(
        self, seconds: float, mode: Mode, stop: Cancellation
    ) -> tuple[int, Event] | None:
        """Waits at most this long for a fetch to end. It raises what a fetch has raised."""
        self._has_news.requested = False
        if ended := self._take():
            return ended
        now = time.monotonic()
        left = [deadline - now for deadline, _ in self._under_way.values()]
        await mode.pause(min([seconds, *left]), stop, self._has_news)
        if ended := self._take():
            return ended
        # A fetch times itself out. This covers what it cannot, such as headers that trickle.
        for number, (deadline, own_stop) in self._under_way.items():
            if deadline <= time.monotonic():
                del self._under_way[number]
                own_stop.request()
                return number, failed("timeout", "the request timed out")
        return None

    def give_up(self) -> None:
        """Stops every fetch, and lets the threads end. A run that still waits for one is told."""
        self._disown_after_a_fork()
        for number, (_, stop) in self._under_way.items():
            self._ended.appendleft((number, CANCEL))
            stop.request()
        self._workers.dismiss()

    def _take(self) -> tuple[int, Event] | None:
        while self._ended:
            number, outcome = self._ended.popleft()
            # It may have timed out, or been given up, long ago.
            if self._under_way.pop(number, None):
                if isinstance(outcome, BaseException):
                    raise outcome
                return number, outcome
        return None

    def _disown_after_a_fork(self) -> None:
        """The threads are the parent's, and so are the connections that a stop would shut."""
        if self._process != os.getpid():
            self._process, self._workers = os.getpid(), Workers()
            for number, (deadline, _) in self._under_way.items():
                self._under_way[number] = (deadline, Cancellation())
