"""Which calls may take memory and a place in the queue, and which give way when there is no room."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from trusted_context_server.core.errors import Refusal
from trusted_context_server.service.compute import Sender, lane_of

_SLOW_UPLOAD = 5.0
"""Seconds after which an upload gives way to any call."""
_UNRESERVED_BYTES = 64 * 1024
"""A connection's buffers hold as much anyway."""


class Overloaded(Refusal):
    reason = "OVERLOADED"

    def __init__(self) -> None:
        super().__init__("The server's queue is full (max_pending_calls, max_pending_bytes). Try again.")


class Draining(Refusal):
    reason = "DRAINING"


@dataclass(eq=False, slots=True)
class Place:
    sender: Sender
    stage: Literal["upload", "queue", "stream"]
    size: int = 0
    give_way: Callable[[], None] | None = None
    """Ends the call with Overloaded. None once it has given way, and for a stream."""
    working: bool = False
    """While it is, it does not give way."""
    since: float = field(default_factory=time.monotonic)

    def keep(self) -> None:
        self.working = True


@asynccontextmanager
async def interruptible() -> AsyncIterator[Callable[[], None]]:
    """Gives a function with which another task ends the block with Overloaded. Call it at most once."""
    scope = asyncio.timeout(None)
    try:
        async with scope:
            yield partial(scope.reschedule, 0)
    except TimeoutError:
        if not scope.expired():
            raise
        raise Overloaded from None


class Admission:
    """A lone caller may fill the queue, but cannot keep it: its newest calls give way to those who hold less."""

    def __init__(self, max_calls: int, max_bytes: int) -> None:
        self._max_calls, self._max_bytes = max_calls, max_bytes
        self._places: dict[Place, None] = {}
        """In order of arrival."""
        self._calls = self._bytes = 0
        self._draining = False

    def refuse_if_full(self, sender: Sender, *, begun: bool = False) -> None:
        """Raises if not even the smallest call would be admitted. What was `begun` earlier goes on while draining."""
        self._refuse_if_draining(begun)
        self._displaced_by(Place(sender, "queue"), 0)

    @asynccontextmanager
    async def place(self, sender: Sender) -> AsyncIterator[Place]:
        """For one call, from its upload to its answer. Raises Overloaded if the call has to give way."""
        async with interruptible() as give_way:
            place = Place(sender, "upload", give_way=give_way)
            try:
                yield place
            finally:
                self._release(place)

    def reserve(self, place: Place, size: int) -> None:
        """Makes room for an upload to reach `size` bytes, or raises Overloaded."""
        if size > max(place.size, _UNRESERVED_BYTES):
            self._resize(place, size)

    def enqueue(self, place: Place, size: int, *, begun: bool = False) -> None:
        """Makes room for a call that has arrived whole, or raises."""
        self._refuse_if_draining(begun)
        self._release(place)
        place.stage = "queue"
        self._resize(place, size)

    def requeue(self, place: Place, size: int) -> None:
        """For a call whose answer of `size` bytes must wait to be sent. It can be displaced again.

        It keeps its weight, so that the queue takes less new work while answers cannot leave.
        """
        place.working = False
        self._resize(place, max(place.size, size))

    @contextmanager
    def holding(self, sender: Sender) -> Iterator[Callable[[int], None]]:
        """For a stream that keeps bytes between its calls. Draining waits for it.

        Gives a function that sets how many it keeps, and raises Overloaded if they do not fit beside those of others.
        """
        place = Place(sender, "stream")
        self._take(place, 0)
        try:
            yield partial(self._resize, place)
        finally:
            self._release(place)

    async def drain(self, timeout: float) -> None:
        """Refuses new calls, and waits for those that were admitted."""
        self._draining = True
        deadline = time.monotonic() + timeout
        while any(place.stage != "upload" for place in self._places) and time.monotonic() < deadline:
            await asyncio.sleep(0.01)

    def _refuse_if_draining(self, begun: bool) -> None:
        if self._draining and not begun:
            raise Draining("The server is shutting down. Try another.")

    def _resize(self, place: Place, size: int) -> None:
        if place.stage != "stream" and not place.give_way:  # It has given way, and has yet to be told.
            raise Overloaded
        if place not in self._places or size > place.size:
            for other in self._displaced_by(place, size):
                self._release(other)
                if give_way := other.give_way:
                    other.give_way = None
                    give_way()
        self._release(place)
        self._take(place, size)

    def _take(self, place: Place, size: int) -> None:
        self._places[place], place.size = None, size
        self._calls += place.stage == "queue"
        self._bytes += size

    def _release(self, place: Place) -> None:
        if place in self._places:
            del self._places[place]
            self._calls -= place.stage == "queue"
            self._bytes -= place.size

    def _displaced_by(self, place: Place, size: int) -> list[Place]:
        """Those that must give way for `place` to have `size` bytes. Raises Overloaded if too few would."""
        no_call_left = place.stage == "queue" and self._calls >= self._max_calls
        excess = self._bytes - (place.size if place in self._places else 0) + size - self._max_bytes if size else 0
        if excess <= 0 and not no_call_left:
            return []
        wanted, displaced = replace(place, size=size), []
        others = [other for other in self._places if other is not place]
        while no_call_left or (excess > 0 and _has_rival(place, others)):
            rivals = [other for other in others if other.stage == "queue"] if no_call_left else others
            if not (loser := _slow_upload(rivals) or self._over_its_share(rivals, wanted)):
                raise Overloaded
            others.remove(loser)
            displaced.append(loser)
            no_call_left, excess = False, excess - loser.size
        return displaced

    def _over_its_share(self, places: list[Place], wanted: Place) -> Place | None:
        """The newest of the caller that holds most; within one caller, of the lane, and then of the connection."""
        for key in _SHARES:
            groups: defaultdict[object, list[Place]] = defaultdict(list)
            for place in places:
                groups[key(place)].append(place)
            places = groups.pop(key(wanted), [])
            own = self._weight([*places, wanted])
            for group in sorted(groups.values(), key=self._weight, reverse=True):
                loser = next((place for place in reversed(group) if place.give_way and not place.working), None)
                # Single calls of about one size would otherwise push each other out in turn.
                unequal = len(group) > 1 or lane_of(group[0].size) > lane_of(wanted.size)
                if loser and unequal and self._weight(group) > own:
                    return loser
        return None

    def _weight(self, places: list[Place]) -> float:
        """The part of the bytes that they take, plus the part of the calls."""
        return sum(place.size for place in places) / self._max_bytes + len(places) / self._max_calls


_SHARES: tuple[Callable[[Place], object], ...] = (
    lambda place: place.sender.caller,
    lambda place: lane_of(place.size),
    lambda place: place.sender.connection,
)


def _has_rival(place: Place, others: list[Place]) -> bool:
    """Without one, it may pass the limit. Streams are no rivals to a call, since they wait for calls of their own."""
    return any(place.stage == "stream" or other.stage != "stream" for other in others)


def _slow_upload(places: list[Place]) -> Place | None:
    begun_by = time.monotonic() - _SLOW_UPLOAD
    return next((place for place in places if place.stage == "upload" and place.since < begun_by), None)
