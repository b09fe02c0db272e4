"""Finds where a text can end: never inside a grapheme, a placeholder or an escape."""

import re
from itertools import accumulate

import regex

from trusted_context_server.core.model import Check, never_stop
from trusted_context_server.core.scanning.escapes import fully_decoded
from trusted_context_server.core.text import character_start

MARKER = b"[TRUNCATED]"

_LOOK_BACK = 512
_LOOK_AHEAD = 96
_GRAPHEME = regex.compile(r"\X")
_FLAG_HALVES_BEFORE = regex.compile(rb"(?r)(?:\xf0\x9f\x87[\xa6-\xbf])*+")
_BACKSLASHES_BEFORE = regex.compile(rb"(?r)\\*+")
_PLACEHOLDER = re.compile(r"\[[A-Z][A-Za-z0-9_]*\]")
# Each kind of ending, best first, with the most bytes that are given up to reach it.
_ENDINGS = (
    (re.compile(r"\S(?=[ \t\r]*\n[ \t\r]*\n)"), 320),
    (re.compile(r"[.!?…।؟][\"')\]”’»]*(?=\s)|[。！？]+[」』）”]*|\S(?=[ \t\r]*\n)"), 200),
    (re.compile(r"\S(?=\s)|[、，；]"), 64),
)


def clean_end(data: bytes, start: int, limit: int, check: Check) -> int:
    """The best place from `start` to `limit` to end the text that begins at `start`."""
    while limit > start:
        check()
        base = _window_start(data, start, limit)
        end = _best_in_window(data, start, base, limit)
        if end is not None:
            return end
        limit = base if base == start else character_start(data, base + _LOOK_AHEAD)
    return start


def _window_start(data: bytes, start: int, limit: int) -> int:
    """Flags and backslashes come in pairs, counted from the start of their run."""
    base = character_start(data, max(start, limit - _LOOK_BACK))
    for run, size in ((_FLAG_HALVES_BEFORE, 4), (_BACKSLASHES_BEFORE, 1)):
        base -= (base - run.match(data, start, base).start()) % (2 * size)  # type: ignore[union-attr]
    return base


def _best_in_window(data: bytes, start: int, base: int, limit: int) -> int | None:
    view = fully_decoded(data[base : character_start(data, limit + _LOOK_AHEAD)], never_stop)
    text = view.data.decode()

    def in_data(index: int) -> int:
        return base + view.origin(0, len(text[:index].encode()))[1]

    # A window that opens in the middle of something misreads its first few bytes.
    floor = base if base == start else base + _LOOK_AHEAD // 2
    boundaries = _boundaries(text, opens_inside=base > start)
    for ending, reach in _ENDINGS:
        nearest = max(floor, limit - min(reach, max((limit - start) // 8, 24), (limit - start) // 2))
        for match in reversed(list(ending.finditer(text))):
            if (end := in_data(match.end())) < nearest:
                break
            if end <= limit and match.end() in boundaries:
                return end
    ends = map(in_data, sorted(boundaries, reverse=True))
    return next((end for end in ends if floor < end <= limit), None)


def _boundaries(text: str, *, opens_inside: bool) -> set[int]:
    is_plain = text.isascii() and "\r" not in text
    boundaries = set(range(1, len(text) + 1) if is_plain else accumulate(map(len, _GRAPHEME.findall(text))))
    for placeholder in _PLACEHOLDER.finditer(text):
        boundaries.difference_update(range(placeholder.start() + 1, placeholder.end()))
    if opens_inside:
        boundaries.discard(min(boundaries, default=0))
    return boundaries
