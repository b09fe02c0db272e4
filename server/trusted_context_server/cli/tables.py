"""A manifest as text."""

from collections.abc import Mapping

from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

from trusted_context.v1.compiler_pb2 import CompileResponse, Decision, ManifestEntry, MessageEntry, TrustLevel
from trusted_context_server.cli.terminal import inert, table


def label(enum: EnumTypeWrapper, number: int) -> str:
    """Such as "untrusted". A value from a newer release is shown by its number."""
    if number not in enum.values():
        return f"unknown ({number})"
    return enum.Name(number).removeprefix(enum.Name(0).removesuffix("UNSPECIFIED")).lower()


def counts(by_type: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {type_}" for type_, count in sorted(by_type.items())) or "-"


def decisions(response: CompileResponse) -> str:
    manifest = response.manifest
    inputs: list[tuple[str, ManifestEntry | MessageEntry]] = [(entry.source_id, entry) for entry in manifest.entries]
    inputs += [(f"message {entry.index} ({entry.role})", entry) for entry in manifest.messages]
    rows = [
        (
            name,
            label(TrustLevel, entry.trust),
            label(Decision, entry.decision),
            entry.included_tokens,
            counts(entry.redactions),
            entry.detail,
        )
        for name, entry in inputs
    ]
    summary = f"{response.token_count} of {manifest.max_tokens} tokens ({manifest.tokenizer})"
    header = ("SOURCE", "TRUST", "DECISION", "TOKENS", "REDACTED", "WHY")
    return f"{table(header, rows)}\n\n{inert(summary)}, fingerprint {inert(response.fingerprint)}"
