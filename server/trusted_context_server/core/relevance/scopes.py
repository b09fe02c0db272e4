"""Finds the parts of a text that have a head: sections, definitions, code fences, tables, commits and hunks."""

import re
from array import array
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

from trusted_context_server.core.model import Check, Span, paced
from trusted_context_server.core.relevance.delimited import header_of
from trusted_context_server.core.relevance.kinds import COMMIT, Kind
from trusted_context_server.core.relevance.query import Query, spaced

# Each pattern begins with a line feed, which is far quicker to search for than ^. The text is given one in front.
_FENCE = re.compile(rb"\n[ \t>]{0,12}+(`{3,}|~{3,})([^\n]*)")
_HEADING = re.compile(
    rb"\n(?:(#{1,6})[ \t]+([^\n]{1,200})|\r?\n([^\s|][^\n]{0,200}+)\n(={3,}|-{3,}|~{3,})[ \t\r]*(?![^\n]))"
)
_BLANK_LINES = re.compile(rb"(?:\n[ \t\r]*+(?=\n))*+")
_TABLE = re.compile(rb"\n[ \t]*+\|?[ \t]*+:?-++:?[ \t]*+\|[-:| \t\r]*+(?![^\n])(?:\n[^\n|]*+\|[^\n]*)*+")
_ANY_COMMIT = rb"(?:%s|([0-9a-f]{7,64}) )" % COMMIT  # Or as `--oneline` has it. No line of a hunk begins so.
_DIFF_HEAD = re.compile(
    rb"\n(?:%s[^\n]*|(@@) [^\n]*|--- [^\n]*\n\+\+\+ [^\n]*|diff [^\n]*(?:\n(?!diff |@@ |%s)[^\r\n][^\n]*){0,6})"
    % (_ANY_COMMIT, _ANY_COMMIT)
)
_SHORT_HASH = 7
_DEFINITION = re.compile(
    rb"""\n([ \t]{0,16}+)(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|static|async"""
    rb"""|final|abstract|unsafe) )*+"""
    rb"""(?:(?:def|class|function\*?|func|fn|interface|struct|enum|trait|impl|type|sub|module) +"""
    rb"""(?:\([^)\n]{0,80}\) )?(\w+)"""
    rb"""|(?:const|let|var) (\w+)(?:: [^=\n]{1,80})? = (?:async )?(?:\(|function\b|\w+ =>)"""
    rb"""|(?!(?:if|else|for|while|switch|catch|return|with|do)\b)(?:[\w<>\[\],.:]++[ *&]++(?!\()){0,5}+"""
    rb"""(?:\w++::)?(\w++) ?\([^;\n]{0,200}+(?:(?<=\{)|(?<=\{\r)|(?=\n[ \t]*+(?:\{|throws ))"""
    rb"""|(?<=[,(])(?=[^;{}]{0,300}+(?<=[\w)>\]]\s)\{)))"""
)
_PREAMBLE = (b"@", b"//", b"/*", b"*", b"#[", b"# ")
_DELIBERATE = re.compile(rb".*(?:_|\d|[a-z][A-Z])|[A-Z]")
_Head = tuple[int, Span, float]
"""Its level, where it stands, and how surely the query names it."""


class Scope(NamedTuple):
    start: int
    end: int
    head: Span
    """What is kept with any part of it."""
    foot: int = -1
    """Where its last line starts, if that is kept with any part too."""
    named: float = 0.0
    """How surely the query names it."""
    by_lines: bool = False
    """In prose, it is divided into lines and not into sentences."""
    is_table: bool = False


def scopes_of(data: bytes, kind: Kind, query: Query, most: int, check: Check) -> list[Scope]:
    """Outer ones come before those inside them. Each makes pieces, so past `most` only those that are named count."""
    text = b"\n" + data  # A match then starts at the offset that its line has in `data`.
    found, fenced = list[Scope](), array("q")
    if kind is Kind.PROSE:
        for fence in _fences(text, check):
            fenced.extend((fence.start, fence.end))
            found += [fence] * (len(found) < most)
        found += _nested(_sections(text, fenced, query, check), len(text), most)
    elif kind is Kind.CODE:
        for scope in _definitions(text, query, check):
            found += [scope] * _has_room(len(found), scope.named, most)
    elif kind is Kind.DIFF:
        found += _nested(_changes(text, query, check), len(text), most)
    elif kind is Kind.TABLE and (header := header_of(data)):
        found += _delimited(data, header)
    if kind not in (Kind.DIFF, Kind.TABLE) and b"|" in data:
        found += islice(_tables(text, fenced, check), most)
    found = [scope._replace(end=len(data)) if scope.end > len(data) else scope for scope in paced(found, check)]
    found.sort(key=lambda scope: (scope.start, -scope.end))
    return found[:most] + [scope for scope in found[most:] if scope.named]


def _has_room(count: int, named: float, most: int) -> bool:
    return count < (2 * most if named else most)


def open_fence(data: bytes, check: Check) -> bytes:
    """The marks that would close the text's last code fence, if it is still open."""
    last = deque(_fences(b"\n" + data, check) if b"```" in data or b"~~~" in data else (), 1)
    return _FENCE.match(b"\n" + data[slice(*last[0].head)])[1] if last and last[0].foot < 0 else b""  # type: ignore[index]


