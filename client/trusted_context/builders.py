"""Requests written with plain Python values."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, TypedDict, TypeVar, Unpack

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from trusted_context.errors import invalid
from trusted_context.v1.compiler_pb2 import CompileRequest, ContextSource, Conversation, Format, TrustLevel

Trust = str | int
"""`"trusted"`, `"internal"`, `"user"`, `"untrusted"`, or a value of TrustLevel."""

# The `parse` methods of the SDKs add a second copy of a text, which is no part of a request and would not be redacted.
_PARSED_CALL = {"function": {"parsed_arguments": True}}
_PARSED_COPIES: dict[str, object] = {
    "parsed": True,
    "tool_calls": {"__all__": _PARSED_CALL},
    "content": {"__all__": {"parsed": True}},
    **_PARSED_CALL,
}
_M = TypeVar("_M", bound=Message)


@dataclass(frozen=True, kw_only=True)
class Source:
    """A ContextSource. Times need a time zone."""

    id: str
    kind: str
    content: str
    trust: Trust
    priority: int
    retrieved_at: datetime
    required: bool = False
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    document_id: str = ""
    version: int | None = None
    tenant: str = ""
    risk_score: float | None = None


class RequestFields(TypedDict, total=False):
    system_instructions: str
    task: str
    sources: Iterable[Source | ContextSource | Mapping[str, Any]]
    profile: str
    max_tokens: int | None
    as_of: datetime | None
    tenant: str
    task_trust: Trust | None
    conversation: Conversation | None
    tool_names: Sequence[str] | None
    prior_trust: Trust | None
    placeholder_key: str


def build_request(**values: Unpack[RequestFields]) -> CompileRequest:
    sources = values.pop("sources", None) or ()
    request = _filled(CompileRequest(), values, "")
    for index, source in enumerate(sources):
        if isinstance(source, ContextSource):
            request.sources.append(source)
        elif isinstance(source, Source):
            given = {field.name: getattr(source, field.name) for field in fields(source)}
            _filled(request.sources.add(), given, f"sources[{index}].")
        elif isinstance(source, Mapping):
            _filled(request.sources.add(), source, f"sources[{index}].")
        else:
            raise invalid(f"sources[{index}]", "must be a Source, a ContextSource or a dict")
    return request


def build_conversation(format: str | int, messages: Iterable[Any], tools: Iterable[Any] | None = None) -> Conversation:
    """From the lists that the provider's SDK takes. They may hold the SDK's own objects."""
    if isinstance(format, str):
        try:
            format = Format.Value("FORMAT_" + format.upper().replace("-", "_").removeprefix("FORMAT_"))
        except ValueError:
            raise invalid(
                "conversation.format", "must be openai_chat, openai_responses or anthropic_messages"
            ) from None
    fields = {"messages_json": _as_json(messages, "messages_json"), "tools_json": _as_json(tools or (), "tools_json")}
    return _filled(Conversation(), {"format": format, **fields}, "conversation.")


def _as_json(items: Iterable[Any], field: str) -> str:
    try:
        if not isinstance(items, str | bytes | Mapping):
            return json.dumps(list(items), default=_plain, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        pass
    raise invalid(f"conversation.{field}", "must be a list of JSON values or of the SDK's objects")


def _plain(item: Any) -> object:
    if hasattr(item, "model_dump"):
        # As the SDKs send their own objects back, less the nulls that their request types do not allow.
        hidden = _PARSED_COPIES | dict.fromkeys(getattr(item, "__api_exclude__", ()), True)
        return item.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True, exclude=hidden)
    if isinstance(item, Mapping):
        return dict(item)
    raise TypeError


def _filled(message: _M, values: Mapping[str, Any], prefix: str) -> _M:
    for name, value in values.items():
        path = prefix + name
        if name not in message.DESCRIPTOR.fields_by_name:
            raise invalid(path, "is not a known field")
        if value is None:
            continue
        try:
            if name == "tool_names" and isinstance(value, str):
                raise invalid(path, "must be a list of names")
            if isinstance(value, datetime):
                value = _timestamp(value, path)
            elif isinstance(value, str | bool) and name.endswith("trust"):  # Older protobuf takes True for trusted.
                value = _trust(str(value), path)
            message.MergeFrom(type(message)(**{name: value}))
        except (TypeError, ValueError, AttributeError, OverflowError):
            # Protobuf's own message quotes the value.
            raise invalid(path, "has the wrong type, is out of range or is not valid Unicode") from None
    return message


def _timestamp(moment: datetime, path: str) -> Timestamp:
    if moment.utcoffset() is None:
        raise invalid(path, "needs a time zone, as in datetime.now(UTC)")
    timestamp = Timestamp()
    timestamp.FromDatetime(moment)
    return timestamp


def _trust(name: str, path: str) -> int:
    try:
        return TrustLevel.Value("TRUST_LEVEL_" + name.upper().removeprefix("TRUST_LEVEL_"))
    except ValueError:
        raise invalid(path, "must be trusted, internal, user or untrusted") from None
