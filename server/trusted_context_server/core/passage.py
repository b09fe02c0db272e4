"""Text on its way into the context, which remembers where its placeholders are."""

from collections.abc import Iterable
from typing import NamedTuple

from trusted_context_server.core.model import Check


class Mark(NamedTuple):
    """A placeholder."""

    start: int
    end: int
    type: str


class Edit(NamedTuple):
    start: int
    end: int
    text: bytes
    type: str = ""
    """Set when the text is a placeholder."""


class Passage(NamedTuple):
    data: bytes
    marks: tuple[Mark, ...] = ()

    def edited(self, edits: Iterable[Edit], check: Check) -> "Passage":
        """The edits are in order and do not overlap. A placeholder that one touches is forgotten."""
        output, marks = bytearray(), []
        position = upcoming = 0
        for edit in edits:
            check()
            shift = len(output) - position
            while upcoming < len(self.marks) and (mark := self.marks[upcoming]).start < edit.end:
                if mark.end <= edit.start:
                    marks.append(Mark(mark.start + shift, mark.end + shift, mark.type))
                upcoming += 1
            output += memoryview(self.data)[position : edit.start]
            if edit.type:
                marks.append(Mark(len(output), len(output) + len(edit.text), edit.type))
            output += edit.text
            position = edit.end
        if not position:
            return self
        shift = len(output) - position
        marks += (Mark(mark.start + shift, mark.end + shift, mark.type) for mark in self.marks[upcoming:])
        output += memoryview(self.data)[position:]
        return Passage(bytes(output), tuple(marks))


def redaction_counts(*passages: Passage) -> dict[str, int]:
    counts: dict[str, int] = {}
    for passage in passages:
        for mark in passage.marks:
            counts[mark.type] = counts.get(mark.type, 0) + 1
    return counts
