"""Reads a table's rows as records. A row is a line, a group in brackets as in SQL and JSON, or a row of HTML."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.personal.labelled.keys import IN_A_HEADING, SILENT, read_key
from trusted_context_server.core.redaction.personal.labelled.records import Entry
from trusted_context_server.core.redaction.personal.labelled.values import Value, trimmed
from trusted_context_server.core.scanning.scanner import WINDOW

_LONGEST_ROW, _LEAD = 2048, 300
_MARKS = (b",", b"\t", b";", b"|", "│".encode(), "┃".encode(), "┆".encode())
_BARS = re.compile("│|┃|┆|\\|".encode())
_CELLS = {mark: re.compile(rb'(?:\A|%s)((?: *+"[^"]*+")*+[^%s]*+)' % (mark, mark)) for mark in _MARKS[:3]}
_BARRED_CELL = re.compile(rb"(?:\A|%s)((?:(?!%s).)*+)" % (_BARS.pattern, _BARS.pattern))
_QUOTED = rb"""(?:"[^"]{0,300}+"|'(?:[^'\\]|\\.|'\w){0,300}+')"""
_CALL = rb"\w\((?:%s|[\w, ])*+\)" % _QUOTED
_GROUPED_CELL = re.compile(rb"[(\[,](?:\s*+(?:N|DATE |u)(?='))?((?:%s|%s|[^,)\]])*+)" % (_QUOTED, _CALL))
_DESCRIBED = re.compile(rb'"(?:column_?)?[Nn]ame": ?("[^"]*+")')
_COPY = re.compile(rb"COPY \S+ (?=\([^()]*\) FROM)")
_HTML_CELL = re.compile(rb"<t[dh]\b[^<>]*+>(?:\s*+<(?!/)[^<>]*+>)*+([^<]*+)")
_HTML_ROW = re.compile(rb"<tr\b(?:[^<]++|<(?!/?tr\b))*+")
_RULE = re.compile(rb"(?:[-+=|: \r]|\xe2[\x94\x95].)++")
_WORDS, _PHRASES = re.compile(rb"(\S++)"), re.compile(rb"(\S++(?: \S++)*+)")
_TITLE = re.compile(
    rb"(?:\(index\)|[A-Za-z_#@\x80-\xff][\w.#/:?\x80-\xff-]{0,48}+(?: [\w#/?\x80-\xff.-]++){0,4}(?: \([^()]*\))?)?"
)
_CUES = (b"name", b"nom", b"addr", b"street", b"dob", b"birth")
"""One of them is in almost any heading that matters."""
_ROW_END = re.compile(rb"[^\n)\]]{0,1000}")
_BEFORE_A_PAIR = re.compile(rb"(?i)(?:RECORD \d+ \][-+]*|\bvalue[^\w\n]*(?:\n[^\w\n]+)?)\n\Z")
_GAP = re.compile(rb"""(?:[\s,\[\]]|["'\w]{1,24}+(?::[ ]?[\d{]*+)?|[{}]){0,200}+|(?:</?\w++>|\s){0,200}+""")

_Split = Callable[[bytes, Span], list[Value]]


class _Layout(NamedTuple):
    heading: re.Pattern[bytes]
    row: re.Pattern[bytes]
    cell: re.Pattern[bytes] | None = None
    """None where the heading shows how its lines are divided."""
    title: re.Pattern[bytes] | None = None
    """For a heading whose cells are not as those of the rows."""


_LINE = re.compile(rb'(?:(?<=[,;\t])"[^"]{0,300}+"(?![^,;\t\r\n])|[^\n,;\t]++|[^\n]){1,400}+')
_GROUP = re.compile(rb"""[(\[](?:%s|%s|[^()\[\]{}"'])*+[)\]]?""" % (_QUOTED, _CALL))
_LAYOUTS = (
    _Layout(re.compile(rb'(?:(?<![^\n])|(?<=": ")|(?<=":"))(?![^\n]{0,60}?":)[^\n={}<\[]{6,2048}+(?![^\n])'), _LINE),
    _Layout(re.compile(rb"""[(\[][\w\s"'`.,/\x80-\xff-]{8,2048}+[)\]]"""), _GROUP, _GROUPED_CELL),
    _Layout(re.compile(rb"\[(?:\s*+\{[^{}\[\]]{8,400}+\},?){2,99}+\s*+\]"), _GROUP, _GROUPED_CELL, _DESCRIBED),
    _Layout(_HTML_ROW, _HTML_ROW, _HTML_CELL),
)


def _cells(cell: re.Pattern[bytes], data: bytes, row: Span) -> list[Value]:
    start, end = row
    spans = (match.span(1) for match in cell.finditer(b" " + data[start:end]))
    return [trimmed(data, max(start, start + first - 1), start + last - 1, b" \t\r\n\"'`*}]") for first, last in spans]


def _aligned(columns: list[int], data: bytes, row: Span) -> list[Value]:
    """Wide gaps part the cells, after any index. Where one is empty or full, they begin below their headings."""
    cells, (start, end) = _cells(_PHRASES, data, row), row
    if len(columns) <= len(cells) <= len(columns) + (columns[0] > 0):
        return cells[-len(columns) :]
    line = data[start:end].decode(errors="surrogateescape")
    if any(line[column - 1 : column].strip() for column in columns[1:]) or len(line) <= columns[1]:
        return []
    cuts = [start + len(line[:column].encode(errors="surrogateescape")) for column in columns]
    return [trimmed(data, first, last, b" \r") for first, last in pairwise([*cuts, end])]


