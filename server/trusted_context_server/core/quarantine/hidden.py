"""Finds text that a person would not read: in Unicode tag characters, or in base64."""

import binascii
import re
import string
from collections.abc import Iterator

import numpy as np

from trusted_context_server.core.boundaries import TAG_CHARACTER
from trusted_context_server.core.model import Check, Span
from trusted_context_server.core.text import CHUNK

_FEWEST_TAGS = 4
_LONGEST_FLAG = 32
# Any region's flag passes here. Rendering removes the tags of all but the three that Unicode recommends.
_FLAG_OR_TAGS = re.compile(
    rb"\xf0\x9f\x8f\xb4(?:\xf3\xa0(?:\x81[\xa1-\xba]|\x80[\xb0-\xb9])){3,6}\xf3\xa0\x81\xbf|((?:%s)+)" % TAG_CHARACTER
)

_ALPHABET = (string.ascii_letters + string.digits + "+/-_").encode()
_AS_MASK = bytes((byte in _ALPHABET) + 2 * (chr(byte) in string.ascii_uppercase) for byte in range(256))
_ALL_DIGITS = np.uint64(0x0101010101010101)
_LOOK_BACK = 256
SHORTEST_RUN = 31
_RUN = re.compile(rb"(?:[\w+/]{60}(?:[\w+/]{4}){0,4}\r?\n)*[\w+/-]*")
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_RUN_OVERLAP = 1 << 10
DEFINITION = (_FEWEST_TAGS, _FLAG_OR_TAGS.pattern.decode(), SHORTEST_RUN, _RUN.pattern.decode())


def tag_message(data: bytes, check: Check) -> Span | None:
    """The first tag characters outside flags, if there are enough of them to spell a word."""
    position, first, count = 0, None, 0
    while position < len(data):
        check()
        stop = position + CHUNK
        for match in _FLAG_OR_TAGS.finditer(data, position, stop + _LONGEST_FLAG):
            if match.start() >= stop:
                break
            position = match.end()
            if match[1]:
                first = first or match.span()
                count += len(match[1]) // 4
                if count >= _FEWEST_TAGS:
                    return first[0], match.end()
        position = max(position, stop)
    return None


def base64_texts(data: bytes, check: Check) -> Iterator[tuple[Span, bytes]]:
    """Each run of base64 that decodes to UTF-8. A long run comes in pieces that overlap."""
    position = 0
    for base in range(0, len(data), CHUNK):
        check()
        for inside in _long_runs(data, base):
            if inside < position:
                continue
            lead = data[max(inside - _LOOK_BACK, position) : inside]
            start = inside - len(lead) + len(lead.rstrip(_ALPHABET))
            while run := _RUN.match(data, start, start + CHUNK):
                position = run.end()
                digits = run[0].translate(_FROM_URL_SAFE, b"\r\n")
                if len(digits) >= SHORTEST_RUN and (text := _decoded(digits)):
                    yield (start, position), text
                if position < start + CHUNK:
                    break
                check()
                start = _step_back(data, position, len(digits))


def _long_runs(data: bytes, base: int) -> list[int]:
    """Where, in one chunk, three aligned blocks of eight bytes are all base64. Any 31 digits in a row hold such.

    Two of the three must have a capital, as encoded text does, and paths and ruled lines do not.
    """
    mask = data[base : base + CHUNK + 16].translate(_AS_MASK)
    blocks = np.frombuffer(mask, np.uint64, len(mask) // 8)
    full = blocks & _ALL_DIGITS == _ALL_DIGITS
    marks = full.view(np.int8) * 2 + (blocks & ~_ALL_DIGITS != 0)
    offsets: list[int] = (np.flatnonzero(marks[:-2] + marks[1:-1] + marks[2:] >= 8) * 8 + base).tolist()
    return offsets


def _step_back(data: bytes, position: int, digits: int) -> int:
    """A little before the end of a piece, at the start of a group of four digits."""
    tail = data[position - _RUN_OVERLAP : position]
    position -= _RUN_OVERLAP
    digits -= len(tail.translate(None, b"\r\n"))
    while digits % 4:
        position -= 1
        digits -= data[position] not in b"\r\n"
    return position


def _decoded(digits: bytes) -> bytes:
    raw = binascii.a2b_base64(digits[:-1] if len(digits) % 4 == 1 else digits + b"==")
    text = raw.decode("utf-8", "ignore").encode()
    # A piece may begin and end inside a character. Binary data loses far more than that.
    return text if len(raw) - len(text) <= min(len(raw) // 256, 6) else b""
