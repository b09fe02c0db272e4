"""Says quickly whether a text holds any of some characters beyond ASCII."""

import re
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from typing import Any

from trusted_context_server.core.model import Check, never_stop
from trusted_context_server.core.text import CHUNK


class Characters:
    """One byte is found far faster than a pattern, so each pattern waits for the first byte of its characters."""

    def __init__(self, spellings: Iterable[bytes]) -> None:
        groups = groupby(sorted(spellings), itemgetter(0))
        self._groups = [(lead, re.compile(b"|".join(map(re.escape, group)))) for lead, group in groups]

    def any_in(self, data: bytes, check: Check = never_stop) -> bool:
        if not data.isascii():
            for lead, pattern in self._groups:
                if lead in data and matches_at(lead, pattern, data, check):
                    return True
        return False


def matches_at(opener: int, pattern: Any, data: bytes, check: Check) -> bool:
    """Whether a pattern matches that begins with this byte, and never reads past the next one."""
    start = data.find(opener)
    while start >= 0:
        end = data.find(opener, start + CHUNK)
        if pattern.search(data, start, end if end >= 0 else len(data)):
            return True
        check()
        start = end
    return False
