"""Narrows a long text to the parts that show some sign, so that a second reading need not go over all of it."""

import re
from itertools import pairwise

from trusted_context_server.core.model import Check
from trusted_context_server.core.scanning.scanner import PatternSet
from trusted_context_server.core.scanning.view import ONE_CHUNK, Parts, View
from trusted_context_server.core.text import CHUNK

_SHORTEST_SECTION = 1024
_EMPTY_LINE = re.compile(rb"\n\r?\n")


def narrowed(view: View, signs: PatternSet, check: Check) -> tuple[list[int], View]:
    """The signs that it shows, and its sections that show any, with their neighbours and the first, for its headings.

    A section ends with an empty line. A listing, a diff or a quote has none, so it is never divided.
    """
    data = view.data
    if len(data) <= ONE_CHUNK:
        return signs.matching(data), view
    edges, shown, wanted = [0], set[int](), {0}
    while (start := edges[-1]) < len(data):
        edges.append(end := _section_end(data, start, check))
        if own := signs.matching_long(data[start:end], check):
            shown.update(own)
            wanted.update(range(len(edges) - 3, len(edges)))
    spans = [span for number, span in enumerate(pairwise(edges)) if number in wanted]
    return sorted(shown), Parts(view, spans) if len(spans) < len(edges) - 1 else view


def _section_end(data: bytes, start: int, check: Check) -> int:
    for position in range(start + _SHORTEST_SECTION, len(data), CHUNK):
        check()
        if line := _EMPTY_LINE.search(data, position, position + CHUNK):
            return line.end()
    return len(data)
