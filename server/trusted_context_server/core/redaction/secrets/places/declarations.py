"""Secrets whose name stands apart from them: `define('KEY', …)`, `ENV KEY …`, a name and a value, a list."""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector
from trusted_context_server.core.redaction.secrets.names import holds_a_secret
from trusted_context_server.core.redaction.secrets.references import is_a_reference
from trusted_context_server.core.redaction.secrets.secret_values import (
    CURSOR,
    ENOUGH_TO_JUDGE,
    KEY,
    PASSWORD,
    QUOTED,
    SHORT_PASSWORD,
    SWITCH,
    is_a_label,
    is_real,
    needs_proof,
)

_SECRET_NAME = re.compile(rf"(?i)(?:{PASSWORD}|{SHORT_PASSWORD}|{KEY})\Z".encode())
_MAY_BE_SECRET = re.compile(rf"(?i){PASSWORD}|pass|pw|auth|{KEY}".encode())
_NAME = re.compile(rb"""(?:\A\.(?=\w+\(\Z)|\A"(?=[^"]*": *\{)|\(\s*|ENV +|: *)["']?([\w./-]+)""")
_BARE = re.compile(rb"""[^\s"'|>]\S*+""")
_SETTING = re.compile(rb"(?i)name|key")
"""A name and then a value. A call or a nested object may hold a translation instead."""
_MARKED = re.compile(rb'SecureString|"sensitive": *true')


def _declared(declaration: Candidate) -> Iterator[Span]:
    """The candidate runs from before the name up to the value."""
    data, name = declaration.data, _NAME.search(declaration.text)
    is_marked = _MARKED.search(declaration.text)
    if not name or not (is_marked or _MAY_BE_SECRET.search(name[1])):
        return
    value = QUOTED.match(data, declaration.end)
    # In a call or in JSON, what has no quotes is code.
    if not value and b"," not in declaration.text and not declaration.text.startswith((b".", b'"')):
        value = _BARE.match(data, declaration.end)
    if value:
        start, end = value.span(value.lastindex or 0)
        text, is_a_setting = data[start:end], bool(_SETTING.match(declaration.text))
        if is_real(text, False) if is_marked else _is_secret(name[1][-64:], text, is_a_setting):
            yield start, end


def _is_secret(name: bytes, value: bytes, is_a_setting: bool) -> bool:
    if not _SECRET_NAME.search(name):
        return holds_a_secret(name, value)
    if CURSOR.search(name) or SWITCH.fullmatch(value) or is_a_reference(name, value):
        return False
    return is_real(value, needs_proof(name)) and (is_a_setting or name.isupper() or not is_a_label(name, value))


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


_CALLS = r"define|[gGsS]etenv|putenv|etProperty|put|[oO]rDefault|environ\.(?:get|setdefault)|\benv|ENV\.fetch"
_SETTER = r"\.(?:set|with)\w*(?:[pP]ass(?:word|wd|phrase)|[sS]ecret|[tT]oken|[kK]ey)\("
_NEXT = r"(?:,\s*| *\r?\n\s*)"
_DETAILS = rf"""(?:["']?(?:type|datatype|description|sensitive)["']?: *(?:"[^"\n]*"|\w+){_NEXT})*"""
_PLURALS = "(?i:api_keys|apikeys|api-keys|(?:access|secret)_keys|(?:api|access|auth)_tokens|passwords|secrets)"

DETECTORS = (
    Detector(
        "defined",
        SECRET,
        rf"""(?:{_CALLS})\(\s*["'][\w.-]+["'], *(?:default=)?|{_SETTER}""",
        _declared,
        gates=(rf"""(?:{_CALLS})\(\s*["'][\w.-]+["'],|(?i:word|wd|phrase|secret|token|key)\([bruf]?["'`]""",),
        finds=(
            "define('DB_PASSWORD', '«{alnum:12}»');",
            'os.Setenv("API_KEY", "«{hex:32}»")',
            'source.setPassword("«swordfish»"); props.put("password", "«{alnum:12}»");',
            'os.getenv("DB_PASSWORD", "«{alnum:12}»"), env("API_KEY_EU", default="«{hex:32}»")',
        ),
        spares=(
            "define('DB_NAME', 'shop'); define('DB_PASSWORD', getenv('X')); getenv('DB_PASSWORD', '')",
            'user.setPassword(hash2); row.setKey("total"); labels.put("password", "Mot de passe"); getenv("PWD", "/a")',
        ),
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
        rf"""(?i)(?:(?:name|key)["']?: *["']?[\w./-]+["']?{_NEXT}|"[\w.-]+": *\{{\s*){_DETAILS}"""
        r"""["']?(?:parameter)?value["']?: *""",
        _declared,
        gates=("(?i)value[\"']?:",),
        finds=(
            "- name: DB_PASSWORD\n  value: «{alnum:12}»\n- name: PORT\n  value: 8080",
            '[{"name": "DB_PASSWORD", "value": "«{alnum:12}»"}, {"name": "USER", "value": "ada"}]',
            '{"Name": "/prod/db/login", "Type": "SecureString", "Value": "«{alnum:12}»"}',
            '{"ParameterKey": "DBPassword", "ParameterValue": "«{alnum:12}»"}',
            '{"dsn": {\n "sensitive": true,\n "type": "string",\n "value": "«{alnum:12}»"\n}}',
        ),
        spares=(
            "- name: DB_PASSWORD\n  valueFrom: x\n- name: API_KEY\n  value: $(KEY)\n- name: TOKEN_TTL\n  value: 60",
            '{"Name": "/prod/db/host", "Type": "String", "Value": "db1"}, {"password": {"value": "Passwort"}}',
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
