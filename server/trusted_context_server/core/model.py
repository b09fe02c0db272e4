"""The values that go into and come out of the compiler.

Text that is scanned or rendered is UTF-8 bytes, because RE2, the hashes and the manifest's offsets all work on bytes.
Times are nanoseconds since the Unix epoch. Enum numbers are those of the contract. What is made once for each
source is a named tuple or has `Final` fields, because a frozen dataclass takes several times as long to make.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import chain
from types import MappingProxyType
from typing import Final, NamedTuple, TypeVar

Check = Callable[[], None]
"""Called between steps of a few milliseconds each. It raises to stop the compiler."""

Span = tuple[int, int]

CACHE_ENTRIES = 32_768
SHORTEST_KEY = 16
"""In bytes, for every HMAC key."""
_PACE = 256
_T = TypeVar("_T")


def never_stop() -> None:
    """The check of a caller that has no deadline."""


def paced(items: Sequence[_T], check: Check) -> Iterable[_T]:
    """The items, with a check before every few hundred. For a loop whose steps take microseconds."""
    if len(items) <= _PACE:
        check()
        return items

    def batches() -> Iterator[Sequence[_T]]:
        for start in range(0, len(items), _PACE):
            check()
            yield items[start : start + _PACE]

    return chain.from_iterable(batches())


class Trust(IntEnum):
    """A higher number is weaker."""

    TRUSTED = 1
    INTERNAL = 2
    USER = 3
    UNTRUSTED = 4

    @property
    def label(self) -> str:
        return _TRUST_LABELS[self]


_TRUST_LABELS = {trust: trust.name.lower() for trust in Trust}


class Decision(IntEnum):
    INCLUDED = 1
    TRUNCATED = 2
    DROPPED = 3
    STALE = 4
    QUARANTINED = 5
    DUPLICATE = 6
    SUPERSEDED = 7
    DENIED = 8


class Reason(IntEnum):
    FITS = 1
    REQUIRED = 2
    SOURCE_CAP = 3
    TRUST_SHARE = 4
    BUDGET = 5
    BLANK = 6
    TOO_OLD = 7
    EXPIRED = 8
    NOT_YET_VALID = 9
    RETRIEVED_IN_FUTURE = 10
    RULE_MATCHED = 11
    RISK_SCORE = 12
    SAME_CONTENT = 13
    NEWER_VERSION = 14
    OTHER_TENANT = 15
    HISTORY_SHARE = 16
    INSTRUCTIONS = 17
    REPAIRED = 18
    CLEARED = 19


class Repair(IntEnum):
    CALL_ANSWERED = 1
    RESULT_DROPPED = 2
    RESULT_MOVED = 3
    ID_REPLACED = 4
    SURROGATE_REPLACED = 5
    EMPTY_DROPPED = 6
    REASONING_DROPPED = 7
    CALL_DROPPED = 8
    THINKING_DROPPED = 9
    CITATION_DROPPED = 10


class Verdict(IntEnum):
    ALLOW = 1
    CONFIRM = 2
    DENY = 3


@dataclass(frozen=True, slots=True)
class Limits:
    max_request_bytes: int = 16 * 1024 * 1024
    max_sources: int = 10_000
    max_json_depth: int = 100
    max_messages: int = 10_000
    max_calls: int = 1024


@dataclass(slots=True)
class Source:
    id: Final[str]
    kind: Final[str]
    content: Final[bytes]
    trust: Final[Trust]
    priority: Final[int]
    retrieved_at: Final[int]
    required: Final[bool]
    valid_from: Final[int | None]
    valid_until: Final[int | None]
    document_id: Final[str]
    version: Final[int | None]
    tenant: Final[str]
    risk_score: Final[float | None]


@dataclass(frozen=True, slots=True)
class Conversation:
    format: int
    messages_json: bytes
    tools_json: bytes = b""
    repair: bool = False
    continued: bool = False
    user_trust: Trust = Trust.USER
    context_digests: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Request:
    system_instructions: bytes
    task: bytes
    sources: tuple[Source, ...] = ()
    max_tokens: int | None = None
    as_of: int | None = None
    tenant: str = ""
    task_trust: Trust = Trust.USER
    conversation: Conversation | None = None
    tool_names: tuple[str, ...] = ()
    prior_trust: Trust | None = None
    placeholder_key: bytes = b""
    query: bytes = b""
    known_values: Mapping[str, str] = field(default_factory=dict)


class Ruling(NamedTuple):
    """What was decided about one input, and why."""

    decision: Decision
    reason: Reason
    detail: str
    related_id: str = ""


class RuleMatch(NamedTuple):
    rule_id: str
    field: str
    start: int
    end: int


@dataclass(slots=True)
class Entry:
    source: Final[Source]
    ruling: Final[Ruling]
    priority: Final[int]
    content_hash: Final[str]
    content_bytes: Final[int]
    matches: Final[tuple[RuleMatch, ...]]
    tokens: Final[int]
    redactions: Final[Mapping[str, int] | None]
    rendered_id: Final[str]
    kept: Final[tuple[Span, ...]]


class MessageEntry(NamedTuple):
    position: int
    role: str
    trust: Trust
    ruling: Ruling
    content_hash: str
    unscanned: bool
    matches: tuple[RuleMatch, ...]
    tokens: int = 0
    redactions: Mapping[str, int] = MappingProxyType({})
    repairs: tuple[Repair, ...] = ()
    kept: tuple[Span, ...] = ()


class ToolVerdict(NamedTuple):
    name: str
    verdict: Verdict
    min_trust: Trust
    restore: tuple[str, ...]
    detail: str = ""
    rule_ids: tuple[str, ...] = ()
    sha256: str = ""


@dataclass(frozen=True, slots=True)
class Manifest:
    entries: tuple[Entry, ...]
    profile: str
    policy_digest: str
    tokenizer: str
    tokens_exact: bool
    max_tokens: int
    evaluated_at: int
    lowest_trust: Trust
    request_digest: str
    hashes_keyed: bool
    instructions_hash: str
    instructions_tokens: int
    task_hash: str
    task_tokens: int
    task_redactions: Mapping[str, int]
    task_entry: MessageEntry | None
    budget: Mapping[str, int]
    messages: tuple[MessageEntry, ...]
    tools: tuple[ToolVerdict, ...]


@dataclass(frozen=True, slots=True)
class Result:
    context: bytes
    token_count: int
    fingerprint: str
    cache_key: str
    manifest: Manifest
    placeholders: Mapping[str, str]
    context_digest: str = ""
