"""Secrets assigned to a name that is shorter or longer than the usual ones: `pass: …`, `"SecretString": "…"`."""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector
from trusted_context_server.core.redaction.secrets.names import LONGEST_NAME, holds_a_secret
from trusted_context_server.core.redaction.secrets.secret_values import ENOUGH_TO_JUDGE, QUOTED
from trusted_context_server.core.redaction.secrets.syntax import BARE, is_literal, without_closers

_STEM = r"(?:passw(?:or)?d|passphrase|pwd|secret|token|(?:api|access|private|signing|encryption|master)[_-]?key)"
_NAME = rf"(?i:{_STEM})[A-Z\d_-][\w-]*|(?i:pass|pw|authorization)"
_ASSIGNS = r"""["']? ?(?:=>|[:=]) ?"""
_FALLS_BACK = r"""["')\]]* (?:\|\||\?\?|or) ["']"""
_PLACE = rf"(?:{_NAME}){_ASSIGNS}|(?:{_NAME}|(?i:{_STEM})){_FALLS_BACK}"
_NOT_IN_A_WORD = r"[\dA-Z!@#$%^&*]"
_SEPARATOR = re.compile(rf"(?:{_ASSIGNS}|{_FALLS_BACK})\Z".encode())
_NAME_AT_END = re.compile(rb"(?<![\w-])[\w-]++\Z")
_VERDICT = re.compile(rb"(?:PASS|Pass): ")
"""What a test runner prints before a test's name."""
_IDENTIFIER = re.compile(rb"[$@*]?(?:[A-Za-z][a-z]{2,}+\d{0,3}+[_.]?)++")


def _assigned(place: Candidate) -> Iterator[Span]:
    data, separator = place.data, _SEPARATOR.search(place.text)
    end_of_name = place.start + separator.start()  # type: ignore[union-attr]
    position = place.end - place.text.endswith((b'"', b"'"))
    name = _NAME_AT_END.search(data[max(0, end_of_name - LONGEST_NAME) : end_of_name])
    if not name or _VERDICT.fullmatch(name[0] + data[end_of_name:position]):
        return
    if quoted := QUOTED.match(data, position):
        if holds_a_secret(name[0], quoted[quoted.lastindex or 0]):
            yield quoted.span(quoted.lastindex or 0)
    elif bare := BARE.match(data, position, position + ENOUGH_TO_JUDGE):
        start = bare.start(1)
        value = Candidate(data, start, start + len(without_closers(bare[1])))
        if holds_a_secret(name[0], value.text) and _is_bare_literal(value, name[0], data[end_of_name:position]):
            yield start, start + len(without_closers((BARE.match(data, position) or bare)[1]))


def _is_bare_literal(bare: Candidate, name: bytes, separator: bytes) -> bool:
    in_code = separator.startswith(b" =") or bare.after(1) in (b",", b")", b";")
    if separator == b":" or (in_code and _IDENTIFIER.fullmatch(bare.text)):
        return False
    return is_literal(bare, name, separator)


DETECTORS = (
    Detector(
        "loose-name",
        SECRET,
        rf"(?P<value>{_PLACE})[^\s(]{{0,32}}?{_NOT_IN_A_WORD}",
        _assigned,
        gates=(rf"(?:{_PLACE})[^\s(]*{_NOT_IN_A_WORD}",),
        finds=(
            '{"SecretString": "«1a{alnum:2}B2{alnum:2}c3D»", "secretText": "«{hex:32}»", "password2": "«Winter2031!»"}',
            "API_KEY_BILLING=«{hex:32}»\nDB_PASSWORD_REPLICA=«Winter2031!»\nclient_secret_value: «{hex:32}»",
            "auth: {user: 'ada', pass: '«Winter2031!»'}\ndbPass: «Summer2032&more»\npw=«Autumn2033»",
            "Authorization: «{hex:32}»\nconst key = process.env.API_KEY || '«{hex:32}»';",
        ),
        spares=(
            "PASSWORD_FILE=/run/secrets/db1\nTOKEN_URL=https://example.com/v2\nAPI_KEY_ID={hex:32}\nsecretName: db-1",
            "--- PASS: TestLogin2 (0.01s)\nbypass: Route66a\npass: 12\npassword_changed: 2031-01-02T10:00:00Z",
            '{"token0": "0x{hex:40}", "tokenIn": "{alnum:40}", "next_page_token_v2": "{alnum:40}"}',
            "password1 = password2\npw = getpass2()\nForm(password1=password1)\nAuthorization: required",
        ),
    ),
)
