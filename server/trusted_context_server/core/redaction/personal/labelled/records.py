"""The record that a key stands in. Elements and indentation are rewritten as braces, so that one reading serves all."""

import re
from itertools import pairwise
from typing import NamedTuple

from trusted_context_server.core.redaction.detector import Candidate
from trusted_context_server.core.redaction.personal.labelled.keys import Keys

_REACH, _MOST_LINES, _DEEPEST = 1200, 40, 6
_HERE = b"\0"
_EDGE = re.compile(rb"\n(?:\r?\n|-\[ RECORD |\*{3,} \d|---\r?\n)")
_CONTAINER_END = re.compile(rb">\s*</\w+>")
_IN_A_TAG = re.compile(rb"<(?:(?P<element>(?:\w+:)?)|\w[^<>]*)\Z")
_TAG_START, _TAG_END = re.compile(rb"<([\w:.-]+)"), re.compile(rb"/>|</[\w:.-]+>")
_NESTED = re.compile(rb"\{[^{}]*+\}|\((?<=\w\()[^(){}]*+\)")
_UP_TO_OPENING = re.compile(rb"(?s).*(?:\{|\((?<=\w\())")
_OPENS_A_BLOCK = re.compile(rb":\r?\n|\n *- ")


class Record(NamedTuple):
    text: bytes
    """Without the records that are nested in it."""
    owner: bytes = b""
    """Ends with the key, element or class that holds it, or that holds its list."""
    is_heading: bool = False

    def has(self, keys: Keys) -> bool:
        return bool((keys.as_word if self.is_heading else keys.as_label).search(self.text))

    def is_under(self, keys: Keys) -> bool:
        return bool(keys.at_end.search(self.owner))


def record_of(key: Candidate) -> Record:
    before, after = key.before(_REACH), key.text + key.after(_REACH)
    before = b"\n".join(_EDGE.split(before)[-1].split(b"\n")[-_MOST_LINES:]).replace(_HERE, b" ")
    after = b"\n".join(_EDGE.split(after, 1)[0].split(b"\n")[:_MOST_LINES]).replace(_HERE, b" ")
    if tag := _IN_A_TAG.search(before[-200:]):
        place = len(before) - (len(tag[0]) if tag["element"] is not None else 0)
        text = _TAG_START.sub(rb" \1:{", _TAG_END.sub(b"}", before[:place] + _HERE + before[place:] + after))
    else:
        text = _with_braces(_CONTAINER_END.split(before)[-1] + _HERE + _CONTAINER_END.split(after, 1)[0])
    before, after = map(_flat, text.split(_HERE))
    start = opening.end() if (opening := _UP_TO_OPENING.match(before)) else 0
    owner = before[:start].rstrip(b" \t\r\n[{(,").rstrip(b" :=>\"'*")[-40:]
    return Record(before[start:] + b" " + re.split(rb"[{}]", after, maxsplit=1)[0], owner)


def _flat(text: bytes) -> bytes:
    for _ in range(_DEEPEST):
        text, count = _NESTED.subn(b"", text)
        if not count:
            break
    return text


def _with_braces(text: bytes) -> bytes:
    """A key with no value, or a list's dash, opens a record if the next line lies deeper."""
    if not _OPENS_A_BLOCK.search(text):
        return text
    lines = [(_depth(line), line.strip()) for line in text.split(b"\n")]
    pieces: list[bytes] = []
    opened: list[int] = []
    for (depth, line), (next_depth, _) in pairwise([*lines, (0, b"")]):
        while opened and depth <= opened[-1]:
            pieces.append(b"}")
            opened.pop()
        if line.startswith(b"- ") and next_depth > depth:
            opened.append(depth)
            depth, line = depth + 1, b"{" + line[2:]
        if line.endswith(b":") and next_depth > depth:
            opened.append(depth)
            line += b"{"
        pieces.append(line)
    return b"\n".join(pieces)


def _depth(line: bytes) -> int:
    """A list may be indented no further than its key."""
    content = line.lstrip()
    return len(line) - len(content) + content.startswith(b"- ")
