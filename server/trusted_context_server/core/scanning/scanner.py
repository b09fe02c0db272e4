"""Matches many RE2 patterns in time linear in the text.

One pass of a `re2.Set` over each window says which patterns can match there, and only those run. No search reads
past its window, which lets a deadline stop a scan. After a hit it reads only a stride, which keeps a pattern such as
`key=\\S+;|key` linear.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any

import re2

from trusted_context_server.core.errors import DetectorFailed
from trusted_context_server.core.model import Check

WINDOW = 1 << 16
_STRIDE = 1 << 13
OVERLAP = 1 << 12
"""A pattern that needs to see more bytes than this before it matches at all may be missed."""
_REACH = 1 << 15
"""The longest match. A longer one is cut short."""
DISORDER = WINDOW + _STRIDE + _REACH
NEAR = 128
_MOST_EXCERPTS = 4
_MARGIN = 256
_SET_MEMORY = 64 << 20
_ONE_AUTOMATON = 16


Hit = tuple[int, int, int, bool]
"""A pattern's index, the span of its group named `value` or else of its match, and whether that is cut short."""
Tests = Mapping[int, Callable[[bytes], object]]
"""By a pattern's index, a last word on whether it is to run in a window."""
_NO_TESTS: Tests = {}


def _options(max_mem: int = 8 << 20) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.max_mem = max_mem
    return options


def compile_pattern(pattern: str) -> Any:
    """Raises ValueError with RE2's own explanation."""
    try:
        return re2.compile(pattern.encode(), _options())
    except re2.error as error:
        cause = error.args[0]
        raise ValueError(cause.decode(errors="replace") if isinstance(cause, bytes) else cause) from None


def first_line(data: bytes) -> bytes:
    return data[:512].partition(b"\n")[0]


def batches(texts: Iterable[bytes], check: Check) -> Iterator[list[bytes]]:
    """The texts in order, a few milliseconds of work at a time."""
    batch: list[bytes] = []
    size = 0
    for text in texts:
        batch.append(text)
        size += len(text) + _MARGIN
        if size >= 2 * WINDOW:
            check()
            yield batch
            batch, size = [], 0
    if batch:
        check()
        yield batch


class PatternSet:
    """Says in a pass or two which of its patterns match."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.numbers = {pattern: number for number, pattern in enumerate(dict.fromkeys(patterns))}
        # An automaton has a state for each combination of partial matches, and builds each when a text first needs it.
        # Two need far fewer than one that holds all, so they are divided by case, or else by script.
        kinds: defaultdict[bool, list[str]] = defaultdict(list)
        mixes_cases = any("(?i" in pattern for pattern in self.numbers)
        for pattern in self.numbers:
            kinds[
                len(self.numbers) > _ONE_AUTOMATON and ("(?i" in pattern if mixes_cases else pattern.isascii())
            ].append(pattern)
        self._sets = [(_compiled_set(own), [self.numbers[pattern] for pattern in own]) for own in kinds.values()]

    def matching(self, data: bytes) -> list[int]:
        matches = []
        for automaton, numbers in self._sets:
            found: list[int] | None = automaton.Match(data)
            if not found or len(numbers) not in found:
                raise DetectorFailed
            if len(found) > 1:
                matches += [numbers[index] for index in found if index < len(numbers)]
        return matches

    def matching_long(self, data: bytes, check: Check) -> list[int]:
        """For a text of any size, a window at a time."""
        if len(data) <= WINDOW:
            return self.matching(data)
        matches = set()
        for start in range(0, len(data), WINDOW):
            check()
            matches.update(self.matching(data[start : start + WINDOW + OVERLAP]))
        return sorted(matches)

    def matching_each(self, texts: Sequence[bytes]) -> list[list[int]]:
        """Quicker than one by one, since an automaton stays in the processor's cache while it reads them all."""
        matches: list[list[int]] = [[] for _ in texts]
        for automaton, numbers in self._sets:
            last = len(numbers)
            for own, found in zip(matches, list(map(automaton.Match, texts)), strict=True):
                if not found or last not in found:
                    raise DetectorFailed
                if len(found) > 1:
                    own.extend([numbers[index] for index in found if index < last])
        return matches


def _compiled_set(patterns: Sequence[str]) -> Any:
    automaton = re2.Set.SearchSet(_options(_SET_MEMORY))
    # A set that runs out of memory reports no matches, so one more pattern always matches: at the end, and only there.
    for pattern in (*patterns, "$"):
        automaton.Add(pattern.encode())
    try:
        automaton.Compile()
    except re2.error:
        raise ValueError("the patterns are too large to be matched together") from None
    return automaton


