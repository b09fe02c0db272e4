"""Finds all the values in a text, as spans of the original that do not overlap."""

import heapq
import re
from collections.abc import Iterator
from typing import NamedTuple

from trusted_context_server.core.model import Check
from trusted_context_server.core.policy import RedactionPolicy
from trusted_context_server.core.redaction.detector import Candidate
from trusted_context_server.core.redaction.first import DETECTORS
from trusted_context_server.core.scanning.escapes import unescaped, web_decoded
from trusted_context_server.core.scanning.fold import PLAIN
from trusted_context_server.core.scanning.scanner import DISORDER, Hit, Scanner
from trusted_context_server.core.scanning.view import View
from trusted_context_server.core.text import CHUNK

SECRET = "SECRET"
_TOKEN_RUN = re.compile(rb"[\w.~+/=\r\n-]*")


class Finding(NamedTuple):
    start: int
    end: int
    type: str


class Redactor:
    def __init__(self, policy: RedactionPolicy) -> None:
        self._detectors = DETECTORS
        self._scanner = Scanner([detector.pattern for detector in self._detectors])
        self._allowed = {comparable(value.encode()) for value in policy.allow}
        self.rule_set = [PLAIN.digest, *((detector.id, detector.type, detector.pattern) for detector in DETECTORS)]

    def find(self, data: bytes, check: Check) -> Iterator[Finding] | None:
        """In order, and lazily, since a large text can hold a million. None is a quick way to say there are none."""
        literal = unescaped(View(data), check)
        decoded = web_decoded(literal, check)
        found = self._find_in(decoded, check)
        # In `password=a%26b` the escape is part of the secret; decoded, it would end it.
        if decoded is not literal and (undecoded := self._find_in(literal, check)):
            found = heapq.merge(found or (), (finding for finding in undecoded if finding.type == SECRET))
        return found and _merged(found)

    def _find_in(self, view: View, check: Check) -> Iterator[Finding] | None:
        view = view.through(PLAIN, check)
        hits = self._scanner.hits(view.data, check)
        if hits is None:
            return None
        values = _in_order(self._values(view.data, hits, check))
        return (Finding(*view.origin(start, end), type_) for start, end, type_ in values)

    def _values(self, data: bytes, hits: Iterator[Hit], check: Check) -> Iterator[tuple[int, int, str]]:
        covered = 0
        for hit in hits:
            detector = self._detectors[hit.pattern]
            for start, end in detector.confirm(Candidate(data, hit.start, hit.end)):
                if hit.cut_short and detector.type == SECRET and end == hit.end:
                    end = covered = _end_of_token(data, max(end, covered), check)
                if not self._allowed or comparable(data[start:end]) not in self._allowed:
                    yield start, end, detector.type


def _in_order(values: Iterator[tuple[int, int, str]]) -> Iterator[tuple[int, int, str]]:
    waiting: list[tuple[int, int, str]] = []
    for value in values:
        heapq.heappush(waiting, value)
        while waiting[0][0] < value[0] - 2 * DISORDER:
            yield heapq.heappop(waiting)
    yield from sorted(waiting)


def comparable(value: bytes) -> bytes:
    """One spelling for a value, whatever its case and however its digits are grouped."""
    return value.decode(errors="replace").lower().encode() if b"@" in value else value.lower().translate(None, b" -()")


def _end_of_token(data: bytes, position: int, check: Check) -> int:
    """A secret that outruns the scanner's longest match is taken to the end of its run."""
    while (end := _TOKEN_RUN.match(data, position, position + CHUNK).end()) == position + CHUNK:  # type: ignore[union-attr]
        check()
        position = end
    return end


def _merged(findings: Iterator[Finding]) -> Iterator[Finding]:
    """Overlapping findings become one. It is a secret if any of them is, or else of the longest one's type."""
    last, best = None, (False, 0)
    for finding in findings:
        claim = (finding.type == SECRET, finding.end - finding.start)
        if last and finding.start < last.end:
            last = Finding(last.start, max(last.end, finding.end), finding.type if claim > best else last.type)
            best = max(best, claim)
        else:
            if last:
                yield last
            last, best = finding, claim
    if last:
        yield last
