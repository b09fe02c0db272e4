"""One conversation with an agent, which carries trust and placeholders from turn to turn."""

import json
import secrets
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar, Unpack

from trusted_context.builders import RequestFields, build_conversation, build_request
from trusted_context.client import AsyncClient
from trusted_context.errors import ToolDenied
from trusted_context.sinks import authorize_call, restore_text
from trusted_context.v1.compiler_pb2 import CompileRequest, CompileResponse, TrustLevel

_Client = TypeVar("_Client")


class Compiles(Protocol):
    """A Client, or the server package's Compiler."""

    def compile(self, request: CompileRequest, /) -> CompileResponse: ...


@dataclass
class SessionState:
    """What to store, with `dataclasses.asdict`, to resume a conversation. It holds personal data and a secret."""

    placeholder_key: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)
    lowest_trust: int = TrustLevel.TRUST_LEVEL_UNSPECIFIED
    placeholders: dict[str, str] = field(default_factory=dict, repr=False)


class _Session(Generic[_Client]):
    def __init__(
        self, client: _Client, format: str | int, *, state: SessionState | None = None, **fields: Unpack[RequestFields]
    ) -> None:
        """`format` is "openai_chat", "openai_responses" or "anthropic_messages". The fields go into every request."""
        self._client = client
        self._format = format
        self._fields = fields
        if fields.get("sources"):
            fields["sources"] = list(fields["sources"])
        self.state = state or SessionState()
        self.response: CompileResponse | None = None
        """That of the latest turn."""

    def authorize(self, name: str, arguments: str | Mapping[str, Any], *, confirmed: bool = False) -> Any:
        """The arguments to run a tool with, placeholders restored. Raises a ToolCallStopped if it must not run."""
        if self.response is None:
            raise ToolDenied("No turn has been compiled, so no tool has a verdict.")
        return authorize_call(self.response.manifest, name, arguments, self.state.placeholders, confirmed=confirmed)

    def restore(self, answer: str, types: Collection[str] | None = None) -> str:
        return restore_text(answer, self.state.placeholders, types)

    def _request(self, messages: Iterable[Any], tools: Iterable[Any] | None, fields: RequestFields) -> CompileRequest:
        # A turn that fails must not leave the verdicts of the one before in force.
        self.response = None
        request = build_request(**self._fields | fields)
        request.conversation.CopyFrom(build_conversation(self._format, messages, tools))
        request.placeholder_key = request.placeholder_key or self.state.placeholder_key
        request.prior_trust = max(request.prior_trust, self.state.lowest_trust)  # type: ignore[assignment]
        return request

    def _arguments(self, response: CompileResponse) -> dict[str, Any]:
        self.response = response
        self.state.lowest_trust = response.manifest.lowest_trust
        self.state.placeholders.update(response.placeholders)
        return json.loads(response.context)  # type: ignore[no-any-return]


class Session(_Session[Compiles]):
    def compile(
        self, messages: Iterable[Any], tools: Iterable[Any] | None = None, **fields: Unpack[RequestFields]
    ) -> dict[str, Any]:
        """Keyword arguments for the provider's `create`. Give the whole history each time; it is not changed."""
        return self._arguments(self._client.compile(self._request(messages, tools, fields)))


class AsyncSession(_Session[AsyncClient]):
    async def compile(
        self, messages: Iterable[Any], tools: Iterable[Any] | None = None, **fields: Unpack[RequestFields]
    ) -> dict[str, Any]:
        """Keyword arguments for the provider's `create`. Give the whole history each time; it is not changed."""
        return self._arguments(await self._client.compile(self._request(messages, tools, fields)))
