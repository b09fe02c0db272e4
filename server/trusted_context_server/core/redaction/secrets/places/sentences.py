"""Credentials that a sentence names: "my API key is …", "use … as the password"."""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector
from trusted_context_server.core.redaction.secrets.literals import is_opaque, is_unlike_a_word
from trusted_context_server.core.redaction.secrets.secret_values import KEY, PASSWORD
from trusted_context_server.core.scanning.fold import PLAIN
from trusted_context_server.core.scanning.scanner import compile_pattern

_KEY_ABROAD = PLAIN.pattern("schlüssel|clé|clave|chave|chiave|jeton|ключ|токен|wachtwoord")
_WITHOUT_SPACE = PLAIN.pattern("(?:キー|トークン|密钥|令牌)(?:は|是|为|:)|(?:the|my|our|your|new) key:")
_CONTRACTED = PLAIN.pattern("(?:password|passphrase|passcode|token)['’]s ")
_NAME = rf"(?i)(?:{PASSWORD}|\bpw|{KEY}|key|credentials?|creds|{_KEY_ABROAD})[ ,]|{_CONTRACTED}|{_WITHOUT_SPACE}"
_ENDS_ABROAD = PLAIN.pattern("üss|clé|clav|chav|iave|jeton|юч|окен|woord|キー|クン|钥|牌")
NAME_GATE = rf"""(?i){PASSWORD}|pw[ ,]|secret|token|key[ ,:"'<>_]|cred[es]|{_ENDS_ABROAD}"""
"""A part of each name of a credential. Whole names would slow the pass that every text takes."""
_CHOSEN = re.compile(rf"(?i){PASSWORD}|pw|cred|wachtwoord".encode())
NO_SECRET_KEY = (
    rb"(?:public|pub|cache|primary|foreign|partition|sort|row|object|s3|idempotency|host|gpg|pgp|registry|ssh|lookup|hash|"
    rb"issue|page|next|cursor|continuation|sync|cancellation|unexpected|unknown|duplicate|missing|recv|with|using)"
    rb"[ _.-]?key"
)
_NO_SECRET = re.compile(
    rb"(?i)"
    + NO_SECRET_KEY
    + rb".\Z|(?:page|next|cursor|continuation|sync|cancellation|unexpected|erc-?20)[ _-]?token.\Z|"
    rb"[a-z](?:key|cle|clave).\Z(?<!apikey.)"
)
_BARE_KEY = re.compile(rb"(?i)key.")
_USE = re.compile(rb"(?i)\b(?:use|try|my|our|your) (?:th(?:e|is) )?\Z")
_WORD = re.compile(
    rb"""[ \t]*+(?:(?<=:)\s{1,8}+)?(?:\*\*)?(?:"([^\n"]{1,256}+)"|'([^\s']++)'|`([^\s`]++)`|"""
    rb"""\(?((?:[^\s"\xe3-\xef<*]++|\*(?!\*)){1,256}+))(?:\*\*)?"""
)
_LINKS = PLAIN.pattern("is|was|are|be|to|it's|its|now|reads|remains|becomes|ist|lautet|est|es|é|è|era|jest|это|[-/]|->")
_LINK = re.compile(f"(?i){_LINKS}".encode())
_OTHER_SUBJECT = re.compile(
    rb"(?i)(?:id|name|hash|fingerprint|file|path|length|format|type|prefix|address|contract|commit|version|policy|"
    rb"field|user(?:name)?|algorithm|e?mail|sent|added|belongs|refers|points|request|error|ticket|and|but|if|when):?"
)
_NO_VALUE = re.compile(rb"(?:0x)?(?:[0-9A-F]{16}|[0-9A-F]{40})|.[^@]*+@.+\.[a-z]{2,}(?:'s)?")
"""The id of a PGP key, or an address."""
_DIGITS = re.compile(rb"\d{6,}")
_PHRASE = re.compile(rb"(?!.*(?i:pass))[A-Za-z]{3,}(?:[ -][a-z]{3,}){2,}")
_MOST_WORDS = 8
_REACH = 1024
"""How far from its name a value may begin."""
_BEFORE = re.compile(
    rb"""(?<!\S)["'`]?([^\s"'`]{6,200}+)["'`]? (?:is (?:my|our|your|the)|as (?:my|our|your|the)) (?:\w+ ){0,2}\Z"""
)
_ODD_WORD = r"""\S*(?:["'`\d@#$%^&*!]|[\w.~+/:|-]{8}\S\S)"""
_LIKELY = compile_pattern(
    rf"""(?i)(?:{_NAME})(?:\s*{_ODD_WORD}|(?:.*[\s"'`*(])?(?:{_LINKS})[\s"'`*(]+{_ODD_WORD}|.*:["'`*]*\s*{_ODD_WORD})"""
    rf"""|[ia]s (?:my|our|your|the) (?:\w+ )*(?:{_NAME})"""
)
"""Far more than `_named` accepts, but not the thousand lines of a log that say "Failed password for …"."""


