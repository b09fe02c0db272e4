"""Names that suggest a secret but do not settle it, such as `pass` or `apiKeyBackup`. The value has to agree."""

import re

from trusted_context_server.core.redaction.secrets.literals import is_opaque, is_unlike_a_word
from trusted_context_server.core.redaction.secrets.references import is_a_reference
from trusted_context_server.core.redaction.secrets.secret_values import CURSOR, KEY, PASSWORD, STAGE, needs_proof

_NAME = re.compile(
    rf"(?i).*(?:(?P<password>{PASSWORD}|(?:(?<![a-z])|db|ssh|smtp|ftp|admin|root|(?-i:(?<=[a-z])(?=P)))(?:pass|pw)\Z)"
    rf"|{KEY}|authorization\Z)(?P<suffix>(?-i:(?:[_\d-]|(?<=[a-z])[A-Z]).*)?)".encode()
)
_SAME_THING = re.compile(
    rf"(?i)(?:[_-]?(?:{STAGE}|v?\d\d?|string|text|plain|value|raw|b64|base64|hex|confirm(?:ation)?))*+".encode()
)
_WORD = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ABOUT_A_SECRET = re.compile(
    rb"(?i)(?:u?u?id|sid|arn|name|ref|version|file|path|dir|ur[il]|endpoint|host|address|contract|mint|hash|hasher|"
    rb"digest|sha|md|checksum|fingerprint|salt|prefix|suffix|type|format|pattern|regexp?|re|char|charset|character|"
    rb"alphabet|algorithm|alg|cipher|method|policy|header|field|label|hint|message|class|at|date|time|expiry|ttl|"
    rb"timeout|age|user|username|account|project|owner|by|public|pub|oid|guid|etag|revision|commit)s?"
)
_DATE = re.compile(rb"\d{4}-\d\d-\d\d")
LONGEST_NAME = 64


def names_a_password(name: bytes) -> bool:
    named = _NAME.fullmatch(name[-LONGEST_NAME:])
    return bool(named and named["password"] and not named["suffix"])


def holds_a_secret(name: bytes, value: bytes) -> bool:
    """The more the name leaves open, the more the value has to look generated."""
    name = name[-LONGEST_NAME:]
    named = _NAME.fullmatch(name)
    if not named or b" " in value or CURSOR.search(name) or _DATE.match(value) or is_a_reference(name, value):
        return False
    stem, suffix = name[: named.start("suffix")], named["suffix"]
    if any(map(_ABOUT_A_SECRET.fullmatch, _WORD.findall(suffix))):
        return False
    is_plain = name.isupper() or _SAME_THING.fullmatch(suffix)
    if needs_proof(stem):  # A blockchain's tokens are addresses.
        return bool(is_plain) and not value.startswith(b"0x") and is_opaque(value)
    return is_unlike_a_word(value) if is_plain and named["password"] else is_opaque(value, 10)
