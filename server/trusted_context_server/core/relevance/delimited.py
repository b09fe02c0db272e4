"""Finds the header and the rows of CSV and TSV."""

import csv
import re
from itertools import islice

from trusted_context_server.core.model import Span

ROW = re.compile(rb'(?:[^"\n]++|(?<![^,;\t\n "])"[^"]{0,65536}+"|")*+(?:\n|\Z)')
"""A quote inside a field, as in 5" disk, opens nothing."""
_PREAMBLE = re.compile(rb'(?:(?:"?(?:#|sep=).*|\r?)\n)*+')
_SAMPLE, _FEWEST_ROWS, _MOST_ROWS = 1 << 14, 3, 18


def header_of(data: bytes) -> Span | None:
    """None unless the text is a table. Comments and Excel's `sep=` line may stand before it."""
    head = data[:_SAMPLE]
    after = _PREAMBLE.match(head).end()  # type: ignore[union-attr]
    # The last comment may be the header itself.
    for start in dict.fromkeys((after, head.rfind(b"\n", 0, max(0, after - 1)) + 1)):
        if _has_even_rows(head[start:].splitlines()[:-1]):
            return ROW.match(head, start).span()  # type: ignore[union-attr]
    return None


def _has_even_rows(lines: list[bytes]) -> bool:
    for delimiter in b",\t;" if len(lines) > _FEWEST_ROWS else b"":
        # A row has more delimiters than the header only between quotes.
        count = lines[0].count(delimiter)
        if not count or (lines[1].count(delimiter) != count and b'"' not in lines[0] + lines[1]):
            continue
        reader = csv.reader((line.decode(errors="ignore") + "\n" for line in lines), delimiter=chr(delimiter))
        try:
            rows = list(islice(reader, _MOST_ROWS + 1))[:-1]
        except csv.Error:
            continue
        if len(rows) >= _FEWEST_ROWS and len(rows[0]) > 1 and all(rows[0][1:]) and len(set(map(len, rows))) == 1:
            return True
    return False