def _named(name: Candidate) -> list[Span]:
    found = list(_beside(name))
    return [] if found and _NO_SECRET.search(name.before(16) + name.text) else found


def _beside(name: Candidate) -> Iterator[Span]:
    """The first word that looks like a credential, right after the name or after a word such as "is"."""
    data, position, before = name.data, name.end, name.before(256)
    chosen = _CHOSEN.search(name.text)
    looks_right = is_unlike_a_word if chosen else is_opaque
    if b" the " in before[-32:] or b"our " in before[-32:] or b" my " in before[-32:]:
        earlier = _BEFORE.search(before)
        if earlier and looks_right(earlier[1]):
            yield name.start - len(before) + earlier.start(1), name.start - len(before) + earlier.end(1)
    linked = not name.text.endswith(b",") and (not _BARE_KEY.fullmatch(name.text) or bool(_USE.search(before[-16:])))
    in_code = (before[-1:].isalnum() or before.endswith(b"_") or name.text.startswith(b"_")) and name.text.isascii()
    for _ in range(_MOST_WORDS):
        word = _WORD.match(data, position, position + 4096)
        if not word:
            return
        group = word.lastindex or 0
        text = word[group]
        value = text.rstrip(b".,;:?)'") if group == 4 else text
        if looks_right is is_opaque:
            value = value.rstrip(b"!")
        if in_code and position == name.end and (group == 4 or name.text[:-1].lower() in value.lower()):
            linked = False  # After a name in code, as in `#define`, what has no quotes is more code.
        # "The passcode is 4711", or a phrase in quotes, counts only after a verb.
        plain = (
            chosen
            and data.endswith((b" is", b" was"), 0, position)
            and (_DIGITS.fullmatch(value) if group == 4 else _PHRASE.fullmatch(value))
        )
        if linked and (plain or (b" " not in value and looks_right(value))) and not _NO_VALUE.fullmatch(value):
            yield word.start(group), word.start(group) + len(value)
            return
        is_its_owner = text == b"user" and data.endswith((b" for", b" of"), 0, position)
        if text.endswith((b".", b";", b"?", b"!", b"=")) or (_OTHER_SUBJECT.fullmatch(text) and not is_its_owner):
            return
        linked, position = text.endswith(b":") or bool(_LINK.fullmatch(text)), word.end()
        if position > name.end + _REACH:
            return


DETECTORS = (
    Detector(
        "sentence",
        SECRET,
        _NAME,
        _named,
        gates=(NAME_GATE,),
        only_if=_LIKELY.search,
        finds=(
            "Hi, my API key is «{alnum:32}» and the upload fails. The token was `«{hex:40}»`.",
            "The password for the staging database is «Winter2031!», thanks",
            "I changed the passphrase to '«a1{alnum:10}»'. Log in with password «b2{alnum:10}».",
            "Here is the token for the bot:\n«{alnum:40}»",
            "Use «{hex:32}» as the API key when you call it. «Tr0ub4dor&3» is my password now",
            'The password to the safe is "«correct horse battery»" and the passcode for the door is «{digit:6}».',
            "Here's the key: «{hex:32}». Or use key «{hex:32}». APIキーは«{hex:32}»です",
            "Mein Passwort lautet «x9{alnum:8}». Mi clave de API es «{alnum:32}»",
        ),
        spares=(
            "The token is invalid. The API key is stored in OPENAI_API_KEY. The secret is base64-encoded.",
            "The cache key is {hex:32}. The public key is {b64:44}. The token id is {hex:32}.",
            "The password must be 8-64 characters. Send the token to AuthenticationMiddleware2.",
            "The password hash is {hex:32}. The key to success is perseverance.",
        ),
    ),
)
