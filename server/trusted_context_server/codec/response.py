"""Turns the core's Result into a CompileResponse."""

from collections.abc import Callable
from typing import Any

from trusted_context.v1 import compiler_pb2 as pb
from trusted_context_server.core.model import Check, Entry, MessageEntry, Result, paced
from trusted_context_server.core.version import VERSION


def encode_response(result: Result, check: Check) -> pb.CompileResponse:
    manifest = result.manifest
    fields: dict[str, Any] = {
        "profile": manifest.profile,
        "policy_digest": manifest.policy_digest,
        "compiler_version": VERSION,
        "tokenizer": manifest.tokenizer,
        "tokens_exact": manifest.tokens_exact,
        "max_tokens": manifest.max_tokens,
        "lowest_trust": manifest.lowest_trust,
        "request_digest": manifest.request_digest,
        "hash_algorithm": pb.HASH_ALGORITHM_HMAC_SHA256 if manifest.hashes_keyed else pb.HASH_ALGORITHM_SHA256,
        "instructions_hash": manifest.instructions_hash,
        "instructions_tokens": manifest.instructions_tokens,
        "task_hash": manifest.task_hash,
        "task_tokens": manifest.task_tokens,
        "budget": dict(manifest.budget),
        "tools": [tool._asdict() for tool in manifest.tools],
    }
    response = pb.CompileResponse(
        context=result.context,  # type: ignore[arg-type]  # Protobuf takes UTF-8 for a string as it is.
        token_count=result.token_count,
        fingerprint=result.fingerprint,
        cache_key=result.cache_key,
        context_digest=result.context_digest,
        manifest=fields,
    )
    response.manifest.evaluated_at.FromNanoseconds(manifest.evaluated_at)
    if manifest.task_redactions:
        response.manifest.task_redactions.update(manifest.task_redactions)
    if manifest.task_entry:
        response.manifest.task.CopyFrom(_message(pb.MessageEntry, manifest.task_entry))
    if result.placeholders:
        response.placeholders.update(result.placeholders)
    add = response.manifest.entries.add
    for entry in manifest.entries:
        check()
        _fill_source(add(), entry)
    add_message = response.manifest.messages.add
    for message in paced(manifest.messages, check):
        _message(add_message, message)
    return response


def _fill_source(message: Any, entry: Entry) -> None:
    source = entry.source
    message.source_id, message.kind, message.trust = source.id, source.kind, source.trust
    message.content_bytes, message.effective_priority = entry.content_bytes, entry.priority
    if entry.ruling.related_id or entry.rendered_id:
        message.related_source_id, message.rendered_id = entry.ruling.related_id, entry.rendered_id
    message.decision, message.reason, message.detail, _ = entry.ruling
    message.content_hash, message.included_tokens = entry.content_hash, entry.tokens
    _fill_findings(message, entry)


def _message(make: Callable[..., Any], entry: MessageEntry) -> Any:
    index, role, trust, (decision, reason, detail, _), digest, unscanned, matches, tokens, redactions, repairs, kept = (
        entry
    )
    message = make(
        index=index,
        role=role,
        trust=trust,
        decision=decision,
        reason=reason,
        detail=detail,
        content_hash=digest,
        included_tokens=tokens,
    )
    if unscanned:
        message.unscanned = True
    if repairs:
        message.repairs.extend(repairs)
    if kept or redactions or matches:
        _fill_findings(message, entry)
    return message


def _fill_findings(message: Any, entry: Entry | MessageEntry) -> None:
    for start, end in entry.kept:
        message.kept.add(start=start, end=end)
    if entry.redactions:
        for type_, count in entry.redactions.items():
            message.redactions[type_] = count
        message.redaction_count = sum(entry.redactions.values())
    if entry.matches:
        message.rule_ids.extend(sorted({match.rule_id for match in entry.matches}))
        for match in entry.matches:
            message.matches.add(rule_id=match.rule_id, field=match.field, start=match.start, end=match.end)
