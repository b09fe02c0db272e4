"""Makes one text fit to be rendered: no hidden tag characters, no detected values, no forged tags.

The order matters. Each step reads what the one before left, so nothing that a removal joins goes unchecked.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from trusted_context_server.core.boundaries import (
    may_hold_tag_characters,
    may_hold_tags,
    tag_character_removals,
    tag_escapes,
)
from trusted_context_server.core.model import Check
from trusted_context_server.core.passage import Edit, Passage
from trusted_context_server.core.redaction.json_safe import Replacement, confined
from trusted_context_server.core.redaction.placeholders import Placeholders
from trusted_context_server.core.redaction.redactor import Redactor


@dataclass(frozen=True, slots=True)
class Sanitizer:
    redactor: Redactor
    placeholders: Placeholders
    max_json_depth: int
    check: Check

    def content(self, passage: Passage, *, keep_json: bool = True) -> Passage:
        """With `keep_json`, a text that was valid JSON still is."""
        return self.escaped(self.redacted(self.visible(passage), keep_json=keep_json))

    def visible(self, passage: Passage) -> Passage:
        if not may_hold_tag_characters(passage.data):
            return passage
        return passage.edited(tag_character_removals(passage.data, self.check), self.check)

    def redacted(self, passage: Passage, *, keep_json: bool = False) -> Passage:
        findings = self.redactor.find(passage.data, self.check)
        if findings is None:
            return passage
        if keep_json:
            replacements = confined(passage.data, findings, self.max_json_depth, self.check)
        else:
            replacements = (Replacement(*finding) for finding in findings)
        return passage.edited(self._edits(passage.data, replacements), self.check)

    def escaped(self, passage: Passage) -> Passage:
        if not may_hold_tags(passage.data):
            return passage
        return passage.edited(tag_escapes(passage.data, self.check), self.check)

    def _edits(self, data: bytes, replacements: Iterable[Replacement]) -> Iterator[Edit]:
        for start, end, type_, quoted in replacements:
            placeholder = self.placeholders.of(type_, data[start:end], self.check)
            yield Edit(start, end, b'"%s"' % placeholder.text if quoted else placeholder.text, placeholder)
