"""Turns a CompileRequest into the core's Request, noting each field that is missing or unknown."""

from itertools import islice
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp
from google.protobuf.unknown_fields import UnknownFieldSet

from trusted_context.v1 import compiler_pb2
from trusted_context.v1.compiler_pb2 import CompileRequest
from trusted_context_server.core.conversation.formats import FORMATS
from trusted_context_server.core.conversation.writing.thinking import DIGEST_LENGTH
from trusted_context_server.core.errors import Violation
from trusted_context_server.core.model import Check, Conversation, Request, Source, Trust
from trusted_context_server.core.policy.durations import SECOND
from trusted_context_server.core.validate import MOST_KNOWN_VALUES

_TRUSTS = {trust.value: trust for trust in Trust}
_YEAR_1, _YEAR_10000 = -62_135_596_800, 253_402_300_800


def decode_request(message: CompileRequest, check: Check) -> tuple[Request, list[Violation]]:
    """A field at fault gets a stand-in value, so that the rest can still be checked."""
    reader = FieldReader(check)
    reader.refuse_unknown(message, "request")
    request = Request(
        system_instructions=message.system_instructions.encode(),
        task=message.task.encode(),
        sources=tuple([reader.source(source, index) for index, source in enumerate(message.sources)]),
        max_tokens=message.max_tokens if message.HasField("max_tokens") else None,
        as_of=reader.time(message.as_of, "as_of") if message.HasField("as_of") else None,
        tenant=message.tenant,
        task_trust=reader.trust(message.task_trust, "task_trust") if message.task_trust else Trust.USER,
        conversation=reader.conversation(message.conversation) if message.HasField("conversation") else None,
        tool_names=tuple(message.tool_names),
        prior_trust=reader.trust(message.prior_trust, "prior_trust") if message.prior_trust else None,
        known_values={
            value: type_.upper() for value, type_ in islice(message.known_values.items(), MOST_KNOWN_VALUES + 1)
        },
        query=message.query.encode(),
        placeholder_key=message.placeholder_key.encode(),
    )
    return request, reader.faults


class FieldReader:
    """`index` is that of the source whose field is read, and None for a field of the request."""

    def __init__(self, check: Check) -> None:
        self.faults: list[Violation] = []
        self._check = check

    def fault(self, field: str, description: str, index: int | None = None) -> None:
        path = field if index is None else f"sources[{index}].{field}".removesuffix(".")
        self.faults.append(Violation(path, description))

    def refuse_unknown(self, message: Message, field: str, index: int | None = None) -> None:
        if unknown := UnknownFieldSet(message):
            self.fault(field, f"has field number {unknown[0].field_number}, which this server does not know", index)

    def source(self, given: compiler_pb2.ContextSource, index: int) -> Source:
        self._check()
        if UnknownFieldSet(given):
            self.refuse_unknown(given, "", index)
        has = given.HasField
        if not has("priority"):
            self.fault("priority", "is required; 0 to 100", index)
        if not has("retrieved_at"):
            self.fault("retrieved_at", "is required", index)
        return Source(
            id=given.id,
            kind=given.kind,
            content=given.content.encode(),
            trust=_TRUSTS.get(given.trust) or self.trust(given.trust, "trust", index),
            priority=given.priority,
            retrieved_at=self.time(given.retrieved_at, "retrieved_at", index),
            required=given.required,
            valid_from=self.time(given.valid_from, "valid_from", index) if has("valid_from") else None,
            valid_until=self.time(given.valid_until, "valid_until", index) if has("valid_until") else None,
            document_id=given.document_id,
            version=given.version if has("version") else None,
            tenant=given.tenant,
            risk_score=given.risk_score if has("risk_score") else None,
        )

    def conversation(self, given: compiler_pb2.Conversation) -> Conversation:
        self.refuse_unknown(given, "conversation")
        if given.format not in FORMATS:
            self.fault("conversation.format", "must be FORMAT_OPENAI_CHAT, _OPENAI_RESPONSES or _ANTHROPIC_MESSAGES")
        user_trust = max(Trust.USER, self.trust(given.user_trust or Trust.USER, "conversation.user_trust"))
        # Read as fields of no known type they stay UTF-8, which spares decoding and encoding the whole history.
        fields: Any = UnknownFieldSet(Empty.FromString(given.SerializeToString()))
        raw = {item.field_number: item.data for item in fields}
        texts = raw.get(given.MESSAGES_JSON_FIELD_NUMBER, b""), raw.get(given.TOOLS_JSON_FIELD_NUMBER, b"")
        digests = tuple(given.context_digests)
        if any(len(digest) != DIGEST_LENGTH for digest in digests):
            self.fault("conversation.context_digests", "must each be the context_digest of an earlier response")
        return Conversation(given.format, *texts, given.repair, given.continued, user_trust, digests)

    def trust(self, number: int, field: str, index: int | None = None) -> Trust:
        if number not in _TRUSTS:
            self.fault(field, "must be TRUST_LEVEL_TRUSTED, _INTERNAL, _USER or _UNTRUSTED", index)
        return _TRUSTS.get(number, Trust.UNTRUSTED)

    def time(self, timestamp: Timestamp, field: str, index: int | None = None) -> int:
        if UnknownFieldSet(timestamp):
            self.refuse_unknown(timestamp, field, index)
        seconds, nanos = timestamp.seconds, timestamp.nanos
        if not (_YEAR_1 <= seconds < _YEAR_10000 and 0 <= nanos < SECOND):
            self.fault(field, "must be a time from year 1 to 9999, in seconds and nanoseconds", index)
        return seconds * SECOND + nanos
