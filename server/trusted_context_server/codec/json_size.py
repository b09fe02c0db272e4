"""Refuses a JSON body with too many values before it is parsed. A value of two bytes takes a hundred in memory."""

import json

from trusted_context_server.core.errors import RAISING_MARKS, Refusal, RequestTooLarge
from trusted_context_server.core.model import Check, Limits
from trusted_context_server.core.scanning.json_outline import MARKS, has_more_marks, mark_limit


class TooManyValues(Refusal):
    reason = RequestTooLarge.reason

    def __init__(self, limit: int, what: str) -> None:
        super().__init__(f"The request has more than the limit of {limit} {what}.", limit=limit)


def limit_values(data: bytes, limits: Limits, check: Check) -> None:
    """The text need not be valid."""
    if not (encoding := json.detect_encoding(data)).startswith("utf-8"):
        data = data.decode(encoding, "replace").encode()  # In UTF-16, half of a character can look like a quote.
    if has_more_marks(data, limit := mark_limit(len(data), limits), check):
        raise TooManyValues(limit, f"{MARKS} for its size {RAISING_MARKS}")
