"""Reads what a key is given: one value, a list of them, or the lines below it."""

import re
from typing import NamedTuple

_MOST_VALUES = 6
_QUOTED = rb"""(?:"(?P<double>[^"\n]{0,200}+(?:\n[^"\n:]{1,80}+){0,4})"|[ub]?'(?P<single>(?:[^'\n]|'\w){0,200}+)')"""
_VALUE = re.compile(
    rb"""(?x) \s{0,40}+ (?:Some\(|String\(|string\(\d+\)[ ])? (?P<list>\[\s{0,40}+)? %s
    | [ \t]{0,80}+ (?P<bare>(?:[^\s"'|>{\[]|\[(?=\d{4},)|\[(?=\s+\d{4},))[^\n\r"|;&<{}\t]{0,200})"""
    % _QUOTED
)
_NEXT_ITEM = re.compile(rb",\s{0,40}+%s" % _QUOTED)
_NEXT_FIELD = re.compile(
    rb"(?i)(?:,| ) *+(?:(?:date of|first|last|zip|postal|phone|birth) )?[a-z_/?][\w./?-]*+(?: ?=|:)|  | # "
    rb"|\.(?<=\w{4}\.)(?: |$)| \(|[)\]]| \xc2\xb7| \xe2[\x80\x94][\xa2\x82]"
)
_LINE_END = re.compile(rb"(?: [|>]-?)?[ \t]{0,40}+(?=\r?\n)")
_NEXT_LINE = re.compile(
    rb"""[ ,]{0,8}+\r?\n[ \t]{0,40}+(- )?["']?([^\s:="][^\r\n:="]{0,80}+)(?:"|(?![^\r\n]))(?![^\r\n,}])"""
)


class Value(NamedTuple):
    start: int
    end: int
    literal: bool = False
    """It is plainly no variable."""
    follows: bool = False
    """It is a further line, which may have nothing to do with the key."""
    is_below: bool = False

    def text(self, data: bytes) -> str:
        return data[self.start : self.end].decode(errors="replace")


def trimmed(data: bytes, start: int, end: int, edges: bytes, literal: bool = False) -> Value:
    text = data[start:end].lstrip(edges)
    return Value(end - len(text), end - len(text) + len(text.rstrip(edges)), literal)


def values_after(data: bytes, position: int, *, in_a_query: bool) -> list[Value]:
    """`position` is the end of the key's colon or other sign."""
    values: list[Value] = []
    match = _VALUE.match(data, position)
    if match and match.lastgroup != "bare":
        is_list = match["list"]
        while match and len(values) < _MOST_VALUES and not data.startswith(b":", match.end()):
            values.append(trimmed(data, *match.span(str(match.lastgroup)), b" \t\r\n", literal=True))
            match = _NEXT_ITEM.match(data, match.end()) if is_list else None
        return values
    if match:
        start, position = match.span("bare")
        if following := _NEXT_FIELD.search(data, start, position):
            position = following.start()
        values.append(trimmed(data, start, position, b" ,'*`", in_a_query))
    elif end := _LINE_END.match(data, position):
        position = end.end()
    while len(values) < _MOST_VALUES and (line := _NEXT_LINE.match(data, position)):
        is_listed = bool(line[1]) and not match
        values.append(Value(*trimmed(data, *line.span(2), b" ,'")[:3], bool(values) and not is_listed, is_below=True))
        position = line.end()
    return values
