"""Divides plain text into sentences or lines, each tied to the heads of the scopes that it is in."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain

import regex

from trusted_context_server.core.cutting.points import clean_end
from trusted_context_server.core.model import Check, paced
from trusted_context_server.core.relevance.delimited import ROW
from trusted_context_server.core.relevance.kinds import Kind, kind_of
from trusted_context_server.core.relevance.logs import weigh_log
from trusted_context_server.core.relevance.pieces import NAMED, Pieces
from trusted_context_server.core.relevance.query import Query
from trusted_context_server.core.relevance.scopes import Scope, scopes_of
from trusted_context_server.core.text import character_start

_LINE = re.compile(rb"\n[\r\n]*")
_BLOCK = re.compile(rb"\n(?:[ \t\r]*\n)+")
# After a sentence, or after a line unless the next one goes on with its sentence. Initials end none.
# Each alternative begins with one fixed byte, which lets the search skip all others.
_STOP = rb"""(?<![ .(][A-Za-z].)(?<! [DMS][rt].)["')\]]*+(?:\xe2\x80[\x99\x9d]|\xc2\xbb)?[ \t]++(?![a-z\r\n])"""
_SENTENCE = re.compile(
    rb"\.%s|!%s|\?%s" % (_STOP, _STOP, _STOP)
    + rb"""|\xe3\x80\x82|\xef\xbc[\x81\x9f]|\xe0\xa5\xa4 |\xd8\x9f |\n(?:[ \t\r]*\n)++|\n(?![ \t]*[a-z(])"""
)
_JOINS_A_GRAPHEME = regex.compile(r"[\p{M}\p{Cf}\p{Emoji_Modifier}ำຳﾞﾟ]")
_MOST_HEAD_PIECES = 4
"""In minified code, a definition's first line is the whole text."""
_NEAR_THE_END = 100
_LONGEST = {Kind.PROSE: 900, Kind.CODE: 600, Kind.LOG: 1200, Kind.DIFF: 1200}


def text_pieces(data: bytes, query: Query, room: int, most: int, check: Check) -> Pieces:
    """They cover the text, in about `most` at most. `room` is about how many of its bytes will be kept."""
    kind = kind_of(data, check)
    scopes = scopes_of(data, kind, query, most, check)
    shortest = len(data) // most
    edges = {edge for start, end, head, foot, *_ in scopes for edge in (start, end, *head, max(0, foot))}
    longest = max(shortest, min(room // 2, _LONGEST.get(kind, 0)), 64)
    ends = _divisions(data, kind, [scope for scope in scopes if scope.by_lines], shortest, longest, check)
    bounds = sorted(edges.union(ends, (0, len(data))))
    del bounds[bisect_right(bounds, len(data)) :]
    after_line = -1 if kind in (Kind.CODE, Kind.DIFF) else ord("\n")
    begins_group = [start in edges or data[start - 1] == after_line for start in paced(bounds[:-1], check)]
    pieces = Pieces(bounds, accumulate(map(int, begins_group)))
    pieces.tables = [(scope.start, scope.end) for scope in scopes if scope.is_table]
    _tie(pieces, bounds, scopes, room, check)
    if kind is Kind.LOG:
        weigh_log(data, pieces, room, check)
    return pieces


def _divisions(
    data: bytes, kind: Kind, whole_lines: Sequence[Scope], shortest: int, longest: int, check: Check
) -> list[int]:
    ends: list[int] = []

    def divide(start: int, stop: int, pattern: re.Pattern[bytes], longest: int) -> None:
        for end in chain(map(re.Match.end, pattern.finditer(data, start, stop)), [stop]):
            check()
            if end < stop and (end - start <= shortest or (data[end] > 0x7F and _joins(data, end))):
                continue
            while end - start > longest and (inner := _inner_end(data, start, start + longest, check)) > start:
                ends.append(start := inner)
            ends.append(start := end)

    pattern, position = {Kind.PROSE: _SENTENCE, Kind.CODE: _BLOCK, Kind.TABLE: ROW}.get(kind, _LINE), 0
    for scope in whole_lines:
        if scope.start >= position:
            divide(position, scope.start, pattern, longest)
            divide(scope.head[1], position := scope.end, _LINE, len(data))
    divide(position, len(data), pattern, len(data) if kind is Kind.TABLE else longest)
    return ends


def _inner_end(data: bytes, start: int, limit: int, check: Check) -> int:
    """Where a piece that is too long is divided: at a line's end if it has one."""
    if line_end := data.rfind(b"\n", start, limit) + 1:
        return line_end
    for gap in (b". ", b", ", b" "):
        end = data.rfind(gap, max(start, limit - _NEAR_THE_END), limit) + len(gap)
        if end >= len(gap) and not _joins(data, end):
            return end
    return clean_end(data, start, character_start(data, limit), check)


def _joins(data: bytes, position: int) -> bool:
    following = data[position : position + 4].decode(errors="ignore")
    return data[position - 1] != ord("\n") and bool(_JOINS_A_GRAPHEME.match(following))


def _tie(pieces: Pieces, bounds: list[int], scopes: Sequence[Scope], room: int, check: Check) -> None:
    """Gives each piece the heads of its scopes, and their worth if the query names them."""
    count = len(pieces)
    enclosing: list[tuple[int, tuple[int, ...], float]] = [(count, (), 0.0)]
    done = 0

    def reach(index: int) -> None:
        nonlocal done
        while done < index:
            last, needs, prior = enclosing[-1]
            if (size := min(index, last) - done) > 0:
                pieces.needs[done : done + size], pieces.priors[done : done + size] = [needs] * size, [prior] * size
                done += size
            if last <= done and len(enclosing) > 1:
                enclosing.pop()

    for start, end, (head_start, head_end), foot, named, *_ in paced(scopes, check):
        first, head = bisect_left(bounds, start, 0, count), bisect_left(bounds, head_start, 0, count)
        reach(first)
        while len(enclosing) > 1 and enclosing[-1][0] <= first:
            enclosing.pop()
        _, outer, prior = enclosing[-1]
        if named:
            # What cannot go whole is still a good place to look.
            prior = max(prior, NAMED) + named if end - start <= 1.2 * room else prior + 0.2
        own = range(head, bisect_left(bounds, head_end, head, min(count, head + _MOST_HEAD_PIECES)))
        feet = [bisect_left(bounds, foot)] if foot >= 0 else ()
        enclosing.append((bisect_left(bounds, end, 0, count), (*own, *feet, *outer[:8]), prior))
    reach(count)
