"""The hashes in a response."""

import hashlib
import hmac
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

from trusted_context_server.core.model import Check, Request, Trust, paced

_STEP = 1 << 20


@dataclass(frozen=True, slots=True)
class Hasher:
    """SHA-256, or HMAC-SHA-256 when there is a key."""

    key: bytes | None
    check: Check

    def __call__(self, data: bytes) -> str:
        if self.key is None and len(data) <= _STEP:
            self.check()
            return hashlib.sha256(data).hexdigest()
        state = hashlib.sha256() if self.key is None else hmac.new(self.key, digestmod="sha256")
        for start in range(0, len(data), _STEP):
            self.check()
            state.update(memoryview(data)[start : start + _STEP])
        return state.hexdigest()

    def of_all(self, texts: Sequence[bytes]) -> list[str]:
        if self.key is None and sum(map(len, texts)) <= 4 * _STEP:
            return [hashlib.sha256(text).hexdigest() for text in paced(texts, self.check)]
        return list(map(self, texts))


_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def canonical(value: object) -> bytes:
    """One unambiguous spelling of nested lists, strings and numbers."""
    return _encode(value).encode()


def digest_of(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def request_digest(request: Request, profile: str, hashes: Mapping[str, str], hasher: Hasher) -> str:
    """Serialized protobuf is not canonical, so this hashes the values, with the sources sorted."""
    sources = [
        (
            s.id,
            s.kind,
            hashes[s.id],
            s.trust,
            s.priority,
            s.required,
            (s.retrieved_at, s.valid_from, s.valid_until),
            (s.document_id, s.version, s.tenant, s.risk_score),
        )
        for s in sorted(request.sources, key=attrgetter("id"))
    ]
    hasher.check()
    texts = (hasher(request.system_instructions), hasher(request.task))
    settings = (profile, request.max_tokens, request.as_of, request.tenant, request.task_trust)
    agent: dict[str, object] = {
        "conversation": (given := request.conversation)
        and (given.format, hasher(given.messages_json), hasher(given.tools_json)),
        "repair": given and given.repair,
        "continued": given and given.continued,
        "user_trust": given and given.user_trust > Trust.USER,
        "context_digests": given and given.context_digests,
        "known_values": request.known_values and hasher(canonical(request.known_values)),
        "query": request.query and hasher(request.query),
        "tool_names": sorted(set(request.tool_names)),
        "prior_trust": request.prior_trust,
        "placeholder_key": request.placeholder_key and hasher(request.placeholder_key),
    }
    return hasher(canonical((texts, settings, sources, *(item for item in agent.items() if item[1]))))
