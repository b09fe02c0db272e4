"""Views that decode backslash escapes, percent-encoding and HTML entities, or shorten long runs of white space."""

import html
import re
from collections.abc import Callable
from urllib.parse import unquote_to_bytes

import numpy as np

from trusted_context_server.core.model import Check
from trusted_context_server.core.scanning.scanner import OVERLAP, PatternSet
from trusted_context_server.core.scanning.view import ONE_CHUNK, Sizes, View

_LONGEST_ESCAPE = 16
_BACKSLASH, _PERCENT, _AMPERSAND = b"\\%&"
_SHORT_ESCAPES = dict(zip(b'"\\/bfnrt', (bytes([byte]) for byte in b'"\\/\n\n\n\r\t'), strict=True))


class Substitution:
    """Replaces each match of a pattern, which is one group, with what it stands for."""

    def __init__(self, lead: bytes, pattern: bytes, decode: Callable[[bytes], bytes]) -> None:
        self._lead = lead
        self._pattern = re.compile(pattern)
        self._decode = decode
        self.definition = pattern.decode()

    def chunk_end(self, data: bytes, start: int) -> int:
        end = start + ONE_CHUNK
        if end >= len(data):
            return len(data)
        if self._lead in data[end - _LONGEST_ESCAPE : end]:
            # Only a scan from the start tells whether a backslash opens an escape or closes one.
            for match in self._pattern.finditer(data, start, end + _LONGEST_ESCAPE):
                if match.start() < end < match.end():
                    return match.end()
        return end

    def apply(self, chunk: bytes) -> bytes:
        pieces = self._split(chunk)
        return b"".join(self._decoded(pieces)) if len(pieces) > 1 else chunk

    def stretches(self, chunk: bytes) -> tuple[Sizes, Sizes]:
        pieces = self._split(chunk)
        before, after = (np.fromiter(map(len, items), np.intp, len(items)) for items in (pieces, self._decoded(pieces)))
        return before, after

    def _split(self, chunk: bytes) -> list[bytes]:
        return self._pattern.split(chunk)

    def _decoded(self, pieces: list[bytes]) -> list[bytes]:
        """Every second piece is an escape."""
        escapes, decoded = pieces[1::2], pieces[:]
        meanings = {escape: self._decode(escape) for escape in set(escapes)}
        decoded[1::2] = map(meanings.__getitem__, escapes)
        return decoded


class _BlankRuns(Substitution):
    _AS_SPACES = bytes.maketrans(b"\t\n\v\f\r", b"     ")

    def chunk_end(self, data: bytes, start: int) -> int:
        return min(start + ONE_CHUNK, len(data))  # The halves of a run that is split are shortened one by one.

    def apply(self, chunk: bytes) -> bytes:
        return super().apply(chunk) if b" " * 64 in chunk.translate(self._AS_SPACES) else chunk


def _backslash(escape: bytes) -> bytes:
    if len(escape) == 2:
        return _SHORT_ESCAPES[escape[1]]
    return bytes.fromhex(escape.replace(b"\\u", b"").decode()).decode("utf-16-be", "replace").encode()


def _percent(escape: bytes) -> bytes:
    return unquote_to_bytes(escape).decode(errors="replace").encode()


def _entity(escape: bytes) -> bytes:
    return html.unescape(escape.decode()).encode()


_HEX = rb"[0-9a-fA-F]"
_TAIL = rb"%[89abAB]" + _HEX
_BACKSLASHES = Substitution(
    b"\\",
    rb'(\\(?:["\\/bfnrt]|u[dD][89abAB]%(x)s{2}\\u[dD][c-fC-F]%(x)s{2}|u%(x)s{4}))' % {b"x": _HEX},
    _backslash,
)
_PERCENTS = Substitution(
    b"%",
    rb"(%%(?:[2-7]%(x)s|0[9aAdD]|[cdCD]%(x)s%(t)s|[eE]%(x)s(?:%(t)s){2}|[fF][0-4](?:%(t)s){3}))"
    % {b"x": _HEX, b"t": _TAIL},
    _percent,
)
_ENTITIES = Substitution(b"&", rb"(&(?:#[0-9]{2,7}|#[xX]%s{2,6}|[a-zA-Z]{2,8});)" % _HEX, _entity)
WEB_ESCAPES = PatternSet([r"%[0-9a-fA-F]{2}|&#?\w{2,8};"])
_BLANK_RUNS = _BlankRuns(b"", rb"([ \t-\r]{64,})", lambda run: b"\n" if b"\n" in run else b" ")


def unescaped(view: View, check: Check) -> View:
    """With JSON's escapes decoded, twice if need be: tool results often hold JSON in a JSON string."""
    if _BACKSLASH not in view.data:
        return view
    once = view.through(_BACKSLASHES, check)
    return once.through(_BACKSLASHES, check) if once is not view and _BACKSLASH in once.data else once


def string_content(data: bytes, check: Check) -> View:
    """What the inside of a JSON string stands for."""
    return View(data).through(_BACKSLASHES, check)


def web_decoded(view: View, check: Check) -> View:
    if _PERCENT in view.data:
        view = view.through(_PERCENTS, check)
    return view.through(_ENTITIES, check) if _AMPERSAND in view.data else view


def fully_decoded(data: bytes, check: Check) -> View:
    return web_decoded(unescaped(View(data), check), check)


def squeezed(view: View, check: Check) -> View:
    """So that padding cannot stretch a phrase past what the scanner sees at once."""
    return view.through(_BLANK_RUNS, check) if len(view.data) > OVERLAP else view
