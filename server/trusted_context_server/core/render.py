"""Wraps instructions and sources in their tags."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from trusted_context_server.core.model import Check, Source
from trusted_context_server.core.passage import Passage
from trusted_context_server.core.sanitize import Sanitizer
from trusted_context_server.core.tokens import Tokenizer

SEPARATOR = b"\n\n"

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}
_UNSAFE_IN_ATTRIBUTE = re.compile("[&<>\"'＜＞＂﹤﹥≮≯\u2028\u2029]")


def instructions_section(instructions: bytes, task: bytes) -> bytes:
    lines = [line for line in (instructions, task and b"Task: " + task) if line]
    return b"<trusted-instructions>\n%s\n</trusted-instructions>" % b"\n".join(lines)


def separator_cost(tokenizer: Tokenizer, check: Check) -> int:
    """What a blank line adds between two sections. Every section starts with `<` and ends with `>`."""
    joined, apart = tokenizer.cost(b"e>\n\n<s", check), tokenizer.cost(b"e>", check) + tokenizer.cost(b"<s", check)
    return max(0, joined - apart)


class Wrapper(NamedTuple):
    opening: bytes
    id: Passage
    kind: Passage

    def around(self, body: bytes) -> bytes:
        return b"%s\n%s\n</source>" % (self.opening, body)


class Wrappers:
    """Makes the wrappers of one context. Ids that redaction makes equal get a suffix, such as `[EMAIL]#2`."""

    def __init__(self, sources: Iterable[Source], sanitizer: Sanitizer) -> None:
        self._sanitizer = sanitizer
        self._taken = {source.id.encode() for source in sources}
        self._suffixes: dict[bytes, int] = {}
        self._kinds: dict[str, Passage] = {}

    def make(self, source: Source) -> Wrapper:
        if source.kind not in self._kinds:
            self._kinds[source.kind] = self._name(source.kind)
        shown, kind = self._name(source.id), self._kinds[source.kind]
        if shown.data != source.id.encode():
            shown = shown._replace(data=self._unique(shown.data))
        attributes = f'id="{_attribute(shown)}" kind="{_attribute(kind)}" trust="{source.trust.label}"'
        return Wrapper(f"<source {attributes}>".encode(), shown, kind)

    def _name(self, name: str) -> Passage:
        return self._sanitizer.redacted(self._sanitizer.visible(Passage(name.encode())))

    def _unique(self, base: bytes) -> bytes:
        name = base
        while name in self._taken:
            self._suffixes[base] = self._suffixes.get(base, 1) + 1
            name = b"%s#%d" % (base, self._suffixes[base])
        self._taken.add(name)
        return name


def _attribute(name: Passage) -> str:
    return _UNSAFE_IN_ATTRIBUTE.sub(lambda char: _ENTITIES.get(char[0]) or f"&#{ord(char[0])};", name.data.decode())