class Scanner:
    def __init__(self, patterns: Sequence[str], gates: Sequence[Sequence[str]] = ()) -> None:
        """A pattern's first gate, if it has gates, is looked for in its place. Its other gates must then match within
        `NEAR` bytes of the first, or in the first line of the text, where a table has its headings.

        A set's automaton has a state for each combination of partial matches, and builds each one when text first
        needs it. Counted repeats, optional parts and long word lists multiply them, so they belong behind a gate.
        """
        self._patterns = [compile_pattern(pattern) for pattern in patterns]
        self._groups = [pattern.groupindex.get(b"value", 0) for pattern in self._patterns]
        self._grouped = {index for index, group in enumerate(self._groups) if group}
        ways_in = [own or (pattern,) for pattern, own in zip_longest(patterns, gates)]
        self._outer = PatternSet(first for first, *_ in ways_in)
        self._inner = PatternSet(gate for _, *others in ways_in for gate in others)
        # By first gate: the patterns that need no other, and those that do, each under one of its others.
        self._opens: defaultdict[int, list[int]] = defaultdict(list)
        self._opens_with: defaultdict[tuple[int, int], list[tuple[int, frozenset[int]]]] = defaultdict(list)
        self._anchors = {}
        for index, (first, *others) in enumerate(ways_in):
            gate, needed = self._outer.numbers[first], [self._inner.numbers[other] for other in others]
            if needed:
                self._anchors[gate] = compile_pattern(first)
                self._opens_with[gate, needed[0]].append((index, frozenset(needed)))
            else:
                self._opens[gate].append(index)

    def candidates(self, data: bytes) -> list[int]:
        """The patterns that may match in the first `WINDOW` bytes."""
        window = data[: WINDOW + OVERLAP]
        gates = self._outer.matching(window)
        return gates and self._behind(gates, window, data)

    def candidates_each(self, texts: Sequence[bytes]) -> list[list[int]]:
        """The same for one of `batches`."""
        windows = [text[: WINDOW + OVERLAP] for text in texts]
        opened = zip(self._outer.matching_each(windows), windows, strict=True)
        return [gates and self._behind(gates, window, window) for gates, window in opened]

    def hits(
        self,
        data: bytes,
        check: Check,
        *,
        first_only: bool = False,
        candidates: list[int] | None = None,
        tests: Tests = _NO_TESTS,
    ) -> Iterator[Hit] | None:
        """None is a quick way to say that there are none, which is the answer for most texts.

        The hits of one pattern come in order and do not overlap; with `first_only` there is one for each. No hit
        starts more than `DISORDER` bytes before an earlier one. `candidates` is for a caller that has them already.
        """
        if candidates is None:
            candidates = self.candidates(data)
        if candidates and tests:
            candidates = _passing(candidates, tests, data[: WINDOW + OVERLAP])
        if not candidates and len(data) <= WINDOW:
            return None
        if len(data) <= _STRIDE and not first_only and self._grouped.isdisjoint(candidates):
            return self._hits_in_one_stride(data, candidates, check)
        return self._hits(data, candidates, check, first_only, tests)

    def _hits_in_one_stride(self, data: bytes, candidates: list[int], check: Check) -> Iterator[Hit]:
        for index in candidates:
            for match in self._patterns[index].finditer(data):
                check()
                start, end = match.span()
                if start < end:
                    yield index, start, end, False

    def _hits(self, data: bytes, candidates: list[int], check: Check, first_only: bool, tests: Tests) -> Iterator[Hit]:
        resume: dict[int, int] = {}
        for window in range(0, len(data), WINDOW):
            check()
            if window:
                text = data[window - OVERLAP : window + WINDOW + OVERLAP]
                candidates = self._behind(self._outer.matching(text), text, data)
                if tests:
                    candidates = _passing(candidates, tests, first_line(data) + b"\n" + text)
            for index in candidates:
                position, has_matched = max(window, resume.get(index, 0)), False
                while position < min(window + WINDOW, len(data)):
                    check()
                    stop = position + _STRIDE if has_matched else max(position + _STRIDE, window + WINDOW)
                    hit, position = self._search(index, data, position, stop)
                    has_matched = position < stop
                    if hit:
                        yield hit
                        if first_only:
                            position = len(data)
                resume[index] = position

    def _behind(self, gates: list[int], window: bytes, data: bytes) -> list[int]:
        candidates: list[int] = []
        for gate in gates:
            candidates += self._opens.get(gate, ())
            if gate in self._anchors:
                near = self._matching_near(self._anchors[gate], window, first_line(data))
                for other in near:
                    for index, needed in self._opens_with.get((gate, other), ()):
                        if needed.issubset(near):
                            candidates.append(index)
        return sorted(candidates)

    def _matching_near(self, anchor: Any, window: bytes, head: bytes) -> list[int]:
        excerpts, position = [head], 0
        while len(excerpts) <= _MOST_EXCERPTS and (match := anchor.search(window, position)):
            start = match.start()
            position = start + NEAR
            excerpts.append(window[max(0, start - NEAR) : position + NEAR])
        if len(excerpts) > _MOST_EXCERPTS:
            excerpts[-1] += window[position + NEAR :]
        return self._inner.matching(b"\n".join(excerpts))

    def _search(self, index: int, data: bytes, position: int, stop: int) -> tuple[Hit | None, int]:
        """The first match that starts before `stop`, and where to go on."""
        pattern, limit = self._patterns[index], stop + OVERLAP
        match = pattern.search(data, position, limit)
        if not match:
            return None, limit if limit >= len(data) else stop
        first, last = match.span()
        if limit < len(data) and first >= stop:
            return None, stop
        if (limit < len(data) and last > limit - _MARGIN) or last > first + _REACH:
            limit = first + _REACH
            match = pattern.match(data, first, limit) or match
            last = match.end()
        start, end = match.span(group) if (group := self._groups[index]) else (first, last)
        if start == end:
            return None, max(last, first + 1)
        cut_short = limit < len(data) and last > limit - _MARGIN
        # What follows a value may be the context that the next one needs.
        return (index, start, end, cut_short), end - _MARGIN if cut_short and end - start > 2 * _MARGIN else end


def _passing(candidates: list[int], tests: Tests, text: bytes) -> list[int]:
    return [index for index in candidates if index not in tests or tests[index](text)]


@lru_cache(16)
def shared_scanner(patterns: tuple[str, ...], gates: tuple[tuple[str, ...], ...] = ()) -> Scanner:
    """Profiles with the same patterns share one automaton, and a reloaded policy keeps the states that it has built."""
    return Scanner(patterns, gates)
