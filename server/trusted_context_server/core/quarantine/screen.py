"""Runs a profile's quarantine rules over texts."""

from collections.abc import Sequence

from trusted_context_server.core.model import Check
from trusted_context_server.core.policy import QuarantinePolicy
from trusted_context_server.core.quarantine.rules import RULES
from trusted_context_server.core.scanning.escapes import squeezed, unescaped, web_decoded
from trusted_context_server.core.scanning.fold import SKELETON
from trusted_context_server.core.scanning.scanner import Scanner
from trusted_context_server.core.scanning.view import View

Alarm = tuple[str, int, int]
"""A rule's id, and the offsets of its first match in the text as given."""


class Screen:
    def __init__(self, policy: QuarantinePolicy) -> None:
        self._rules = RULES
        self._scanner = Scanner([SKELETON.pattern(rule.pattern) for rule in self._rules])
        self.rule_set = [SKELETON.digest, *((rule.id, rule.pattern) for rule in self._rules)]

    def inspect(self, texts: Sequence[bytes], check: Check) -> list[list[Alarm]]:
        """The alarms of each text. What one text raises does not depend on the others."""
        return [self._alarms(text, check) for text in texts]

    def _alarms(self, text: bytes, check: Check) -> list[Alarm]:
        view = squeezed(web_decoded(unescaped(View(text), check), check).through(SKELETON, check), check)
        hits = self._scanner.hits(view.data, check, first_only=True) or ()
        return [(self._rules[hit.pattern].id, *view.origin(hit.start, hit.end)) for hit in hits]
