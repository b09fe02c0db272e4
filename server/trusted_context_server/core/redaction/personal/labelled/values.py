"""Reads what a key is given: one value, a list of them, or the lines below it."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from trusted_context_server.core.model import Span

AFTER_A_KEY = r"""(?:["'*]*[ \t]*[:=>|]|["']? [\w:]+=)"""
"""RE2. No key has a value without it."""
RULE = re.compile(rb"[ \t]*[-+=|:][-+=|: ]{2,}\r?")
"""A line drawn across a table."""

_MOST_LINES = 6
_SIGN = rb"""(?:["']|\*\*)?[ \t]*(?P<sign>=>|[:=])(?:\*\*)?+[ \t]*"""
_DOUBLE = rb'"(?P<double>[^"\n]{1,200}(?:\n[^"\n:]{1,80}){0,4})"'
_SINGLE = rb"u?'(?P<single>(?:[^'\n]|'\w){1,200})'"
_VALUE = re.compile(
    rb"""(?x)(?: %s | ["']?[ ]value= )
    (?: \s{0,40}(?P<list>\[\s{0,40})?(?:%s|%s) | (?P<bare>[^\s"'|>][^\n\r"|;&<}\t]{0,200}) )
    | (?:[ ][^<>\n]{0,80})?>\s{0,40}(?:<!\[CDATA\[)?(?P<element>[^<>\]]{1,200})(?:\]\]>)?</"""
    % (_SIGN, _DOUBLE, _SINGLE)
)
_NEXT_ITEM = re.compile(rb",\s{0,40}(?:%s|%s)" % (_DOUBLE, _SINGLE))
_NEXT_FIELD = re.compile(
    rb"(?i),? +(?:(?:date of|first|last|zip|postal|phone|birth) )?[\w./?-]+(?:=|: )| #|(?<=\w{3})\.(?: |$)| \(|\)"
)
_LINE_END = re.compile(rb"\*{0,2}[ \t]{0,40}:\*{0,2}(?: [|>]-?)?[ \t]{0,40}(?=\r?\n)")
_NEXT_LINE = re.compile(
    rb"""[ ,]{0,8}\r?\n[ \t]{0,40}(?:- )?["']?([^\s:="][^\r\n:="]{0,80})(?:"|(?![^\r\n]))(?![^\r\n,}])"""
)
_LAST_CELL = re.compile(rb"\*{0,2} {0,80}\| ([^|\r\n]{1,200})\|?(?![^\r\n])")


class Value(NamedTuple):
    start: int
    end: int
    literal: bool = False
    """It is plainly no variable."""

    def text(self, data: bytes) -> str:
        return data[self.start : self.end].decode(errors="replace")


def trimmed(data: bytes, start: int, end: int, edges: bytes) -> Span:
    text = data[start:end].lstrip(edges)
    return end - len(text), end - len(text) + len(text.rstrip(edges))


def values_after(data: bytes, position: int) -> list[Value]:
    """Those that a key which ends here is given in its own line, or in quotes."""
    if cell := last_cell(data, position):
        return [cell]
    if not (match := _VALUE.match(data, position)):
        return []
    if match.lastgroup != "bare":
        return list(islice(_quoted(data, match), _MOST_LINES))
    start, end = match.span("bare")
    if following := _NEXT_FIELD.search(data, start, end):
        end = following.start()
    in_a_query = match["sign"] == b"=" and bool(re.search(rb"[?&][\w.-]+\Z", data[max(0, position - 40) : position]))
    return [Value(*trimmed(data, start, end, b" ,'"), in_a_query)]


def _quoted(data: bytes, match: re.Match[bytes] | None) -> Iterator[Value]:
    is_list = match and match["list"]
    while match and match.lastgroup:
        yield Value(*trimmed(data, *match.span(match.lastgroup), b" \t\r\n"), True)
        match = _NEXT_ITEM.match(data, match.end()) if is_list else None


def last_cell(data: bytes, position: int) -> Value | None:
    """Of a row that holds only a key and its value, as in psql's expanded output. A first row is a heading."""
    if not (cell := _LAST_CELL.match(data, position)):
        return None
    *above, row = data[max(0, position - 600) : position].split(b"\n")
    previous = next((line for line in above[:-3:-1] if not RULE.fullmatch(line)), b"")
    if b"|" in row.lstrip(b"| ") or not (b"|" in previous or b"-[ RECORD " in previous):
        return None
    return Value(*trimmed(data, *cell.span(1), b" "))


def lines_below(data: bytes, position: int) -> list[Value]:
    """Those under a key that ends here, if its colon ends its line."""
    end = _LINE_END.match(data, position)
    return lines_from(data, end.end()) if end else []


def lines_from(data: bytes, position: int) -> list[Value]:
    """Those after a line that ends here, up to a blank one or one with a key of its own."""
    lines: list[Value] = []
    while len(lines) < _MOST_LINES and (line := _NEXT_LINE.match(data, position)):
        lines.append(Value(*trimmed(data, *line.span(1), b" ,'")))
        position = line.end()
    return lines
