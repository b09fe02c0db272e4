"""Secrets in XML, where the name is one attribute or element and the value is another."""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector
from trusted_context_server.core.redaction.secrets.literals import is_given, is_opaque, is_unlike_a_word
from trusted_context_server.core.redaction.secrets.places.sentences import NAME_GATE, NO_SECRET_KEY
from trusted_context_server.core.redaction.secrets.secret_values import CURSOR, KEY, PASSWORD

_OTHER_KEY = r"(?:api|access|secret|app|client|consumer|subscription|service)[._]?key"
_NAME = rf"(?:{PASSWORD}|{KEY}|{_OTHER_KEY}|credentials?)"
_IS_PASSWORD = re.compile(rf"(?i){PASSWORD}".encode())
_NAMED = re.compile(rf"""(?i)(?:name|key|id)=["'][\w.:/ -]{{0,96}}?{_NAME}["']""".encode())
_ANY_KEY = re.compile(rb"""(?i)(?:name|key)=["'][\w.:/-]{2,96}key["']""")
_HARMLESS_KEY = re.compile(rb"""(?i)(?:%s|(?:site|publishable|resource)[_.-]?key)["']""" % NO_SECRET_KEY)
_VALUE_ATTRIBUTE = re.compile(rb"""(?i)[\s:](?:value|content)=(?:"([^"]*+)"|'([^']*+)')""")
_TEXT = re.compile(
    rb"(?i)\s*+(?:<(?:[\w-]*value|string)>\s*+)?(?:<!\[CDATA\[([^\s\]]++)\]\]>|([^\s<]++))\s*+</",
)
_PLAIN_PASSWORD = re.compile(rb"(?!true|false|none|null|[A-Z][a-z]+\Z|.*(?i:pass))[A-Za-z\d]{5,}")


def _in_element(name: Candidate) -> Iterator[Span]:
    """An element's text is as often a label in some language, so there a plain word does not count."""
    data = name.data
    start, end = data.rfind(b"<", max(0, name.start - 512), name.end), data.find(b">", name.end - 1, name.end + 1024)
    if start < 0 or end < 0 or CURSOR.search(name.before(24) + name.text):
        return
    tag, password = data[start : end + 1], _IS_PASSWORD.search(name.text)
    if b'"' in name.text or b"'" in name.text:
        if b">" in data[start : name.start]:
            return
        if not _NAMED.search(tag):
            yield from _vendors_key(data, start, end)
            return
    elif b"</" not in name.text and (b" " in data[start : name.start] or tag.startswith(b"</")):
        return
    attribute = _VALUE_ATTRIBUTE.search(data, start, end)
    if found := attribute or (None if tag.endswith(b"/>") else _TEXT.match(data, end + 1, end + 4096)):
        value = found[found.lastindex or 0]
        plain = attribute and password and is_given(value) and _PLAIN_PASSWORD.fullmatch(value)
        if plain or is_opaque(value, 12) or (b" " not in value and is_unlike_a_word(value)):
            yield found.span(found.lastindex or 0)


def _vendors_key(data: bytes, start: int, end: int) -> Iterator[Span]:
    """A name such as `StripeKey` says little, so its value has to look generated."""
    value = _VALUE_ATTRIBUTE.search(data, start, end)
    is_named = _ANY_KEY.search(data, start, end) and not _HARMLESS_KEY.search(data, start, end)
    if value and is_named and is_opaque(value[value.lastindex or 0]):
        yield value.span(value.lastindex or 0)


_AFTER_AN_ATTRIBUTE = r"""["'](?: */?>|\s+[\w:]+=)"""
_NAME_IN_XML = rf"(?i){_NAME}(?:{_AFTER_AN_ATTRIBUTE}|</(?:[\w-]*name|key)>|>| [\w:]+=)|key{_AFTER_AN_ATTRIBUTE}"

DETECTORS = (
    Detector(
        "xml-setting",
        SECRET,
        _NAME_IN_XML,
        _in_element,
        gates=(NAME_GATE,),
        only_if=lambda data: b"<" in data and b">" in data,
        finds=(
            '<add key="ApiSecret" value="«{alnum:28}»" />\n<property value="«swordfish»" name="db.password"/>',
            '<add key="StripeKey" value="«{alnum:28}»"/><add value="«{hex:32}»" key="Maps.Key"/>',
            '<string name="maps_api_key">«{alnum:32}»</string>',
            "<name>fs.secret.key</name>\n<value>«{b64:40}»</value><key>Token</key><string>«{hex:32}»</string>",
            '<wsse:Password Type="Text">«a1{alnum:10}»</wsse:Password><secret id="a"><![CDATA[«{alnum:24}»]]></secret>',
        ),
        spares=(
            '<string name="password">Passwort</string><input name="password" value="" />',
            '<add key="Token" value="${T}"/>',
            '<add key="CacheKey" value="{hex:32}"/><add key="HotKey" value="Ctrl+Shift+F12"/>',
            '<add key="TokenLifetime" value="3600"/><input type="submit" name="reset_password" value="Reset">',
        ),
    ),
)
