"""Secrets whose name stands apart from them: `define('KEY', …)`, `ENV KEY …`, a name and a value, a list."""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector
from trusted_context_server.core.redaction.secrets.secret_values import (
    CURSOR,
    ENOUGH_TO_JUDGE,
    KEY,
    PASSWORD,
    QUOTED,
    is_real,
    needs_proof,
)

_SECRET_NAME = re.compile(rf"(?i)(?:{PASSWORD}|{KEY})\Z".encode())
_NAME = re.compile(rb"""(?:\(\s*|ENV +|: *)["']?([\w.-]+)""")
_BARE = re.compile(rb"""[^\s"'|>]\S*+""")
_SWITCH = re.compile(rb"(?i)true|false|null|none|yes|no|on|off|[01]|/[a-z_./-]+")


def _declared(declaration: Candidate) -> Iterator[Span]:
    """The candidate runs from before the name up to the value."""
    data, name = declaration.data, _NAME.search(declaration.text)
    if not name or not _SECRET_NAME.search(name[1][-32:]) or CURSOR.search(name[1]):
        return
    value = QUOTED.match(data, declaration.end)
    # In a call or in JSON, what has no quotes is code.
    if not value and b"," not in declaration.text:
        value = _BARE.match(data, declaration.end)
    if value:
        start, end = value.span(value.lastindex or 0)
        if is_real(data[start:end], needs_proof(name[1])) and not _SWITCH.fullmatch(data, start, end):
            yield start, end


_ITEM = re.compile(rb"""(?:\s*+,)?\s*+(?:- ++)?(["']?)([^\s"',\[\]]{8,512}+)\1""")
_NAME_OR_CODE = re.compile(rb"(?i)[a-z]+\d{0,3}(?:[_./:-]+[a-z]*\d{0,4})++")


def _listed(opening: Candidate) -> Iterator[Span]:
    data, position, bracketed = opening.data, opening.end, opening.text.endswith(b"[")
    while (item := _ITEM.match(data, position)) and (item[1] if bracketed else item[0].lstrip().startswith(b"- ")):
        value = item[2][:ENOUGH_TO_JUDGE]
        if not is_real(value, True) or _NAME_OR_CODE.fullmatch(value):
            return
        yield item.span(2)
        position = item.end()


_PLURALS = "(?i:api_keys|apikeys|api-keys|(?:access|secret)_keys|(?:api|access|auth)_tokens|passwords|secrets)"

DETECTORS = (
    Detector(
        "defined",
        SECRET,
        r"""(?:define|[sS]etenv|putenv|setProperty)\(\s*["'][\w.-]+["'], *""",
        _declared,
        gates=(r"(?:define|etenv|putenv|setProperty)\(",),
        finds=("define('DB_PASSWORD', '«{alnum:12}»');", 'os.Setenv("API_KEY", "«{hex:32}»")'),
        spares=("define('DB_NAME', 'shop'); define('DB_PASSWORD', getenv('X')); getenv('DB_PASSWORD', '')",),
    ),
    Detector(
        "dockerfile-env",
        SECRET,
        r"\bENV +\w+ +",
        _declared,
        gates=("ENV ",),
        finds=("ENV API_TOKEN «{hex:32}»\nENV PORT 8080",),
        spares=("ENV API_TOKEN $TOKEN\nENV PASSWORD_FILE /run/secrets/db\nENV USE_SECRET true",),
    ),
    Detector(
        "name-and-value",
        SECRET,
        r"""(?i)(?:name|key)["']?: *["']?[\w.-]+["']?(?:,\s*| *\r?\n\s*)["']?value["']?: *""",
        _declared,
        gates=("(?i)value[\"']?:",),
        finds=(
            "- name: DB_PASSWORD\n  value: «{alnum:12}»\n- name: PORT\n  value: 8080",
            '[{"name": "DB_PASSWORD", "value": "«{alnum:12}»"}, {"name": "USER", "value": "ada"}]',
        ),
        spares=(
            "- name: DB_PASSWORD\n  valueFrom: x\n- name: API_KEY\n  value: $(KEY)\n- name: TOKEN_TTL\n  value: 60",
        ),
    ),
    Detector(
        "secret-list",
        SECRET,
        rf"""{_PLURALS}["']? *(?:[:=] *\[|:\r?\n)""",
        _listed,
        gates=(_PLURALS,),
        finds=('{"api_keys":["«1a{hex:30}»", "«2b{hex:30}»"]}', "api_keys:\n  - «1a{hex:30}»\nport: 1"),
        spares=('secrets: ["db-password-v2"]\napi_keys = [first_key1]\nsecrets:\n  - tls_cert_2024',),
    ),
)
