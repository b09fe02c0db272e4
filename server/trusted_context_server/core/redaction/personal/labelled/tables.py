"""Names, addresses and birth dates in the columns of tables."""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import Candidate, Detector
from trusted_context_server.core.redaction.personal.labelled.fields import Field
from trusted_context_server.core.redaction.personal.labelled.keys import Keys
from trusted_context_server.core.redaction.personal.labelled.records import Record
from trusted_context_server.core.redaction.personal.labelled.values import RULE, Value, last_cell, trimmed
from trusted_context_server.core.scanning.scanner import WINDOW

_LONGEST_ROW = 2048
_CELLS = {
    mark: re.compile(rb'(?:^|(?<=%s))(?: *"[^"]*"|[^%s])*' % (re.escape(mark), re.escape(mark)))
    for mark in (b",", b"\t", b";", b"|")
}
_HEADING = re.compile(rb"[\w .#/()\x80-\xff-]{0,40}")
_STRING_OPENING = re.compile(rb'.*": ?"')


def _cells(line: bytes, mark: bytes) -> list[Span]:
    return [trimmed(line, *cell.span(), b' "\r*}]') for cell in _CELLS[mark].finditer(line)]


def _line_at(data: bytes, start: int) -> bytes:
    return data[start : start + _LONGEST_ROW].partition(b"\n")[0]


class _Table:
    """The columns of a CSV, TSV, Markdown or boxed table that hold some fields."""

    def __init__(self, heading: bytes, fields: tuple[Field, ...]) -> None:
        if opening := _STRING_OPENING.match(heading):  # The table stands in a JSON string.
            heading = heading[opening.end() :]
        self._mark = max(_CELLS, key=heading.count)
        cells = [heading[start:end] for start, end in _cells(heading, self._mark)]
        self._width = len(cells)
        is_heading = len(cells) > 1 and all(map(_HEADING.fullmatch, cells))
        record = Record(heading, is_heading=True)
        numbered = enumerate(cells if is_heading else ())
        self.columns = [(number, field) for number, cell in numbered for field in fields if field.heads(cell, record)]

    def values(self, data: bytes, start: int) -> list[Span] | None:
        """Those of the row that starts here. None if the line is no row of this table."""
        cells = _cells(_line_at(data, start), self._mark)
        if len(cells) != self._width:
            return None
        places = ((field, start + cells[number][0], start + cells[number][1]) for number, field in self.columns)
        return [span for field, first, last in places for span in field.spans(data, Value(first, last))]


def table_detectors(name: str, type_: str, fields: tuple[Field, ...], example: str) -> tuple[Detector, Detector]:
    """Findings must come nearly in order, so only a table that opens its text is followed further than a window."""
    keys = Keys("|".join(field.keys.words for field in fields)).pattern
    any_key = re.compile(keys.encode())

    def in_row(row: Candidate) -> list[Span]:
        heading = _line_at(row.data, 0)
        table = _Table(heading, fields) if any_key.search(heading) else None
        return (table and table.columns and table.values(row.data, row.start + 1)) or []

    def under_heading(key: Candidate) -> Iterator[Span]:
        data = key.data
        start = data.rfind(b"\n", max(0, key.start - _LONGEST_ROW), key.start) + 1
        if not start or last_cell(data, key.start + len(key.text.partition(b"|")[0])):
            return
        table = _Table(_line_at(data, start), fields)
        rules = 0
        while table.columns and rules < 2 and (start := data.find(b"\n", start, key.start + WINDOW) + 1):
            if rules := (rules + 1 if RULE.fullmatch(_line_at(data, start)) else 0):
                continue  # Two in a row are the end of one box and the start of another.
            if (values := table.values(data, start)) is None or (not values and any_key.search(_line_at(data, start))):
                return  # The table has ended, or another heading takes over.
            yield from values

    return (
        Detector(
            f"{name}-table",
            type_,
            r"\n[^\n]",
            in_row,
            finds=(example,),
            only_if=lambda data: bool(any_key.search(_line_at(data, 0))),
        ),
        Detector(
            f"{name}-inner-table",
            type_,
            rf'{keys}[ "*]*[,;|\t\r\n][^\n]*',
            under_heading,
            finds=(f"The export:\n\n{example}\n\nThat is all.",),
        ),
    )
