"""Turns a CompileRequest into the core's Request, noting each field that is missing or unknown."""

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp
from google.protobuf.unknown_fields import UnknownFieldSet

from trusted_context.v1 import compiler_pb2
from trusted_context.v1.compiler_pb2 import CompileRequest, ContextSource
from trusted_context_server.core.conversation.formats import FORMATS
from trusted_context_server.core.durations import SECOND
from trusted_context_server.core.errors import Violation
from trusted_context_server.core.model import Check, Conversation, Request, Source, Trust

_TRUSTS = {trust.value: trust for trust in Trust}
_YEARS_1_TO_9999 = range(-62_135_596_800, 253_402_300_800)


def decode_request(message: CompileRequest, check: Check) -> tuple[Request, list[Violation]]:
    """A field at fault gets a stand-in value, so that the rest can still be checked."""
    reader = _Reader()
    reader.refuse_unknown(message, "request")
    sources = []
    for index, source in enumerate(message.sources):
        check()
        reader.index = index
        sources.append(reader.source(source))
    reader.index = None
    request = Request(
        system_instructions=message.system_instructions.encode(),
        task=message.task.encode(),
        sources=tuple(sources),
        max_tokens=message.max_tokens if message.HasField("max_tokens") else None,
        as_of=reader.time(message.as_of, "as_of") if message.HasField("as_of") else None,
        tenant=message.tenant,
        task_trust=reader.trust(message.task_trust, "task_trust") if message.task_trust else Trust.USER,
        conversation=reader.conversation(message.conversation) if message.HasField("conversation") else None,
        tool_names=tuple(message.tool_names),
        prior_trust=reader.trust(message.prior_trust, "prior_trust") if message.prior_trust else None,
        placeholder_key=message.placeholder_key.encode(),
    )
    return request, reader.violations


class _Reader:
    def __init__(self) -> None:
        self.violations: list[Violation] = []
        self.index: int | None = None

    def fault(self, field: str, description: str) -> None:
        path = field if self.index is None else f"sources[{self.index}].{field}".removesuffix(".")
        self.violations.append(Violation(path, description))

    def refuse_unknown(self, message: Message, field: str) -> None:
        if len(unknown := UnknownFieldSet(message)):
            self.fault(field, f"has field number {unknown[0].field_number}, which this server does not know")

    def source(self, source: ContextSource) -> Source:
        self.refuse_unknown(source, "")
        has = source.HasField
        if not has("priority"):
            self.fault("priority", "is required; 0 to 100")
        if not (dated := has("retrieved_at")):
            self.fault("retrieved_at", "is required")
        return Source(
            source.id,
            source.kind,
            source.content.encode(),
            _TRUSTS.get(source.trust) or self.trust(source.trust, "trust"),
            source.priority,
            self.time(source.retrieved_at, "retrieved_at") if dated else 0,
            source.required,
            self.time(source.valid_from, "valid_from") if has("valid_from") else None,
            self.time(source.valid_until, "valid_until") if has("valid_until") else None,
            source.document_id,
            source.version if has("version") else None,
            source.tenant,
            source.risk_score if has("risk_score") else None,
        )

    def conversation(self, given: compiler_pb2.Conversation) -> Conversation:
        self.refuse_unknown(given, "conversation")
        if given.format not in FORMATS:
            self.fault("conversation.format", "must be FORMAT_OPENAI_CHAT, _OPENAI_RESPONSES or _ANTHROPIC_MESSAGES")
        return Conversation(given.format, given.messages_json.encode(), given.tools_json.encode())

    def trust(self, number: int, field: str) -> Trust:
        if number not in _TRUSTS:
            self.fault(field, "must be TRUST_LEVEL_TRUSTED, _INTERNAL, _USER or _UNTRUSTED")
        return _TRUSTS.get(number, Trust.UNTRUSTED)

    def time(self, timestamp: Timestamp, field: str) -> int:
        self.refuse_unknown(timestamp, field)
        seconds, nanos = timestamp.seconds, timestamp.nanos
        if seconds not in _YEARS_1_TO_9999 or not 0 <= nanos < SECOND:
            self.fault(field, "must be a time from year 1 to 9999, in seconds and nanoseconds")
        return seconds * SECOND + nanos
