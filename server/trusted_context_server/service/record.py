"""What logs, spans and metrics know of a call."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from google.rpc import code_pb2

from trusted_context.v1.compiler_pb2 import CompileResponse, Decision

Transport = Literal["grpc", "http"]
HTTP_ROUTE = "/v1/context/compile"
DECISIONS = {number: name.removeprefix("DECISION_").lower() for name, number in Decision.items()}


@dataclass(slots=True)
class Record:
    """Nothing in it comes from a request but numbers. The caller and the profile are names in the policy."""

    transport: Transport
    seconds: float = 0.0
    caller: str = ""
    code: int = code_pb2.UNKNOWN
    reason: str = ""
    profile: str = ""
    counts: dict[str, int] = field(default_factory=dict)

    def count(self, response: CompileResponse) -> None:
        manifest = response.manifest
        entries = manifest.entries[:]
        decisions = Counter([entry.decision for entry in entries])
        redactions = sum(manifest.task_redactions.values()) + sum([entry.redaction_count for entry in entries])
        self.profile = manifest.profile
        self.counts = self.counts | {
            "sources": len(entries),
            "tokens": response.token_count,
            "max_tokens": manifest.max_tokens,
            "redactions": redactions,
            **{DECISIONS[decision]: count for decision, count in decisions.items()},
        }
