"""The names that secrets go by, and what tells a secret from a stand-in for one."""

import re

from trusted_context_server.core.scanning.fold import PLAIN

PASSWORD = PLAIN.pattern(
    r"pass(?:word|wd|wort|phrase|code)|pwd|[_.]pass|kennwort|contraseña|"
    r"senha|mot de passe|hasło|пароль|密码|密碼|パスワード|비밀번호"
)
KEY = r"secret|token|(?:api|access|account|secret|private|signing|encryption|master|license|auth)[ _-]?key(?:_base)?"
QUOTED = re.compile(rb"""[bruf]?(?:"([^"\n]*+)"(?!\w)|'([^'\n]*+)'(?!\w)|`([^`\n]*+)`)""")
STAND_IN = re.compile(
    rb"(?i)\$\{.*|\$\(.*|\$[a-z_]+|%\w+%|(?:%(?:\(\w+\))?s\W?)+|\{.*|<[\w .-]*>?|"
    rb"\[[\w ]*\]|[*x.#?_-]{3,}|(?:\xe2\x80[\xa2\xa6])+|your[ _-][a-z _-]+"
)
RANDOM = re.compile(
    rb"(?=[^\d]*\d)(?=[^A-Za-z]*[A-Za-z])[\w.~+/=:-]{8,}|(?=[^A-Z]*[A-Z][^a-z]*[a-z][^A-Z]*[A-Z])[\w+/=-]{20,}"
)
CURSOR = re.compile(rb"(?i)(?:page|next|cursor|continuation|sync|cancel|cancellation|idempotency)[_-]?token")
_CREDENTIAL_TOKEN = re.compile(rb"(?i)(?:access|auth|api|refresh|session|bearer|bot|secret)[ _-]?token")
ENOUGH_TO_JUDGE = 128


def needs_proof(name: bytes) -> bool:
    """A bare `token` is as often a word of a parser or a model, so its value has to look like a credential."""
    return name[-5:].lower() == b"token" and not _CREDENTIAL_TOKEN.search(name)


def is_real(value: bytes, wary: bool) -> bool:
    if not value or STAND_IN.fullmatch(value):
        return False
    return not wary or bool(RANDOM.fullmatch(value[:ENOUGH_TO_JUDGE]))
