"""The refusals of the guards in front of the compiler. None quotes a request, a header or a token."""

import math

from trusted_context_server.core.errors import Refusal


class Unauthenticated(Refusal):
    reason = "UNAUTHENTICATED"


class CallerNotListed(Refusal):
    reason = "CALLER_NOT_LISTED"

    def __init__(self) -> None:
        super().__init__("The server's policy does not list this caller.")


class NotPermitted(Refusal):
    reason = "NOT_PERMITTED"

    def __init__(self, field: str, description: str) -> None:
        super().__init__(f"{field}: {description}", field=field)


class RateLimited(Refusal):
    reason = "RATE_LIMITED"

    def __init__(self, limit: str, seconds: float) -> None:
        delay = max(1, math.ceil(1000 * seconds))
        super().__init__(f"The caller is over its rate limit of {limit}.", limit=limit, retry_after_ms=delay)
