"""Python client for the trusted-context compiler."""

from trusted_context.builders import Source, build_conversation, build_request
from trusted_context.client import AsyncClient, Client
from trusted_context.errors import (
    ConfirmationRequired,
    DeadlineExceededError,
    FailedPreconditionError,
    FieldViolation,
    FingerprintMismatchError,
    InternalError,
    InvalidArgumentError,
    PlaceholderRefused,
    ResourceExhaustedError,
    ToolCallStopped,
    ToolDenied,
    TrustedContextError,
    UnavailableError,
)
from trusted_context.session import AsyncSession, Session, SessionState
from trusted_context.sinks import authorize_call, restore_text
from trusted_context.v1.compiler_pb2 import (
    CompileRequest,
    CompileResponse,
    ContextSource,
    Conversation,
    Decision,
    Format,
    Reason,
    TrustLevel,
    Verdict,
)

__all__ = [
    "AsyncClient",
    "AsyncSession",
    "Client",
    "CompileRequest",
    "CompileResponse",
    "ConfirmationRequired",
    "ContextSource",
    "Conversation",
    "DeadlineExceededError",
    "Decision",
    "FailedPreconditionError",
    "FieldViolation",
    "FingerprintMismatchError",
    "Format",
    "InternalError",
    "InvalidArgumentError",
    "PlaceholderRefused",
    "Reason",
    "ResourceExhaustedError",
    "Session",
    "SessionState",
    "Source",
    "ToolCallStopped",
    "ToolDenied",
    "TrustLevel",
    "TrustedContextError",
    "UnavailableError",
    "Verdict",
    "authorize_call",
    "build_conversation",
    "build_request",
    "restore_text",
]
