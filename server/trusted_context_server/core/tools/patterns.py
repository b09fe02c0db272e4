"""Searches a text of any length for a pattern, and looks at the deadline meanwhile."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, AnyStr, Generic

from trusted_context_server.core.model import Check

STEP = 1 << 13
"""The places at which a pattern is tried between two checks."""


class Pattern(Generic[AnyStr]):
    """It finds what the plain pattern does, since each try sees the whole text. No match may be empty."""

    def __init__(self, source: AnyStr, flags: int = 0, compile_: Callable[..., Any] = re.compile) -> None:
        before, after = f"(?s:.{{0,{STEP - 1}}}?)(?=", ")"
        ahead = before + source + after if isinstance(source, str) else before.encode() + source + after.encode()
        self._plain: re.Pattern[AnyStr] = compile_(source, flags)
        self.fullmatch: Callable[[AnyStr], re.Match[AnyStr] | None] = self._plain.fullmatch
        self._up_to_a_match: re.Pattern[AnyStr] = compile_(ahead, flags)

    def search(self, text: AnyStr, check: Check, start: int = 0) -> re.Match[AnyStr] | None:
        while len(text) - start > STEP:
            check()
            if before := self._up_to_a_match.match(text, start):
                check()
                return self._plain.match(text, before.end())
            start += STEP
        check()
        return self._plain.search(text, start)

    def finditer(self, text: AnyStr, check: Check) -> Iterator[re.Match[AnyStr]]:
        position = 0
        while match := self.search(text, check, position):
            yield match
            position = match.end()

    def sub(self: "Pattern[str]", replace: Callable[[re.Match[str]], str], text: str, check: Check) -> str:
        matches: Iterator[re.Match[str]] = self.finditer(text, check)
        return spliced(text, ((match.start(), match.end(), replace(match)) for match in matches))


def spliced(text: str, edits: Iterator[tuple[int, int, str]]) -> str:
    """Each edit is a start, an end and what goes between them. They are in order."""

    def parts() -> Iterator[str]:
        position = 0
        for start, end, replacement in edits:
            yield text[position:start] + replacement
            position = end
        yield text[position:]

    return joined(parts())


def joined(parts: Iterator[str]) -> str:
    """A few hundred at a time, since a list of them all takes many times the memory of their text."""
    return "".join(map("".join, iter(lambda: list(islice(parts, 256)), [])))
