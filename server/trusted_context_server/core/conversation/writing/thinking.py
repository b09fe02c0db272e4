"""Anthropic's thinking blocks, which are valid only after the very tools, system and messages that the model saw."""

import json
from collections.abc import Callable, Sequence

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.conversation.counting import uninspected
from trusted_context_server.core.conversation.drafts import Draft
from trusted_context_server.core.conversation.message import Json
from trusted_context_server.core.conversation.writing.cache_control import as_blocks, unmarked
from trusted_context_server.core.model import Repair

DIGEST_LENGTH = 64
_HALF = DIGEST_LENGTH // 2


def is_thinking(block: Json) -> bool:
    return block["type"] in ("thinking", "redacted_thinking")


class Memory:
    """What the digests of earlier turns tell. Each is the hash of a context's latest thinking, then of the context.

    That a prefix was once sent is not enough: after an eviction, a later reply can come to stand behind it. So a reply
    is known either as the answer to the last context, or by the digest of the turn that first sent it back.
    """

    def __init__(self, digests: Sequence[str], write: Callable[[Json], bytes], state: CallState) -> None:
        self._write, self._state = write, state
        self._replies = {digest[:_HALF] for digest in digests}
        self._last_context = digests[-1][_HALF:] if digests else None
        self._latest_reply = "0" * _HALF

    def __bool__(self) -> bool:
        return self._last_context is not None

    def chained(self, before: str, message: Json) -> str:
        """The hash of a prefix with one more message. Cache markers, and blocks made for them, do not change it."""
        written = self._write(unmarked(message | {"content": as_blocks(message)}))
        return self._state.hash(before.encode() + written)[:_HALF]

    def saw(self, prefix: str, reply: Json) -> bool:
        """Whether the model made the thinking of this message after the prefix with this hash."""
        return prefix == self._last_context or self._hash(prefix, reply) in self._replies

    def note(self, prefix: str, reply: Json) -> None:
        self._latest_reply = self._hash(prefix, reply)

    def digest(self, context: str) -> str:
        return self._latest_reply + context

    def _hash(self, prefix: str, reply: Json) -> str:
        return self.chained(prefix, {"content": [next(filter(is_thinking, reply["content"]))]})


def unchanged_blocks(draft: Draft) -> int:
    """How many of the first blocks of a message are as the model wrote them, as far as its thinking goes."""
    blocks = draft.message.value["content"]
    if not draft.message.repairs and sum(map(is_thinking, blocks)) == 1 and is_thinking(blocks[0]):
        return len(blocks)
    pairs = enumerate(zip(blocks, json.loads(draft.message.spelling)["content"], strict=False))
    return next((index for index, (now, sent) in pairs if now != sent), len(blocks))


def drop_thinking(draft: Draft, start: int, state: CallState) -> None:
    """Drops the thinking blocks from `start` on, and their tokens."""
    message, blocks = draft.message, draft.message.value["content"]
    if not (leaving := {id(block) for block in blocks[start:] if is_thinking(block)}):
        return
    before, _ = uninspected(message, state)
    message.value["content"] = [block for block in blocks if id(block) not in leaving]
    message.thoughts = [thought for thought in message.thoughts if id(thought) not in leaving]
    after, draft.unscanned = uninspected(message, state)
    draft.fixed_tokens -= before - after
    message.record(Repair.THINKING_DROPPED)


def drop_all_thinking(drafts: Sequence[Draft], state: CallState) -> None:
    for draft in drafts:
        if draft.message.thoughts and draft.message.role == "assistant":
            drop_thinking(draft, 0, state)
