"""Bounds the memory of answers that their callers have yet to read.

An answer is sent once there is room for it, and from then on is ended only if it stalls while another waits.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from trusted_context_server.service.compute import lane_of
from trusted_context_server.service.sockets import Ends, close_stalled
from trusted_context_server.service.telemetry.logs import log

_CALL_BYTES = 32 * 1024
"""What an open call counts for by itself, so that their number is bounded too."""
_STALLED_SECONDS = 5.0
_SWEEP_SECONDS = 0.5
_TICK_SECONDS = 0.01


@dataclass(eq=False, frozen=True, slots=True)
class _Answer:
    group: tuple[str, int]
    """The caller and the lane."""
    size: int
    ends: Callable[[], Ends]


class Answers:
    def __init__(self, room: int) -> None:
        self._room = self._free = room
        self._sent_at: dict[_Answer, float] = {}
        self._held: Counter[tuple[str, int]] = Counter()
        self._next_sweep = 0.0

    async def hold(self, caller: str, size: int, ends: Callable[[], Ends], on_wait: Callable[[], None]) -> None:
        """Waits for room, and keeps it until the current task ends. In both transports that task sends the answer."""
        # However large, one answer must fit, and leave room for others.
        answer = _Answer((caller, lane_of(size)), min(size + _CALL_BYTES, self._room // 4), ends)
        if not self._fits(answer):
            on_wait()
            while not self._fits(answer):
                self._end_stalled()
                await asyncio.sleep(_TICK_SECONDS)
        self._sent_at[answer] = time.monotonic()
        self._held[answer.group] += answer.size
        self._free -= answer.size
        if task := asyncio.current_task():
            task.add_done_callback(lambda _: self._release(answer))

    def _fits(self, answer: _Answer) -> bool:
        """No group may hold more than it leaves free, so slow readers keep out no other caller and no smaller call."""
        return self._held[answer.group] + answer.size <= self._free - answer.size

    def _release(self, answer: _Answer) -> None:
        del self._sent_at[answer]
        self._free += answer.size
        self._held[answer.group] -= answer.size
        if not self._held[answer.group]:
            del self._held[answer.group]

    def _end_stalled(self) -> None:
        if (now := time.monotonic()) < self._next_sweep:
            return
        self._next_sweep = now + _SWEEP_SECONDS
        overdue = {answer.ends() for answer, sent_at in self._sent_at.items() if now - sent_at > _STALLED_SECONDS}
        if overdue and (closed := close_stalled(overdue, _STALLED_SECONDS)):
            log.warning("answers_unread", connections=closed)
