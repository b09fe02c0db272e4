"""The errors that leave the core. None holds request text, a source's id aside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from trusted_context_server.core.model import Ruling

_LISTED_VIOLATIONS = 12
_QUOTED_ID_CHARACTERS = 60
RAISING_MARKS = "(a max_messages above 10000 raises it)"
"""Ends a refusal for too many JSON marks, whose limit has no setting of its own."""


@dataclass(frozen=True, slots=True)
class Violation:
    field: str
    description: str


class Refusal(Exception):
    """A call that gets no context. `reason` is a value of the contract's ErrorReason, less its prefix."""

    reason = "INTERNAL"

    def __init__(self, message: str, **metadata: str | int) -> None:
        super().__init__(message)
        self.metadata = {key: str(value) for key, value in metadata.items()}


class InvalidRequest(Refusal):
    reason = "INVALID_REQUEST"

    def __init__(self, violations: Sequence[Violation]) -> None:
        self._all = violations
        first, others = violations[0], len(violations) - 1
        super().__init__(f"{first.field}: {first.description}" + (f" (and {others} more)" if others else ""))
        self.violations = tuple(violations[:_LISTED_VIOLATIONS])
        if len(violations) > _LISTED_VIOLATIONS:
            self.metadata["more_violations"] = str(len(violations) - _LISTED_VIOLATIONS)

    def within(self, field: str) -> "InvalidRequest":
        """The same, for a request that is a field of another."""
        return InvalidRequest(
            [
                replace(fault, field=field if fault.field == "request" else f"{field}.{fault.field}")
                for fault in self._all
            ]
        )


class MalformedRequest(InvalidRequest):
    reason = "MALFORMED_REQUEST"


class InstructionsTooLarge(Refusal):
    reason = "INSTRUCTIONS_TOO_LARGE"

    def __init__(self, needed: int, allowed: int, limit: str) -> None:
        super().__init__(
            f"The instructions and the task need {needed} tokens; {limit} allows {allowed}.",
            tokens_needed=needed,
            tokens_allowed=allowed,
        )


class RequiredSourceExcluded(Refusal):
    reason = "REQUIRED_SOURCE_EXCLUDED"

    def __init__(self, source_id: str, ruling: Ruling) -> None:
        # The ruling's detail stays out: it may name the source's kind.
        cause = ruling.reason.name.lower().replace("_", " ")
        super().__init__(
            f"Required source {_quoted(source_id)} is {ruling.decision.name.lower()} ({cause}).",
            source_id=source_id,
            decision=f"DECISION_{ruling.decision.name}",
            reason=f"REASON_{ruling.reason.name}",
        )


class RequiredSourceDoesNotFit(Refusal):
    reason = "REQUIRED_SOURCE_DOES_NOT_FIT"

    def __init__(self, source_id: str, needed: int, allowed: int) -> None:
        super().__init__(
            f"Required source {_quoted(source_id)} does not fit: with everything else that is required the context "
            f"needs {needed} tokens, {needed - allowed} more than the budget of {allowed}.",
            source_id=source_id,
            tokens_needed=needed,
            tokens_allowed=allowed,
            shortfall=needed - allowed,
        )


class ConversationDoesNotFit(Refusal):
    reason = "CONVERSATION_DOES_NOT_FIT"

    def __init__(self, needed: int, allowed: int) -> None:
        super().__init__(
            f"The instructions, tools, required sources, latest user message and last exchange need {needed} tokens, "
            f"{needed - allowed} more than the budget of {allowed}.",
            tokens_needed=needed,
            tokens_allowed=allowed,
            shortfall=needed - allowed,
        )


class RequestTooLarge(Refusal):
    reason = "REQUEST_TOO_LARGE"

    def __init__(self, limit: int) -> None:
        super().__init__(f"The request is larger than the limit of {limit} bytes (max_request_bytes).", limit=limit)


class TooManySources(Refusal):
    reason = "TOO_MANY_SOURCES"

    def __init__(self, limit: int) -> None:
        super().__init__(f"The request has more than the limit of {limit} sources (max_sources).", limit=limit)


class TooManyMessages(Refusal):
    reason = "TOO_MANY_MESSAGES"

    def __init__(self, limit: int) -> None:
        super().__init__(
            f"The request has more than the limit of {limit} messages, tools or approvals (max_messages).", limit=limit
        )


class TooManyCalls(Refusal):
    reason = "TOO_MANY_CALLS"

    def __init__(self, limit: int, what: str = "calls (max_calls)") -> None:
        super().__init__(f"The request has more than the limit of {limit} {what}.", limit=limit)


class DetectorFailed(Refusal):
    def __init__(self) -> None:
        super().__init__("A detector could not finish, so no context was compiled.")


def _quoted(source_id: str) -> str:
    """Short enough that a status with the whole id in its metadata stays under 4 KB."""
    shown = source_id[:_QUOTED_ID_CHARACTERS].encode()[: 2 * _QUOTED_ID_CHARACTERS].decode(errors="ignore")
    return f"'{shown}'" if shown == source_id else f"'{shown}...'"
