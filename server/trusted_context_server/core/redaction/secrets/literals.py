"""What tells a credential from a word, a name in code or a manual's example, where no `=` marks it as a value."""

import re

from trusted_context_server.core.redaction.secrets.secret_values import ENOUGH_TO_JUDGE, STAND_IN

_EXAMPLE = re.compile(
    rb"(?i)(?:my|new|old|your|the|some|db|user)?[_-]?(?:pass(?:word|wd|phrase)?|pwd?|secret|(?:api[_-]?)?(?:token|key))"
    rb"(?:[_-]?here)?|\?|%s|\$\w{1,2}|(?-i:\$[A-Z_][A-Z\d_]*)|\$env:\w+|<[^>]*>|\[.*\]|#\{.*|@\w+@"
)
_PIECE = re.compile(rb"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|\d++")
_SPEAKABLE = re.compile(rb"(?i)(?=.*[aeiouy])(?!.*[^aeiouy]{5})[a-z]{4,}")
_TOKEN = re.compile(rb"[A-Za-z\d+/_-][\w.~+/:|-]*+=*")
_WORDS = re.compile(rb"-*+[A-Z]?[a-z]++(?:[_.:/-]++[a-z]*+\d{0,3}+)++|\w++://.*|[A-Z]++(?:_[A-Z\d]++)++")
_PASSWORD_MARK = re.compile(rb"[^A-Za-z]*+[A-Za-z].*[\d@#$%^&*]|[^\d@#$%^&*!]*+[\d@#$%^&*!].*[A-Za-z]")
_TECHNICAL = re.compile(
    rb"(?i)(?:sha|md|base|utf|argon|pbkdf|pkcs|rfc|aes|rsa|ed|iso|oauth|x|v|u?int|win|python|ipv|cve|ntlmv)[#-]?\d.*|"
    rb"\d++(?:\.\d+)*+-?[a-z]{1,10}|[\w.:]++[(\[<].*|.*(?:://|[`\"{}\\=]|\]\(|</|->|&quot|%0[AD]).*|[-/~.*%&@:#(\[<].*|"
    rb"[\w/-]+\.[a-z]{1,4}(?::\d+)?|.*\*|(?-i:[a-z\d]+(?:[_.][a-z\d]+)+|[A-Z\d]+(?:_[A-Z\d]+)+)"
)


def is_given(value: bytes) -> bool:
    """Not a variable, a stand-in or a word such as `mypassword`."""
    return bool(value) and not STAND_IN.fullmatch(value) and not _EXAMPLE.fullmatch(value)


def _spells_words(value: bytes) -> bool:
    """Cut where the case changes, a name is a few long pieces that can be said, and a random string many short ones."""
    pieces = _PIECE.findall(value)
    size, spoken = sum(map(len, pieces)), sum(len(piece) for piece in pieces if _SPEAKABLE.fullmatch(piece))
    return size < 8 or value.isdigit() or (size >= 3.3 * len(pieces) and spoken >= 0.6 * size)


def is_opaque(value: bytes, least: int = 16) -> bool:
    """It looks generated: a token's characters, which do not spell words and numbers."""
    head = value[:ENOUGH_TO_JUDGE]
    if len(head) < least or not _TOKEN.fullmatch(head) or not is_given(head):
        return False
    return not _spells_words(head) and not _WORDS.fullmatch(head)


def is_unlike_a_word(value: bytes) -> bool:
    """It looks generated, or chosen as passwords are, with digits or signs among its letters."""
    head = value[:ENOUGH_TO_JUDGE]
    if is_opaque(head, 10):
        return True
    return len(head) >= 6 and is_given(head) and bool(_PASSWORD_MARK.match(head)) and not _TECHNICAL.fullmatch(head)
