"""Takes off the file name that grep, git grep and ripgrep print before each line, whatever the path.

In `my-keys/id_2-AbC` nothing marks where the path ends, but the line above or below repeats it.
"""

import re
from itertools import pairwise

from trusted_context_server.core.scanning.escapes import Substitution
from trusted_context_server.core.scanning.view import ONE_CHUNK

_HEAD = 256
_CHUNK = ONE_CHUNK // 2
"""Smaller than others', since each line takes several calls."""
_STEM = re.compile(rb"[^\s:-][^\n:-]*+(?=[:-])")
# A colon may follow a drive or a revision. `-- ` is the separator and then an item of a list.
_REPEATED = re.compile(rb"((?:[^\s:]++:(?! ))?(?:[^\n:-]++|-(?!- )){1,24})(?<!-)[:-].*+\n\1[:-]")
_SEPARATOR = rb"(?::(?:\d{1,9}:){0,3}|-(?:\d{1,9}-){0,3})"
"""With the line's number, column and offset."""
_TWO_LINES = re.compile(rb"(.{0,4096}+\n)(.{0,%d})" % _HEAD)


class _FileNames(Substitution):
    def __init__(self) -> None:
        super().__init__(b"", _SEPARATOR, lambda _: b"")
        self.definition += _STEM.pattern.decode() + _REPEATED.pattern.decode()

    def chunk_end(self, data: bytes, start: int) -> int:
        end = start + _CHUNK
        if end >= len(data):
            return len(data)
        end = data.rfind(b"\n", end - _CHUNK // 2, end) + 1 or end
        lines = _TWO_LINES.match(data, end)
        if not lines:
            return min(len(data), end + _HEAD)
        return end if _shared_name(*lines.groups()) else lines.end(1)  # A file's last line needs the one above.

    def _split(self, chunk: bytes) -> list[bytes]:
        lines = chunk.splitlines(keepends=True)
        shared = [0, *map(_shared_name, lines, lines[1:]), 0]
        pieces: list[bytes] = []
        kept = position = 0
        for line, sizes in zip(lines, pairwise(shared), strict=False):
            if (size := max(sizes)) and (separator := self._pattern.match(line, size)):
                pieces += chunk[kept:position], line[: separator.end()]
                kept = position + separator.end()
            position += len(line)
        return [*pieces, chunk[kept:]]


def _shared_name(above: bytes, line: bytes) -> int:
    """The length of the path that begins both lines, or 0."""
    stem = _STEM.match(line, 0, _HEAD)
    if not stem:
        return 0
    # The first line of a tool's output may begin in the middle of a line of JSON.
    start = 0 if above.startswith(stem[0]) else above.rfind(b'"' + stem[0]) + 1 or above.rfind(b"'" + stem[0]) + 1
    name = _REPEATED.match(above[start : start + _HEAD].rstrip(b"\n") + b"\n" + line[:_HEAD])
    return len(name[1]) if name and name[1].strip(b"0123456789.:- ") else 0  # Not a date or a dashed number.


FILE_NAMES = _FileNames()
