"""Python client for the trusted-context compiler."""

from trusted_context.builders import Source, build_request
from trusted_context.client import AsyncClient, Client
from trusted_context.errors import (
    DeadlineExceededError,
    FailedPreconditionError,
    FieldViolation,
    FingerprintMismatchError,
    InternalError,
    InvalidArgumentError,
    ResourceExhaustedError,
    TrustedContextError,
    UnavailableError,
)
from trusted_context.v1.compiler_pb2 import CompileRequest, CompileResponse, ContextSource, Decision, Reason, TrustLevel

__all__ = [
    "AsyncClient",
    "Client",
    "CompileRequest",
    "CompileResponse",
    "ContextSource",
    "DeadlineExceededError",
    "Decision",
    "FailedPreconditionError",
    "FieldViolation",
    "FingerprintMismatchError",
    "InternalError",
    "InvalidArgumentError",
    "Reason",
    "ResourceExhaustedError",
    "Source",
    "TrustLevel",
    "TrustedContextError",
    "UnavailableError",
    "build_request",
]