def _division(layout: _Layout, data: bytes, heading: Span) -> tuple[list[Value], _Split]:
    """The cells of a heading, and the way to divide the rows below it."""
    if layout.cell:
        return _cells(layout.title or layout.cell, data, heading), partial(_cells, layout.cell)
    line = data[slice(*heading)]
    if copied := _COPY.match(line):
        return _cells(_GROUPED_CELL, data, (heading[0] + copied.end(), heading[1])), partial(_cells, _CELLS[b"\t"])
    if (mark := max(_MARKS, key=line.count)) in line:
        split = partial(_cells, _CELLS.get(mark, _BARRED_CELL))
        return [] if mark == b"," and line[0] in b" \t" else split(data, heading), split
    has_joints = re.search(rb"[a-z][A-Z]|_", line)
    is_aligned = data.startswith((b"\n--", b"\n=="), heading[1]) or b"  " in line.strip()
    is_aligned = is_aligned or bool(line.startswith(b" ") and re.match(rb"\n\d+  ", data[heading[1] : heading[1] + 9]))
    cells = _cells(_WORDS if has_joints or line.islower() else _PHRASES, data, heading) if is_aligned else []
    return cells, partial(_aligned, [len(data[heading[0] : cell.start].decode(errors="replace")) for cell in cells])


def _rows(layout: _Layout, data: bytes, start: int, end: int) -> Iterator[Span]:
    """Up to a blank line, a second rule, or more than may stand between a heading and its rows."""
    rules = 0
    for row in layout.row.finditer(data, start, end + _LONGEST_ROW):
        is_apart = not _GAP.fullmatch(data, start, row.start()) if layout.cell else row.start() - start > 1
        rules, start = rules + 1 if _RULE.fullmatch(row[0]) else 0, row.end()
        if row.start() >= end or is_apart or rules > 1 or row[0] == b"\r":
            return
        if not rules and row[0].strip() != b"[":
            yield row.span()


def _table(layout: _Layout, data: bytes, heading: Span, start: int, end: int) -> list[Entry]:
    """Its records from `start`, where a row begins, for as long as the rows fit."""
    titles, split = _division(layout, data, heading)
    texts = [data[title.start : title.end] for title in titles]
    filled = [number for number, text in enumerate(texts) if text]
    is_heading = all(map(_TITLE.fullmatch, texts))
    if len(filled) < 2 or not (is_heading or (len(filled) == 2 and _TITLE.fullmatch(texts[filled[0]]))):
        return []
    keys = [read_key(text[:60].partition(b" (")[0]) for text in texts]
    cells = (split(data, row) for row in _rows(layout, data, start, end))
    rows = list(takewhile(lambda row: len(row) == len(keys), cells))
    if len(filled) == 2:  # Its keys may run down its side.
        left, right = filled
        pairs = [Entry(read_key(data[row[left].start : row[left].end][:60]), [row[right]]) for row in [titles, *rows]]
        has_keys = sum(pair.key.kind not in SILENT for pair in pairs[1:]) and keys[right].kind in SILENT
        if has_keys or not is_heading or _BEFORE_A_PAIR.search(data, max(0, heading[0] - 200), heading[0]):
            return [Entry(entries=pairs)]
    told = [(number, key) for number, key in enumerate(keys) if key.kind not in SILENT]
    return [Entry(entries=[Entry(key, [row[number]]) for number, key in told]) for row in rows]


def read_tables(data: bytes, start: int, end: int) -> Iterator[Entry]:
    """The rows that start between these places."""
    cues, has_a_key = _cues_behind(data, start), IN_A_HEADING.search(data, start, end + _LONGEST_ROW)
    for layout in _LAYOUTS:
        records, position = _continued(layout, data, cues, start, end), start
        while True:
            yield from records
            position = max([position, *(entry.values[0].end for row in records[-1:] for entry in row.entries)])
            heading = has_a_key and layout.heading.search(data, position, end + _LONGEST_ROW)
            if not heading or heading.start() >= end:
                break
            position = heading.end()
            records = _table(layout, data, heading.span(), position, end) if IN_A_HEADING.search(heading[0]) else []


def _cues_behind(data: bytes, start: int) -> list[int]:
    """Places in what may be an earlier heading: within a window, or at the start of the text. The nearest is first."""
    blank = data.rfind(b"\n\n", max(0, start - WINDOW), start)
    floor = max(0, start - WINDOW, blank)
    behind = data[floor : _ROW_END.match(data, start).end()].lower() if start else b""  # type: ignore[union-attr]
    places = {floor + place for cue in _CUES if (place := behind.rfind(cue)) >= 0}
    cues = [place for place in places if IN_A_HEADING.search(data, max(0, place - 20), place + 40)]
    return sorted(cues, reverse=True) + ([5] if blank < 0 < start else [])


def _continued(layout: _Layout, data: bytes, cues: list[int], start: int, end: int) -> list[Entry]:
    for cue in cues:
        near = layout.heading.finditer(data, max(0, cue - _LONGEST_ROW // 2), cue + _LONGEST_ROW)
        heading = next((found for found in near if found.end() > cue), None)
        if heading and heading.start() <= cue and IN_A_HEADING.search(heading[0]):
            # Reading starts a little early, since the first match may be the rest of a row.
            for row in islice(layout.row.finditer(data, max(0, start - _LEAD), end), 1, 2):
                if records := _table(layout, data, heading.span(), max(row.start(), heading.end()), end):
                    return records
    return []
