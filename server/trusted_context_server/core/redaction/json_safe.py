"""Confines replacements to the strings and numbers of a JSON text, so that it stays valid."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trusted_context_server.core.json_outline import masked_chunks, may_be_json, outline
from trusted_context_server.core.model import Check
from trusted_context_server.core.redaction.redactor import Finding

_SCALAR = re.compile(rb"[\w.+-]+")


class Replacement(NamedTuple):
    start: int
    end: int
    type: str
    quoted: bool = False
    """It stands for a number, so it needs quotes."""


def confined(data: bytes, findings: Sequence[Finding], max_depth: int, check: Check) -> list[Replacement]:
    """The findings as they are, unless the text is JSON and they would break it."""
    plain = [Replacement(*finding) for finding in findings]
    if not may_be_json(data):
        return plain
    by_token = list(_by_token(b"".join(masked_chunks(data, check)), findings, check))
    return by_token if by_token != plain and outline(data, max_depth, check) else plain


def _by_token(masked: bytes, findings: Sequence[Finding], check: Check) -> Iterator[Replacement]:
    position, in_string = 0, False
    for start, end, type_ in findings:
        floor = position
        if position < start:
            in_string ^= bool(masked.count(b'"', position, start) & 1)
            position = start
        while position < end:
            check()
            quote = masked.find(b'"', position, end)
            stop = end if quote < 0 else quote
            if in_string and position < stop:
                yield Replacement(position, stop, type_)
            elif not in_string:
                for part in _SCALAR.finditer(masked, position, stop):
                    first = part.start()
                    while first > floor and _SCALAR.match(masked, first - 1, first):
                        first -= 1
                    last = _SCALAR.match(masked, first).end()  # type: ignore[union-attr]
                    yield Replacement(first, last, type_, quoted=True)
                    stop = max(stop, last)
            in_string ^= quote >= 0
            position = stop + (quote >= 0)
