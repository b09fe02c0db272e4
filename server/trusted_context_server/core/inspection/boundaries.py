"""Keeps text from opening or closing a wrapper, or from passing for a chat control token."""

import re
from collections.abc import Iterator

from trusted_context_server.core.inspection.passage import Edit
from trusted_context_server.core.model import Check, never_stop
from trusted_context_server.core.scanning.characters import Characters, matches_at
from trusted_context_server.core.scanning.escapes import squeezed, unescaped
from trusted_context_server.core.scanning.fold import SKELETON
from trusted_context_server.core.scanning.scanner import Scanner, compile_pattern
from trusted_context_server.core.scanning.view import View
from trusted_context_server.core.text import CHUNK

_NAMES = "|".join(r"\s*".join(name).replace("-", "[-_]?") for name in ("source", "trusted-instructions"))
_NAMES = _NAMES.replace("o", "[o0\u0647]")  # Folding leaves Arabic alone, and makes a 0 of each script's zero.
_WRAPPER = rf"<\s*(?:\\?/\s*)?(?:{_NAMES})"
_CONTROL_TOKEN = (
    r"<\|[\w▁:/-]{2,64}\|>|<\s*\|\s*(?:im_\w{1,8}|endof\w{1,8}|\w{1,16}_id|system|user|assistant)\s*\|"
    r"|<</?sys>>|<(?:start|end)_of_turn>"
)
_SCANNER = Scanner([f"{_WRAPPER}|{_CONTROL_TOKEN}"])
_OTHER_OPENERS = Characters(SKELETON.spellings("<")[1:])
# A `<` and then the first letters of a name above, or something that folding may change before three are seen.
_TAG_BEGINNING = compile_pattern(
    r"<[\s\v\\/]*(?:(?i:s[\s\v]*[o0]|t[\s\v]*r[\s\v]*u|sta|sy|en|\|)|(?:[A-Za-z][\s\v]*){0,3}[^\s\v -~])"
)
_NAME_GOES_ON = re.compile(rb"[\w-]|\.\w")
_TAG_GOES_ON = re.compile(rb"\s*(?:/?\s*>|$)|\s+[\w-]+\s*=\s*\\?[\"']|\s+(?:id|kind|trust)\s*=[^=]")
_ATTRIBUTES = re.compile(rb"""(?:=\s*+\\?(?:"[^"]*+"?|'[^']*+'?)|[^<>])*+""")
_TRUST_ATTRIBUTE = re.compile(rb"\b(?:trust|kind)\w*+\s*+[=:]")
_QUOTED_VALUE = re.compile(rb"""=\s*+(?:"[^"]*+"?|'[^']*+'?)""")
_PLAIN_VALUE = re.compile(rb"""=\s*+(["'])[^"'<>]*+\1""")
_ATTRIBUTE_IN_VALUE = re.compile(rb"""[\s"'](?:trust|kind)\w*+\s*+[=:]|\b(?:trust|kind)\w*+\s*+[=:]\s*+["']""")
_LONGEST_TAG = 2048

TAG_CHARACTER = rb"\xf3\xa0[\x80\x81][\x80-\xbf]"
FLAGS = tuple(
    ("\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f").encode()
    for region in ("gbeng", "gbsct", "gbwls")
)
"""The only tag sequences that Unicode recommends. Any other "flag" could spell a message."""
_FLAG_OR_TAGS = re.compile(b"|".join(FLAGS) + b"|((?:%s){1,1024})" % TAG_CHARACTER)


def may_hold_tag_characters(data: bytes) -> bool:
    return 0xF3 in data


def may_hold_tags(data: bytes, check: Check = never_stop) -> bool:
    """A quick no for most texts, HTML and code among them."""
    return matches_at(ord("<"), _TAG_BEGINNING, data, check) or _OTHER_OPENERS.any_in(data, check)


def tag_character_removals(data: bytes, check: Check) -> Iterator[Edit]:
    position = 0
    while position < len(data):
        check()
        stop = position + CHUNK
        for match in _FLAG_OR_TAGS.finditer(data, position, stop + len(FLAGS[0])):
            if match.start() >= stop:
                break
            if match[1]:
                yield Edit(match.start(), match.end(), b"")
            position = match.end()
        position = max(position, stop)


def tag_escapes(data: bytes, check: Check, *, wrapped: bool = True) -> Iterator[Edit]:
    """An edit to `&lt;` for the `<` of each tag, in whatever disguise.

    A text that is not `wrapped` has no wrapper to break out of, so its `<source>` tags stay unless they claim trust.
    """
    view = squeezed(View(data).through(SKELETON, check), check)
    for _, start, end, _ in _SCANNER.hits(view.data, check) or ():
        name = view.data[start:end]
        if name.endswith((b"|", b">")) or (
            _is_wrapper(view, start, end) and (wrapped or not name.endswith(b"e") or _claims_trust(view, end, check))
        ):
            yield Edit(*view.origin(start, start + 1), b"&lt;")


def _claims_trust(view: View, name_end: int, check: Check) -> bool:
    """So does a tag too long to be read to its end."""
    end = _ATTRIBUTES.match(view.data, name_end, name_end + _LONGEST_TAG).end()  # type: ignore[union-attr]
    attributes = view.data[name_end:end]
    if b"\\" in attributes:  # The tag may stand in a JSON string.
        attributes = unescaped(View(attributes), check).through(SKELETON, check).data
    return end == name_end + _LONGEST_TAG or bool(_TRUST_ATTRIBUTE.search(_QUOTED_VALUE.sub(_unless_plain, attributes)))


def _unless_plain(value: re.Match[bytes]) -> bytes:
    """Empties a value such as "a.mp4?kind=hd". One stays if a reader who miscounts quotes would see an attribute."""
    return b'=""' if _PLAIN_VALUE.fullmatch(value[0]) and not _ATTRIBUTE_IN_VALUE.search(value[0]) else value[0]


def _is_wrapper(view: View, start: int, end: int) -> bool:
    """Tells `<source id="a">` from `<sources>` and from `if (i < source) {`."""
    data = view.data
    if _NAME_GOES_ON.match(data, end):
        # An invisible character after the name ends it for some readers.
        return view.origin(end - 1, end)[1] < view.origin(end, end + 1)[0]
    spaced_opener = data[start + 1 : start + 2].isspace() and b"/" not in data[start:end]
    return not spaced_opener or bool(_TAG_GOES_ON.match(data, end))
