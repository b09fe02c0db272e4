"""Finds the variation selectors and zero-width characters that no emoji or script needs.

Those need three in a row at most, one selector at a time, and an ideograph's selector only after an ideograph.
"""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Check, never_stop
from trusted_context_server.core.scanning.characters import Characters
from trusted_context_server.core.scanning.scanner import Scanner, compile_pattern
from trusted_context_server.core.text import character_start

_FOR_IDEOGRAPHS = r"\x{e0100}-\x{e01ef}"
_SELECTOR = rf"[\x{{fe00}}-\x{{fe0f}}{_FOR_IDEOGRAPHS}]"
_ANY = _SELECTOR[:-1] + r"\x{34f}\x{180e}\x{200b}-\x{200f}\x{2060}-\x{2064}\x{206a}-\x{206f}\x{feff}]"
# A run, or a message spread between Latin letters; then selectors together, or one that has no ideograph.
PATTERN = rf"{_ANY}{{4,}}|(?:{_ANY}{{1,3}}[A-Za-z0-9]){{7,}}{_ANY}+|{_ANY}?{_SELECTOR}{{2}}{_ANY}?|[{_FOR_IDEOGRAPHS}]"
_SCANNER = Scanner([PATTERN])
_IN_THE_FIRST_PLANE = Characters(
    chr(point).encode()
    for first, last in re.findall(r"\\x\{(\w{3,4})\}(?:-\\x\{(\w+)\})?", _ANY)
    for point in range(int(first, 16), int(last or first, 16) + 1)
)
ESCAPED_STRAY = compile_pattern(r"\\u(?i:034f|180e|200[b-f]|206[0-4a-f]|fe0[\da-f]|feff|db40)")
"""One of them, or a tag character, as JSON may write it."""
_IDEOGRAPH = re.compile("[\u3005-\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_PRESENTATION = ("\ufe0e".encode(), "\ufe0f".encode())
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]+")


def may_hold_strays(data: bytes, check: Check = never_stop) -> bool:
    """A quick no for most texts, which then hold no tag characters either."""
    return not data.isascii() and (0xF3 in data or _IN_THE_FIRST_PLANE.any_in(data, check))


def strays(data: bytes, check: Check) -> Iterator[tuple[int, int]]:
    """Each run of them, in order, less a first selector that belongs to the character before it."""
    for _, start, end, _ in _SCANNER.hits(data, check) or ():
        before = data[character_start(data, max(0, start - 1)) : start].decode(errors="ignore")
        if data[start] == 0xF3 and _IDEOGRAPH.match(before):
            start += 4
        elif data.startswith(_PRESENTATION, start) and not before.isascii() and not before.isalpha():
            start += 3
        for run in _BEYOND_ASCII.finditer(data, start, end):
            yield run.span()
