"""Text on its way into the context, which remembers where its placeholders are."""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from trusted_context_server.core.model import Check

if TYPE_CHECKING:
    from trusted_context_server.core.redaction.spreading import Place

_STEP = 1 << 14


class Placeholder(NamedTuple):
    text: bytes
    type: str
    value: bytes = b""
    """What it stands for, as written, when it is keyed and no secret."""
    disguised: bool = False
    """The value is percent-encoded, or has look-alike or invisible characters."""


class Edit(NamedTuple):
    start: int
    end: int
    text: bytes
    placeholder: Placeholder | None = None
    """Set when the text holds one."""


class Passage(NamedTuple):
    data: bytes
    offsets: Sequence[int] = ()
    """Where each placeholder starts. A text can hold a million, so there is no object for each."""
    placeholders: Sequence[Placeholder] = ()
    trail: "tuple[array[int], ...] | None" = None
    """When it is traced: for each round of edits, where each began and ended, after the round and before it."""
    place: "Place | None" = None
    """Where it stands, which decides the values that spread into it."""

    def origins(self, offsets: list[int]) -> list[int]:
        """Where each offset was in the text that tracing began with."""
        if not self.trail or not offsets:
            return offsets
        places = np.array(offsets, np.int64)
        for round_ in reversed(self.trail):
            after, before = np.frombuffer(round_, np.int64).reshape(-1, 2).T
            index = after.searchsorted(places, "right").clip(1, len(after) - 1)
            places = np.minimum(before[index - 1] + places - after[index - 1], before[index])
        return places.tolist()  # type: ignore[no-any-return]

    def edited(self, edits: Iterable[Edit], check: Check) -> "Passage":
        """The edits are in order, do not overlap and are not empty. A placeholder that one covers is forgotten."""
        output, offsets, placeholders = bytearray(), array("q"), list[Placeholder]()
        original, position, round_ = memoryview(self.data), 0, array("q", (0, 0))
        is_traced, carried = self.trail is not None, 0
        for start, end, text, placeholder in edits:
            check()
            if carried < len(self.offsets) and self.offsets[carried] < start:
                carried = self._carry_over(position, start, len(output) - position, offsets, placeholders, check)
            output += original[position:start]
            if placeholder:
                offsets.append(len(output) + text.index(placeholder.text))
                placeholders.append(placeholder)
            if is_traced:
                round_.extend((len(output), start, len(output) + len(text), end))
            output += text
            position = end
        if not position:
            return self
        if self.offsets:
            self._carry_over(position, len(self.data), len(output) - position, offsets, placeholders, check)
        output += original[position:]
        round_.extend((len(output), len(self.data)))
        return Passage(
            bytes(output), offsets, placeholders, None if self.trail is None else (*self.trail, round_), self.place
        )

    def touches_a_placeholder(self, start: int, end: int) -> bool:
        index = bisect_left(self.offsets, end) - 1
        return index >= 0 and self.offsets[index] + len(self.placeholders[index].text) > start

    def _carry_over(
        self, start: int, end: int, shift: int, offsets: "array[int]", placeholders: list[Placeholder], check: Check
    ) -> int:
        """Gives the number of the first placeholder after these bytes."""
        last = bisect_left(self.offsets, end)
        for first in range(bisect_left(self.offsets, start), last, _STEP):
            check()
            stop = min(first + _STEP, last)
            offsets.extend(offset + shift for offset in self.offsets[first:stop])
            placeholders.extend(self.placeholders[first:stop])
        return last


def redaction_counts(*passages: Passage) -> dict[str, int]:
    counts: dict[str, int] = {}
    for passage in passages:
        if passage.placeholders:
            for placeholder, count in Counter(passage.placeholders).items():
                counts[placeholder.type] = counts.get(placeholder.type, 0) + count
    return counts
