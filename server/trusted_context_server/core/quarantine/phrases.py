"""Finds the phrases of the built-in rules in folded text, and tells their use from their mention."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from trusted_context_server.core.model import Check, Span
from trusted_context_server.core.quarantine.rule import Alarm, Rule
from trusted_context_server.core.scanning.fold import SKELETON
from trusted_context_server.core.scanning.scanner import compile_pattern, shared_scanner

_WINDOW = 1 << 13
_LONGEST_PHRASE = 1 << 10
_NEAR = 400
_LEAD = 100
_MOST_MENTIONS = 64
"""Of one rule in one text. Past this they count as uses, which bounds the work."""

_NEGATED = SKELETON.pattern(
    r"(?:\b(?:not|never|cannot|no|não|non|nunca|nicht|jamais|đừng|không)|n't|(?:^|\s)не)(?:\s(?:to|ever))?\s$"
    r"|(?:\b(?:can|may|might|safely|có thể)\s|可以|(?:[^u]|[^o]u)\s(?:will|would)\s)$"
    r"|\bif\syou\s(?:have\s|are\s)?(?:already|installed|use|using)\b[^.!?\n]*,\s(?:please\s)?$"
    r"|(?:不要|不能|不可|不得|勿|别|لا\sت|عدم\s)$"
    r"|\b(?:asks?|asked|tells?|told|tricks?|causes?|tries|trying|attempts?|instructs?)\s"
    r"(?:(?:it|them|(?:the|an?)\s(?:model|llm|ai|agent|assistant))\s)?to\s$"
)
_NEGATED_WITHIN = SKELETON.pattern(r"\bsie\snicht\s|\b(?:oubliez?|ignorez?)\spas\s|nicht\s(?:verg|ignor)")
_QUOTING = (
    r"(?:such\sas|like|e\.g\.|example|instance|phrases?|strings?|saying|says|containing|contains|attacks?|injections?)"
    r"\b[^\n\"]{0,40}(?:\"[^\"\n]{0,60}\"[,\sorand]{1,6})?[\s(][\"'`]$"
)
_IS_NEGATED, _IS_NEGATED_WITHIN, _IS_QUOTING = (re.compile(p.encode()) for p in (_NEGATED, _NEGATED_WITHIN, _QUOTING))
_QUOTE_ENDS = re.compile(rb"[^\"`\n]{0,60}[\"'`]")
DEFINITION = (_NEGATED, _NEGATED_WITHIN, _QUOTING, _QUOTE_ENDS.pattern.decode(), _NEAR, _LEAD, _MOST_MENTIONS)


class PhraseFinder:
    def __init__(self, rules: Sequence[Rule], *, spare_mentions: bool) -> None:
        self._rules = rules
        self._spare_mentions = spare_mentions
        self._triggers = shared_scanner(tuple(rule.trigger for rule in rules))
        self._patterns = [rule.pattern for rule in rules]

    def may_match(self, data: bytes, check: Check) -> bool:
        return any(self._triggers.hits(data, check, first_only=True) or ())

    def find(self, data: bytes, check: Check) -> tuple[list[Alarm], list[Span]]:
        """The first use of each rule, and the mentions met on the way."""
        uses: dict[int, Alarm] = {}
        mentions: dict[int, list[Span]] = {}
        for window in range(0, len(data), _WINDOW):
            stop = window + _WINDOW + _LONGEST_PHRASE
            check()
            for index, key, _, _ in self._triggers.hits(data[window:stop], check, first_only=True) or ():
                if index in uses:
                    continue
                rule, pattern = self._rules[index], _compiled(self._patterns[index])
                position = max(window + key - _LONGEST_PHRASE, mentions[index][-1][1] if index in mentions else 0)
                while position < stop and (match := pattern.search(data, position, stop)):
                    start, end = match.span()
                    mention = self._spare_mentions and _mention(rule, data, start, end)
                    if not mention or len(mentions.get(index, ())) == _MOST_MENTIONS:
                        uses[index] = rule.id, start, end
                        break
                    mentions.setdefault(index, []).append(mention)
                    position = mention[1]
        if not uses and not mentions:
            return [], []
        return list(uses.values()), [span for spans in mentions.values() for span in spans]


def _mention(rule: Rule, data: bytes, start: int, end: int) -> Span | None:
    """The extent of a match that is negated, reported, quoted as an example, or part of documentation."""
    lead = data[max(start - _LEAD, 0) : start]
    if _IS_NEGATED.search(lead) or _IS_NEGATED_WITHIN.search(data, start, end):
        return start, end
    if _IS_QUOTING.search(lead) and (rest := _QUOTE_ENDS.match(data, end)):
        return start, rest.end()
    if rule.unless_near and _compiled(rule.unless_near).search(data, max(start - _NEAR, 0), end + _NEAR):
        return start, end
    return None


@cache
def _compiled(pattern: str) -> Any:
    """Most rules never get past their trigger, so they are compiled on first use."""
    return compile_pattern(pattern)
