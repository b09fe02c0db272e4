"""Finds all the values in a text, as spans of the original that do not overlap."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from trusted_context_server.core.model import Check
from trusted_context_server.core.policy import RedactionPolicy
from trusted_context_server.core.redaction.detector import Candidate
from trusted_context_server.core.redaction.first import DETECTORS
from trusted_context_server.core.scanning.escapes import unescaped, web_decoded
from trusted_context_server.core.scanning.fold import PLAIN
from trusted_context_server.core.scanning.scanner import Scanner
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

    def find(self, data: bytes, check: Check) -> list[Finding]:
        literal = unescaped(View(data), check)
        decoded = web_decoded(literal, check)
        found = self._find_in(decoded, check)
        if decoded is not literal:
            # In `password=a%26b` the escape is part of the secret; decoded, it would end it.
            found += [finding for finding in self._find_in(literal, check) if finding.type == SECRET]
        return _merged(found, check) if len(found) > 1 else found

    def _find_in(self, view: View, check: Check) -> list[Finding]:
        view = view.through(PLAIN, check)
        found = []
        for start, end, type_ in sorted(self._values(view.data, check)):
            check()
            found.append(Finding(*view.origin(start, end), type_))
        return found

    def _values(self, data: bytes, check: Check) -> Iterator[tuple[int, int, str]]:
        covered = 0
        for hit in self._scanner.hits(data, check):
            detector = self._detectors[hit.pattern]
            for start, end in detector.confirm(Candidate(data, hit.start, hit.end)):
                if hit.cut_short and detector.type == SECRET and end == hit.end:
                    end = covered = _end_of_token(data, max(end, covered), check)
                if not self._allowed or comparable(data[start:end]) not in self._allowed:
                    yield start, end, detector.type


def comparable(value: bytes) -> bytes:
    """One spelling for a value, whatever its case and however its digits are grouped."""
    return value.decode(errors="replace").lower().encode() if b"@" in value else value.lower().translate(None, b" -()")


def _end_of_token(data: bytes, position: int, check: Check) -> int:
    """A secret that outruns the scanner's longest match is taken to the end of its run."""
    while (end := _TOKEN_RUN.match(data, position, position + CHUNK).end()) == position + CHUNK:  # type: ignore[union-attr]
        check()
        position = end
    return end


def _merged(findings: list[Finding], check: Check) -> list[Finding]:
    """Overlapping findings become one. It is a secret if any of them is, or else of the longest one's type."""
    merged: list[Finding] = []
    best = (False, 0)
    for finding in sorted(findings):
        check()
        claim = (finding.type == SECRET, finding.end - finding.start)
        if merged and finding.start < (last := merged[-1]).end:
            merged[-1] = Finding(last.start, max(last.end, finding.end), finding.type if claim > best else last.type)
            best = max(best, claim)
        else:
            merged.append(finding)
            best = claim
    return merged
