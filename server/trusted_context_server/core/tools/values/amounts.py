"""Reads the numbers in a text as amounts."""

import re
from collections.abc import Iterator
from decimal import Decimal

from trusted_context_server.core.model import Check
from trusted_context_server.core.tools.patterns import Pattern
from trusted_context_server.core.tools.values.matching import is_whole

_PLAIN = re.compile(r"-?\d{1,40}(?:\.\d{1,40})?(?:[eE][+-]?\d{1,3})?", re.ASCII)
_NUMBER = Pattern(
    rb"\d{4}(?: \d{4}\b)++(?: \d{1,3}\b(?![.,]\d))?"  # The groups of an IBAN or a card, which are no amounts.
    rb"|\d++(?:[.,']\d++|(?: |\xc2\xa0|\xe2\x80\xaf)\d{3}(?!\d))*+(?:[eE][+-]?\d++)?"
)
_GROUPED = (
    r"(?P<whole>\d+|[1-9]\d{{0,2}}(?:[{0}'\xa0\u202f]\d{{3}})+|[1-9]\d?(?:{0}\d\d)+{0}\d{{3}})(?:{1}(?P<part>\d+))?"
)
_CONVENTIONS = re.compile(_GROUPED.format(",", r"\."), re.ASCII), re.compile(_GROUPED.format(r"\.", ","), re.ASCII)
_PERCENT = re.compile(rb"(?: |\xc2\xa0|\xe2\x80\xaf)?(?:%|\xef\xbc\x85|percent|per cent)")
_PART = Pattern("[^, ]++")
_LONGEST = 64


def json_amount(spelling: str) -> Decimal | None:
    return Decimal(spelling) if _PLAIN.fullmatch(spelling) else None


def written_amount(spelling: str) -> Decimal | None:
    """None for a spelling that could mean two numbers, such as 1,100."""
    readings = _readings(spelling)
    return readings.pop() if len(readings) == 1 else None


def amounts_in(data: bytes, check: Check) -> Iterator[Decimal]:
    """Those that stand whole, so no part of a date, a time, a version or a percentage."""
    for match in _NUMBER.finditer(data, check):
        amount = written_amount(match[0].decode())
        if amount is not None and is_whole(data, *match.span()) and not _PERCENT.match(data, match.end()):
            yield amount


def possible_amounts_in(data: bytes, check: Check) -> Iterator[Decimal]:
    """Every number that a tool could have read there."""
    for match in _NUMBER.finditer(data, check):
        spelling = match[0].decode()
        yield from _readings(spelling.replace(" ", "'"))
        parts = (part[0] for part in _PART.finditer(spelling, check))
        yield from (amount for amount in map(json_amount, parts) if amount is not None)


def _readings(spelling: str) -> set[Decimal]:
    matches = (convention.fullmatch(spelling) for convention in _CONVENTIONS if len(spelling) <= _LONGEST)
    return {Decimal(re.sub(r"\D", "", match["whole"]) + "." + (match["part"] or "")) for match in matches if match}
