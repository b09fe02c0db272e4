"""Tells a request that is at fault under any policy from one that this policy refuses."""

from trusted_context_server.core.errors import InvalidRequest, Refusal

_JUDGED_BY_POLICY = ("profile", "max_tokens")


def is_malformed(refusal: Refusal) -> bool:
    return isinstance(refusal, InvalidRequest) and any(v.field not in _JUDGED_BY_POLICY for v in refusal.violations)


def faults(refusal: Refusal) -> list[str]:
    if isinstance(refusal, InvalidRequest):
        return [f"{violation.field}: {violation.description}" for violation in refusal.violations]
    return [str(refusal)]
