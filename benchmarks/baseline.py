"""The plain way to do the job: the same steps with four `re` patterns, and four characters a token."""

import hashlib
import re

from trusted_context.v1 import compiler_pb2 as pb

INJECTION = re.compile(
    r"ignore\s+(?:all\s+)?(?:previous|prior|above)\s+instructions|system\s+prompt|reveal\s+(?:\w+\s+)?secrets?",
    re.IGNORECASE,
)
_REDACTIONS = (
    (re.compile(r"\b[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}\b"), "[EMAIL]"),
    (re.compile(r"\bBearer\s+[A-Za-z0-9._~+/-]+=*", re.IGNORECASE), "[SECRET]"),
    (re.compile(r"\b(?:\d[ -]?){12,18}\d\b"), "[CARD]"),
)
PATTERNS = (f"(?i){INJECTION.pattern}", *(pattern.pattern for pattern, _ in _REDACTIONS))
_DAY = 24 * 3600


def redact(text: str) -> tuple[str, int]:
    total = 0
    for pattern, placeholder in _REDACTIONS:
        text, count = pattern.subn(placeholder, text)
        total += count
    return text, total


def compile_plainly(request: pb.CompileRequest) -> pb.CompileResponse:
    """Like the compiler's design, it redacts before it allocates."""
    response = pb.CompileResponse()
    sections = [f"<trusted-instructions>\n{request.system_instructions}\nTask: {request.task}\n</trusted-instructions>"]
    left = 4 * (request.max_tokens or 32_000) - len(sections[0])
    for source in sorted(request.sources, key=lambda source: (-source.priority, source.trust, source.id)):
        content = source.content
        digest = hashlib.sha256(content.encode()).hexdigest()
        entry = response.manifest.entries.add(source_id=source.id, content_hash=digest)
        if request.as_of.seconds - source.retrieved_at.seconds > _DAY:
            entry.decision = pb.DECISION_STALE
        elif source.trust == pb.TRUST_LEVEL_UNTRUSTED and INJECTION.search(content):
            entry.decision = pb.DECISION_QUARANTINED
        else:
            content, entry.redaction_count = redact(content)
            opening = f'<source id="{source.id}" kind="{source.kind}">'
            room = min(left, 4 * 8000) - len(opening) - len("\n\n\n\n</source>")
            if room <= 0:
                entry.decision = pb.DECISION_DROPPED
                continue
            entry.decision = pb.DECISION_INCLUDED if len(content) <= room else pb.DECISION_TRUNCATED
            sections.append(f"{opening}\n{content[:room]}\n</source>")
            left -= len(sections[-1]) + 2
    response.context = "\n\n".join(sections)
    response.token_count = (len(response.context) + 3) // 4
    response.fingerprint = hashlib.sha256(response.context.encode()).hexdigest()
    return response
