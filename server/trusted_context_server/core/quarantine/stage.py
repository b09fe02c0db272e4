"""Decides which sources are quarantined."""

from collections.abc import Iterable

from trusted_context_server.core.model import Check, Decision, Reason, RuleMatch, Ruling, Source
from trusted_context_server.core.quarantine.rules import RISK_RULE
from trusted_context_server.core.quarantine.screen import Screen
from trusted_context_server.core.quarantine.settings import QuarantinePolicy

_FIELDS = ("content", "id", "kind")


def find_matches(
    sources: Iterable[Source], policy: QuarantinePolicy, screen: Screen, check: Check
) -> dict[str, tuple[RuleMatch, ...]]:
    """The matches of each screened source that has any."""
    screened = [(source, _texts(source)) for source in sources if source.trust.label in policy.trust_levels]
    distinct = list(dict.fromkeys(text for _, texts in screened for text in texts))
    alarms = dict(zip(distinct, screen.inspect(distinct, check), strict=True))
    found = {}
    for source, texts in screened:
        check()
        matches = [
            RuleMatch(rule_id, field, start, end)
            for field, text in zip(_FIELDS, texts, strict=True)
            for rule_id, start, end in sorted(alarms[text])
        ]
        if source.risk_score is not None and source.risk_score >= policy.risk_threshold:
            matches.append(RuleMatch(RISK_RULE, "risk_score", 0, 0))
        if matches:
            found[source.id] = tuple(matches)
    return found


def quarantine(matches: dict[str, tuple[RuleMatch, ...]], policy: QuarantinePolicy) -> dict[str, Ruling]:
    if policy.mode == "report":
        return {}
    return {source_id: ruling_for(found, policy) for source_id, found in matches.items()}


def ruling_for(matches: Iterable[RuleMatch], policy: QuarantinePolicy) -> Ruling:
    if rule_ids := sorted({match.rule_id for match in matches} - {RISK_RULE}):
        return Ruling(Decision.QUARANTINED, Reason.RULE_MATCHED, f"It matches {', '.join(rule_ids)}.")
    detail = f"Its risk_score is at or above the threshold of {policy.risk_threshold:g}."
    return Ruling(Decision.QUARANTINED, Reason.RISK_SCORE, detail)


def _texts(source: Source) -> tuple[bytes, bytes, bytes]:
    return source.content, source.id.encode(), source.kind.encode()
