"""Detectors of email addresses, Bearer tokens and payment cards."""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import Candidate, Detector

_ISSUER = re.compile(rb"4\d{12}(?:\d{3}){0,2}|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|(?:6[0245]|35)\d{14,17}")
_CARD = re.compile(rb"(?<![0-9])(?=(\d{13,19}|\d{4}(?:[ -]\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{5})(?![0-9]))")
_DOUBLED = bytes.maketrans(b"0123456789", b"0246813579")


def _cards(candidate: Candidate) -> Iterator[Span]:
    for match in _CARD.finditer(candidate.data, candidate.start, candidate.end):
        digits = match[1].translate(None, b" -")
        luhn = sum(digits[::-2]) + sum(digits[-2::-2].translate(_DOUBLED)) - ord("0") * len(digits)
        if luhn % 10 == 0 and _ISSUER.fullmatch(digits):
            yield match.span(1)


DETECTORS = (
    Detector(
        "email",
        "EMAIL",
        r"[\w.+-]+@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}",
        finds=("Write to «ada.byron+news@mail.example.com».",),
        spares=("npm install left-pad@1.3.0",),
    ),
    Detector(
        "bearer",
        "SECRET",
        r"(?i)\bbearer +(?P<value>[\w.~+/-]{20,}=*)",
        finds=("Authorization: Bearer «{b64url:40}»",),
        spares=("The bearer of this letter is my friend.",),
    ),
    Detector(
        "card",
        "CARD",
        r"\d(?:[ -]?\d){12,}",
        _cards,
        finds=("Paid with «4111 1111 1111 1111» 09/29.",),
        spares=("seen at 1647725122227",),
    ),
)