def _fences(text: bytes, check: Check) -> Iterator[Scope]:
    opening = None
    for match in _FENCE.finditer(text):
        check()
        if opening is None:
            is_underline = (
                match[1][0] == ord("~") and len(match[1]) > 3 and text[match.start() - 1 : match.start()].strip()
            )
            opening = None if b"`" in match[2] or is_underline else match
        elif match[1].startswith(opening[1]) and not match[2].strip():
            yield Scope(opening.start(), match.end(), opening.span(), match.start(), by_lines=True)
            opening = None
    if opening:
        yield Scope(opening.start(), len(text), opening.span(), by_lines=True)


def _outside(matches: Iterator[re.Match[bytes]], fenced: Sequence[int], check: Check) -> Iterator[re.Match[bytes]]:
    """`fenced` has the start and the end of each fence in turn."""
    for match in matches:
        check()
        passed = bisect_right(fenced, match.end() - 1)
        if not passed or (passed % 2 == 0 and fenced[passed - 1] <= match.start()):
            yield match


def _nested(heads: Iterator[_Head], size: int, most: int) -> Iterator[Scope]:
    """A head's scope ends at the next head of its level or above."""
    unended, count = list[_Head](), 0
    for level, span, named in chain(heads, [(0, (size, size), 0.0)]):
        while unended and unended[-1][0] >= level:
            _, head, how_surely = unended.pop()
            yield Scope(head[0], span[0], head, named=how_surely)
        if _has_room(count, named, most):
            unended.append((level, span, named))
            count += 1


def _sections(text: bytes, fenced: Sequence[int], query: Query, check: Check) -> Iterator[_Head]:
    for match in _outside(_HEADING.finditer(text), fenced, check):
        title = spaced(match[2] or match[3])
        named = min(2.0, len(title) / 16) if len(title) > 4 and title in query.words else 0.0
        level = len(match[1]) if match[1] else 1 + b"=-~".index(match[4][0])
        blank = _BLANK_LINES.match(text, match.end()) or match
        yield level, (match.start() if match[1] else match.start(3) - 1, blank.end()), named


def _tables(text: bytes, fenced: Sequence[int], check: Check) -> Iterator[Scope]:
    for match in _outside(_TABLE.finditer(text), fenced, check):
        start, rows = max(0, text.rfind(b"\n", 0, match.start())), text.find(b"\n", match.start() + 1)
        yield Scope(start, match.end(), (start, match.end() if rows < 0 else rows), by_lines=True, is_table=True)


def _changes(text: bytes, query: Query, check: Check) -> Iterator[_Head]:
    """Commits, the files in them, and the hunks in those."""
    hashes = {word[:_SHORT_HASH] for word in query.identifiers}
    for match in _DIFF_HEAD.finditer(text):
        check()
        if commit := match[1] or match[2]:
            yield 1, match.span(), float(commit[:_SHORT_HASH] in hashes)
        elif match[3]:
            yield 3, match.span(), 0.0
        else:
            name = match[0].rpartition(b"+++ ")[2].split(b"\t")[0].rpartition(b"/")[2].strip()
            yield 2, match.span(), float(b"." in name and name in query.text)


def _delimited(data: bytes, header: Span) -> list[Scope]:
    """The line above the header goes with it: that may name the delimiter, or the columns."""
    start = data.rfind(b"\n", 0, max(0, header[0] - 1)) + 1
    preamble = [Scope(0, header[0], (0, 0), by_lines=True)] if header[0] else []
    return [*preamble, Scope(start, len(data), (start, header[1]), is_table=True)]


def _definitions(text: bytes, query: Query, check: Check) -> Iterator[Scope]:
    for match in _DEFINITION.finditer(text):
        check()
        name, start = match[2] or match[3] or match[4], match.start()
        head_end = text.find(b"\n", start + 1) % (len(text) + 1)
        following = _next_outdent(len(match[1])).search(text, head_end)
        for _ in range(32):  # Its comments and decorators.
            above = text.rfind(b"\n", 0, start)
            if above < 0 or not text[above:start].lstrip().startswith(_PREAMBLE):
                break
            start = above
        named = _how_surely_named(name, query) if name in query.identifiers else 0.0
        end, head = following.start() if following else len(text), (match.start(), head_end)
        yield Scope(start, end, head, named=named)
        if named and start < match.start():  # Its body goes first, where its comments leave no room for both.
            yield Scope(match.start(), end, head, named=named)


def _how_surely_named(name: bytes, query: Query) -> float:
    """A plain word, such as "read", may be in the query by chance."""
    is_marked = any(form % name in query.text for form in (b"`%s", b"%s`", b"%s(", b".%s", b"'%s'"))
    return (2.0 if is_marked or _DELIBERATE.match(name) else 0.5) + min(len(name), 40) / 100


@cache
def _next_outdent(indent: int) -> re.Pattern[bytes]:
    """A line that is indented no further, and does not belong to the definition before it."""
    return re.compile(rb"\n[ \t]{0,%d}+(?![\s)\]{}]|end\b|#[ \t]*(?:if|el|endif)|\w+:\r?\n|where\b)" % indent)
