"""Reduces HTML to its visible text, with headings and tables marked as in Markdown.

It follows HTML's rules for tags, quoted attributes, comments and raw text. On real pages, `html.parser` takes over
three times as long. lxml and selectolax are quicker, but give no byte offsets, which the manifest needs.
"""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from trusted_context_server.core.inspection.passage import Edit

_ATTRIBUTES = rb"""(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+(?:>|\Z)"""
_UNSEEN = b"|".join(
    rb"%s(?=[\s/>])%s(?:(?<=/>)|(?:[^<]++|<(?!/%s[\s>]))*+(?:</[^>]*+>?)?)" % (name, _ATTRIBUTES, name)
    for name in (b"script", b"style", b"svg", b"template", b"noscript", b"select")
)
_TAG = rb"<(?:/[a-zA-Z][^>]*+>?|(?=[sStTnN])(?i:%s)|[a-zA-Z]%s|!--(?:[^-]++|-(?!->))*+(?:-->)?|[!?][^>]*+>?)\s*+" % (
    _UNSEEN,
    _ATTRIBUTES,
)
_MARKUP = re.compile(rb"%s(?:%s){0,255}+|&#?\w{1,32};" % (_TAG, _TAG))
_NAME = re.compile(rb"</?(\w++)[\s/>]")
_BLOCKS = frozenset(
    b"h1 h2 h3 h4 h5 h6 p div li ul ol dl dt dd tr table br hr pre title section article main nav aside header footer"
    b" blockquote figure figcaption form button body".split()
)
_CELL = re.compile(rb"(?i)<t[dh][\s>]")
_SPACE = re.compile(rb">\s")
_OPENED_HEADING = re.compile(rb"(?i)<h([1-6])[\s>]")
_ROW_EDGE = re.compile(rb"(?i)<(/?(?:tr|table))[\s>]")
_LAYOUT = re.compile(rb"(?i)<(?:h[1-6]|pre)[\s>]")
_LINE_BREAK = re.compile(rb"[\r\n]\s*+")
_LONGEST_ROW, _LONGEST_ROW_MARKUP = 2000, 1 << 15
"""A longer one lays out a page, and is read as paragraphs."""


class _Row(NamedTuple):
    end: int
    opening: bytes
    closing: bytes


def markup_removals(data: bytes) -> Iterator[Edit]:
    position, stand_in, row = 0, lru_cache(1024)(_stand_in), None
    for match in _MARKUP.finditer(data):
        start, end = match.span()
        text, has_row = stand_in(match[0])
        if row:
            for line_break in _LINE_BREAK.finditer(data, position, start):
                yield Edit(*line_break.span(), b" ")
            if end <= row.end:
                yield Edit(start, position := end, _in_a_row(match[0], text))
                continue
        if text[:2] == b"\n\n" and not row:
            start, text = (position + len(data[position:start].rstrip()), text) if start else (0, text[2:])
        if row or has_row:
            following = _row_from(data, match, row) if has_row else None
            text = (row.closing if row else b"") + (following.opening if following else text)
            row = following
        yield Edit(start, position := end, text)


def _stand_in(markup: bytes) -> tuple[bytes, bool]:
    """And whether a table's row may begin in it."""
    if markup.startswith(b"&"):
        return html.unescape(markup.decode()).encode(), False
    names = _NAME.findall(markup.lower())
    if not _BLOCKS.isdisjoint(names):
        heading = _OPENED_HEADING.search(markup[-400:])
        return b"\n\n" + (b"#" * int(heading[1]) + b" " if heading else b""), b"tr" in names
    return b" | " if _CELL.search(markup) else b" " * bool(_SPACE.search(markup)), False


def _row_from(data: bytes, markup: re.Match[bytes], above: _Row | None) -> _Row | None:
    """The row that this markup leaves open, unless it holds a table or lays out a page."""
    edges = list(_ROW_EDGE.finditer(data, *markup.span()))
    if not edges or edges[-1][1].lower() != b"tr":
        return None
    start, limit = edges[-1].start(), markup.end() + _LONGEST_ROW_MARKUP
    last = _ROW_EDGE.search(data, markup.end(), limit)
    content = data[start : last.start() if last else limit]
    if not last or last[1].lower() == b"table" or _is_long(content):
        return None
    end, opening = start + len(content), b"| " * max(1, len(_CELL.findall(data, start, markup.end())))
    if above and all(edge[1].lower().endswith(b"tr") for edge in edges):
        return _Row(end, b"\n" + opening, b" |")
    if (columns := len(_CELL.findall(content))) < 2 or _LAYOUT.search(content):
        return None
    return _Row(end, b"\n\n" + opening, b" |\n|" + b"---|" * columns)


def _is_long(row: bytes) -> bool:
    return len(row) > _LONGEST_ROW and len(_MARKUP.sub(b"", row)) > _LONGEST_ROW


def _in_a_row(markup: bytes, stand_in: bytes) -> bytes:
    if cells := len(_CELL.findall(markup)):
        return b" " + b"| " * cells
    return b" " if b"\n" in stand_in else stand_in
