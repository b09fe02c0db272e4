"""A rewritten copy of a text that can say where each of its bytes came from.

Detectors read the copy; offsets and edits apply to the original. The way back is worked out only when something is
found, and only for the chunk that holds it.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from trusted_context_server.core.model import Check, Span

Sizes = NDArray[np.intp]
ONE_CHUNK = 1 << 14
"""No transform splits a text of this size."""


class Transform(Protocol):
    def chunk_end(self, data: bytes, start: int) -> int:
        """Where the chunk that begins at `start` can end with no unit split."""

    def apply(self, chunk: bytes) -> bytes: ...

    def stretches(self, chunk: bytes) -> tuple[Sizes, Sizes]:
        """The sizes, before and after `apply`, of what keeps its bytes in place and of a unit that may not, in turns.

        A unit is a character or an escape.
        """


class View:
    """The text itself."""

    __slots__ = ("data",)
    rewritten = False

    def __init__(self, data: bytes) -> None:
        self.data = data

    def through(self, transform: Transform, check: Check) -> "View":
        """This same view if the transform changes nothing."""
        data = self.data
        check()
        if len(data) <= ONE_CHUNK:
            rewritten = transform.apply(data)
            return self if rewritten == data else _Rewritten(rewritten, self, transform, (0, len(data)), (0,))
        starts, offsets, pieces, changed = [0], [0], [], False
        while starts[-1] < len(data):
            check()
            end = transform.chunk_end(data, starts[-1])
            chunk = data[starts[-1] : end]
            pieces.append(transform.apply(chunk))
            changed = changed or pieces[-1] != chunk
            starts.append(end)
            offsets.append(offsets[-1] + len(pieces[-1]))
        return _Rewritten(b"".join(pieces), self, transform, starts, offsets) if changed else self

    def origin(self, start: int, end: int) -> Span:
        """The bytes of the original that a span, not empty, stands for. Ask in ascending order."""
        return start, end


class _Rewritten(View):
    __slots__ = ("_maps", "_offsets", "_parent", "_parent_offsets", "_transform")
    rewritten = True

    def __init__(
        self, data: bytes, parent: View, transform: Transform, parent_offsets: Sequence[int], offsets: Sequence[int]
    ) -> None:
        """The offsets are where each chunk starts, in the parent and here."""
        self.data = data
        self._parent = parent
        self._transform = transform
        self._parent_offsets = parent_offsets
        self._offsets = offsets
        self._maps: dict[int, tuple[memoryview, memoryview]] = {}

    def origin(self, start: int, end: int) -> Span:
        return self._parent.origin(self._unit(start)[0], self._unit(end - 1)[1])

    def _unit(self, offset: int) -> Span:
        chunk = bisect_right(self._offsets, offset) - 1
        if chunk not in self._maps:
            if len(self._maps) > 2:
                del self._maps[next(iter(self._maps))]
            first, last = self._parent_offsets[chunk : chunk + 2]
            before, after = self._transform.stretches(self._parent.data[first:last])
            self._maps[chunk] = (before.cumsum() + first).data, (after.cumsum() + self._offsets[chunk]).data
        ends_before, ends = self._maps[chunk]
        index = bisect_right(ends, offset)
        if index % 2:
            return ends_before[index - 1], ends_before[index]
        start = ends_before[index] - (ends[index] - offset)
        return start, start + 1


class Parts(View):
    """Some spans of another view, joined."""

    __slots__ = ("_offsets", "_parent", "_starts")
    rewritten = True

    def __init__(self, parent: View, spans: Sequence[Span]) -> None:
        self.data = b"".join([parent.data[start:end] for start, end in spans])
        self._parent = parent
        self._starts = [start for start, _ in spans]
        self._offsets = list(accumulate((end - start for start, end in spans), initial=0))

    def origin(self, start: int, end: int) -> Span:
        return self._parent.origin(self._in_parent(start), self._in_parent(end - 1) + 1)

    def _in_parent(self, offset: int) -> int:
        index = bisect_right(self._offsets, offset) - 1
        return self._starts[index] + offset - self._offsets[index]
