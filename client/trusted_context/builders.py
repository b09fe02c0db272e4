"""Requests written with plain Python values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, TypedDict, TypeVar, Unpack

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from trusted_context.errors import invalid
from trusted_context.v1.compiler_pb2 import CompileRequest, ContextSource, TrustLevel

Trust = str | int
"""`"trusted"`, `"internal"`, `"user"`, `"untrusted"`, or a value of TrustLevel."""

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


def _filled(message: _M, values: Mapping[str, Any], prefix: str) -> _M:
    for name, value in values.items():
        path = prefix + name
        if name not in message.DESCRIPTOR.fields_by_name:
            raise invalid(path, "is not a known field")
        if value is None:
            continue
        try:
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
