"""Remembers what was found in a text, since agents send nearly all of it again on every turn.

It holds offsets, rule ids, type names, counts and keyed digests, under hashes. It holds no text, and never changes a
result.
"""

from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar

from trusted_context_server.core.digests import Hasher
from trusted_context_server.core.model import Check
from trusted_context_server.core.text import CHUNK
from trusted_context_server.core.tokens import Tokenizer

SHORTEST_TEXT = 64
"""A shorter one is read again in about the time that hashing it takes."""
MOST_ITEMS = 64
"""The weight of an ordinary entry."""
_SPANS_AN_ITEM = 16
"""So many packed spans take about the memory of one item."""

Marked = tuple[int, int, str, Any]
"""A span with its type, and a flag or a number."""


class Packed:
    """Many marked spans, in 18 bytes each."""

    __slots__ = ("_ends", "_kinds", "_marks", "_starts", "_types")

    def __init__(self, spans: Iterable[Marked]) -> None:
        self._starts, self._ends, self._kinds, self._marks = array("I"), array("I"), array("H"), array("q")
        kinds: dict[str, int] = {}
        for start, end, type_, mark in spans:
            self._starts.append(start)
            self._ends.append(end)
            self._kinds.append(kinds.setdefault(type_, len(kinds)))
            self._marks.append(mark)
        self._types = list(kinds)

    def __iter__(self) -> Iterator[Marked]:
        return zip(self._starts, self._ends, map(self._types.__getitem__, self._kinds), self._marks, strict=True)

    def __len__(self) -> int:
        return len(self._starts)


Entry = tuple[Any, ...] | Packed
_T = TypeVar("_T", bound=Entry)


def packed(spans: Iterator[Marked]) -> tuple[Marked, ...] | Packed:
    first = tuple(islice(spans, MOST_ITEMS + 1))
    return first if len(first) <= MOST_ITEMS else Packed(chain(first, spans))


class FindingsCache:
    """Two generations: what has not been used while the young one filled is forgotten. Needs no lock."""

    def __init__(self, capacity: int) -> None:
        self._half = capacity // 2
        self._young: dict[Hashable, Entry] = {}
        self._old: dict[Hashable, Entry] = {}
        self._size = 0
        self.largest = min(self._half, max(MOST_ITEMS, self._half // 2))
        """The weight of the largest entry: a quarter of the cache."""

    def __len__(self) -> int:
        return len(self._young) + len(self._old)

    def get(self, key: Hashable) -> Entry | None:
        found = self._young.get(key)
        if found is None and (found := self._old.get(key)) is not None:
            self.put(key, found, large=True)
        return found

    def put(self, key: Hashable, items: Entry, *, large: bool = False) -> None:
        """Packed spans always count as `large`."""
        weight = len(items) or 1
        if isinstance(items, Packed):
            weight, large = weight // _SPANS_AN_ITEM, True
        if weight <= self.largest and (large or weight <= MOST_ITEMS):
            if self._size + weight > self._half:
                self._old, self._young, self._size = self._young, {}, 0
            self._young[key] = items
            self._size += weight


@dataclass(frozen=True, slots=True)
class TenantCache:
    """The part of the cache that belongs to one tenant and profile."""

    cache: FindingsCache | None
    scope: str
    """A digest of the tenant and the policy. Timing cannot then tell one tenant what another has sent."""
    hasher: Hasher

    def key(self, purpose: str, data: bytes) -> str | None:
        return None if self.cache is None or len(data) < SHORTEST_TEXT else self.key_of(purpose, self.hasher(data))

    def key_of(self, purpose: str, digest: str) -> str:
        return f"{self.scope}{purpose}{digest}"

    def each(self, purpose: str, texts: Sequence[bytes], find: Callable[[list[bytes]], Iterable[_T]]) -> list[_T]:
        """What `find` gives for each text. It is given only those that have not been seen, all together."""
        keys = [self.key(purpose, text) for text in texts]
        known: list[Any] = list(map(self.get, keys))
        unseen = [number for number, items in enumerate(known) if items is None]
        for number, items in zip(unseen, find([texts[number] for number in unseen]), strict=True):
            known[number] = items
            self.put(keys[number], items)
        return known

    @property
    def largest(self) -> int:
        """The most items in one entry."""
        return 0 if self.cache is None else self.cache.largest

    def has_room_for(self, spans: int) -> bool:
        return spans // _SPANS_AN_ITEM <= self.largest

    def get(self, key: Hashable) -> Any:
        """What was put there, or None."""
        return self.cache.get(key) if key and self.cache is not None else None

    def put(self, key: Hashable, items: Entry, *, large: bool = False) -> None:
        if key and self.cache is not None:
            self.cache.put(key, items, large=large)


class CachedTokenizer(Tokenizer):
    """Caches a real vocabulary's counts. The other tokenizers count in less time than a look-up takes."""

    def __init__(self, tokenizer: Tokenizer, cache: TenantCache) -> None:
        self._tokenizer, self._cache = tokenizer, cache
        self.scale, self.exact, self.additive = tokenizer.scale, tokenizer.exact, tokenizer.additive

    def costs(self, data: bytes, check: Check) -> Iterator[int]:
        key = self._cache.key("cost", data) if len(data) <= CHUNK else None
        if key is None:
            return self._tokenizer.costs(data, check)
        known: tuple[int, ...] | None = self._cache.get(key)
        if known is None:
            self._cache.put(key, known := tuple(self._tokenizer.costs(data, check)))
        return iter(known)
