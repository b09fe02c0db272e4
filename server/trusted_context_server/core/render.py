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
_PLAIN_NAME = re.compile(r"[\w ./:#?=+-]+", re.ASCII)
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
        self._kinds: dict[str, tuple[Passage, str]] = {}

    def make(self, source: Source) -> Wrapper:
        if source.kind not in self._kinds:
            kind = self._name(source.kind)
            self._kinds[source.kind] = kind, _attribute(kind)
        kind, kind_attribute = self._kinds[source.kind]
        shown, id_attribute = Passage(source.id.encode()), source.id
        if not (_PLAIN_NAME.fullmatch(source.id) and self._sanitizer.redactor.clears([shown.data])):
            if (changed := self._name(source.id)).data != shown.data:
                shown = changed._replace(data=self._unique(changed.data))
            id_attribute = _attribute(shown)
        opening = f'<source id="{id_attribute}" kind="{kind_attribute}" trust="{source.trust.label}">'
        return Wrapper(opening.encode(), shown, kind)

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
