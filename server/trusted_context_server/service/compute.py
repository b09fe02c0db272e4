"""Runs admitted calls off the event loop, which stays free for health checks and refusals.

Calls of about one size share a lane, and run in it one after another. Each lane has a thread, but only the one whose
turn it is runs, and it gives up its turn only inside `check`. So a small call does not wait for a large one to finish,
the compiler's caches need no lock, and the memory in use is that of one call of each size.
"""

import asyncio
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from trusted_context_server.core.model import Check

_T = TypeVar("_T")
_SMALLEST_LANE_BYTES = 16 * 1024
_TURN_SECONDS = 0.02
"""Enough for an ordinary call to finish in one turn."""


class Sender(NamedTuple):
    caller: str
    """A listed name, or an address on a server that identifies nobody."""
    connection: str


class Abandoned(Exception):
    """The deadline passed, or the caller went away."""


def lane_of(size: int) -> int:
    """Each lane takes requests four times as large as the one before."""
    return ((size // _SMALLEST_LANE_BYTES).bit_length() + 1) // 2


class Lanes:
    def __init__(self) -> None:
        self._lanes: defaultdict[int, _Lane] = defaultdict(_Lane)
        self._turns = _Turns()
        self._is_closed = False

    def close(self) -> None:
        """Stops any work at its next check, and waits for that, so that none outlasts the log."""
        self._is_closed = True
        for lane in self._lanes.values():
            lane.thread.shutdown()

    async def run(
        self, work: Callable[[Check], _T], size: int, sender: Sender, deadline: float, on_start: Callable[[], None]
    ) -> _T:
        """`deadline` is by `time.monotonic`. Cancelling this call stops the work at its next check."""
        # The executor keeps a cancelled job until its turn, so the job holds the request only through this list.
        pending, turns, lane = [work], self._turns, self._lanes[lane_of(size)]

        def check() -> None:
            now = time.monotonic()
            if not pending or self._is_closed or now > deadline:
                raise Abandoned
            if now > turns.ends:
                turns.leave()
                turns.wait()

        def job() -> _T:
            turns.wait()
            try:
                for task in pending[:]:
                    check()
                    return task(check)
                raise Abandoned
            finally:
                turns.leave()

        ticket = lane.join(sender)
        try:
            await ticket.called.wait()
            on_start()
            return await asyncio.get_running_loop().run_in_executor(lane.thread, job)
        finally:
            pending.clear()
            lane.leave(ticket)


class _Ticket(NamedTuple):
    sender: Sender
    called: asyncio.Event


class _Lane:
    """Serves callers in rotation, and likewise the connections of one caller."""

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1, thread_name_prefix="compile")
        self._line: list[_Ticket] = []

    def join(self, sender: Sender) -> _Ticket:
        self._line.append(ticket := _Ticket(sender, asyncio.Event()))
        self._line[0].called.set()
        return ticket

    def leave(self, ticket: _Ticket) -> None:
        self._line.remove(ticket)
        if ticket.called.is_set() and self._line:
            served = ticket.sender
            self._line.sort(key=lambda other: (other.sender.caller == served.caller, other.sender == served))
            self._line[0].called.set()


class _Turns:
    """A lock that threads get in the order in which they asked. A plain one may go back to the thread that left it."""

    def __init__(self) -> None:
        self.ends = 0.0
        self._changed = threading.Condition()
        self._line: deque[int] = deque()

    def wait(self) -> None:
        thread = threading.get_ident()
        with self._changed:
            self._line.append(thread)
            self._changed.wait_for(lambda: self._line[0] == thread)
        self.ends = time.monotonic() + _TURN_SECONDS

    def leave(self) -> None:
        with self._changed:
            self._line.popleft()
            self._changed.notify_all()
