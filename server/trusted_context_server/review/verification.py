"""Checks a saved response against its own fingerprint, a policy, and a second compilation of its request."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from trusted_context.v1.compiler_pb2 import CompileRequest
from trusted_context_server.codec.request_json import request_from_json
from trusted_context_server.core.errors import Refusal
from trusted_context_server.core.model import Limits, Trust, never_stop
from trusted_context_server.core.version import VERSION
from trusted_context_server.review.comparison import Comparison, compare, share_a_hash
from trusted_context_server.review.documents import BadDocument
from trusted_context_server.review.refusals import faults, is_malformed
from trusted_context_server.review.saved import Manifest, Response, as_saved

if TYPE_CHECKING:
    from trusted_context_server.compiler import Compiler

CAUSES = {
    "inputs": "The inputs differ: this is not the request that was compiled.",
    "inputs_or_key": "The hash key is another one, or else all of the inputs differ.",
    "policy": "The policy differs.",
    "compiler": "The compiler differs.",
    "edited": "The response was edited: this request, policy and compiler do not give it.",
}


@dataclass(frozen=True, slots=True)
class Verification:
    fingerprint_matches: bool
    policy_checked: bool = False
    replayed: bool = False
    causes: tuple[str, ...] = ()
    """Keys of CAUSES."""
    fields: tuple[str, ...] = ()
    """The paths at which the saved response and the new one differ."""
    refusal: str | None = None
    comparison: Comparison | None = None

    @property
    def verified(self) -> bool:
        return self.fingerprint_matches and not self.causes


def check_fingerprint(saved: Response) -> Verification:
    if saved.context is None:
        raise BadDocument("has no context to check the fingerprint against")
    return Verification(saved.fingerprint_of_context() == saved.fingerprint)


def check_policy(saved: Response, compiler: "Compiler") -> Verification:
    causes = tuple(_other_rules(saved.manifest, compiler))
    return replace(check_fingerprint(saved), policy_checked=True, causes=causes)


def replay(
    saved: Response, request: CompileRequest, compiler: "Compiler", ceiling: Trust, *, show_context: bool = False
) -> Verification:
    """Raises the Refusal of a request that no policy would take."""
    result = replace(check_policy(saved, compiler), replayed=True)
    now = _recorded_time(saved.manifest)
    try:
        # The time goes in as the clock, not as as_of, which the request digest covers.
        again = as_saved(compiler.run(request, now, never_stop, ceiling))
    except Refusal as refusal:
        if is_malformed(refusal):
            raise
        return replace(result, causes=result.causes or ("inputs",), refusal="; ".join(faults(refusal)))
    fields = tuple(_differing(_comparable(saved), _comparable(again), ""))
    # The cache key covers the policy digest and the version. If it still fits, it is they that were changed.
    causes = () if saved.cache_key == again.cache_key else result.causes
    if saved.manifest.request_digest != again.manifest.request_digest:
        if saved.manifest.keyed and not share_a_hash(saved.manifest, again.manifest):
            causes = ("inputs_or_key", *causes)
        elif "compiler" not in causes or _inputs(saved.manifest) != _inputs(again.manifest):
            # Another release may make the request digest in another way, so there the digest alone proves nothing.
            causes = ("inputs", *causes)
    if fields and not causes:
        causes = ("edited",)
    return replace(result, causes=causes, fields=fields, comparison=compare(saved, again, show_context=show_context))


def _other_rules(manifest: Manifest, compiler: "Compiler") -> Iterator[str]:
    rules = compiler.rulebooks.get(manifest.profile or "default")
    if rules is None or rules.digest != manifest.policy_digest:
        yield "policy"
    if manifest.compiler_version != VERSION:
        yield "compiler"


def _inputs(manifest: Manifest) -> object:
    sources = [(entry.source_id, entry.kind, entry.trust, entry.content_hash) for entry in manifest.entries]
    return manifest.instructions_hash, manifest.task_hash, sources, [entry.content_hash for entry in manifest.messages]


def _recorded_time(manifest: Manifest) -> int:
    try:
        # Read as a request's time is, in all its spellings.
        return request_from_json(json.dumps({"as_of": manifest.evaluated_at}).encode(), Limits()).as_of.ToNanoseconds()
    except Refusal:
        raise BadDocument("manifest.evaluated_at: must be an RFC 3339 time with a zone, to compile again at") from None


def _comparable(response: Response) -> dict[str, Any]:
    values = response.model_dump()
    values["manifest"]["evaluated_at"] = _recorded_time(response.manifest)
    values["placeholders"] = sorted(response.placeholders.items())  # One value, so that no path quotes the context.
    return values


def _differing(old: object, new: object, path: str) -> Iterator[str]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differing(old.get(key), new.get(key), f"{path}.{key}".removeprefix("."))
    elif isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
        for index, (was, now) in enumerate(zip(old, new, strict=True)):
            yield from _differing(was, now, f"{path}[{index}]")
    else:
        yield path
