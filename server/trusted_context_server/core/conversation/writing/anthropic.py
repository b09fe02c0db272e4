"""Writes an Anthropic request."""

import re
from dataclasses import dataclass

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.conversation.drafts import Draft
from trusted_context_server.core.conversation.formats.anthropic import results_first
from trusted_context_server.core.conversation.message import Json, Speaker
from trusted_context_server.core.conversation.writing import cache_control, thinking
from trusted_context_server.core.conversation.writing.cache_control import as_blocks
from trusted_context_server.core.conversation.writing.layout import Layout, Written
from trusted_context_server.core.model import Conversation, Repair

_SENTENCE_END = re.compile(r"(?:[.!?\u2026\u3002\uff01\uff1f][\"')*\u201d]*|\n```)\s*\Z")


def write(layout: Layout, conversation: Conversation, state: CallState) -> Written:
    text = {"type": "text", "text": layout.instructions} | layout.instruction_marker(cache_control.KEY)
    system = [text] if layout.instructions else []
    memory = thinking.Memory(conversation.context_digests, layout.write, state)
    writer = _Writer(layout, system, memory, state)
    last = writer.write()
    messages = [link.message for link in writer.links[1:]]
    wanted = [*filter(None, [last]), *system] if state.profile.history.cache_markers != "none" else []
    cache_control.mark([*layout.tools, *system, *messages], wanted)
    return Written(
        ({"system": system} if system else {}) | {"messages": messages}, memory.digest(writer.links[-1].hash)
    )


@dataclass(slots=True)
class _Link:
    """A message, and what holds for the request up to its end."""

    message: Json
    hash: str
    tokens: int
    markable: int | None = None
    """The index of the latest link that can take a cache marker, or 0. None until that is asked."""


class _Writer:
    """Goes through the history once, and at each reply of the model compares the request so far with those it saw."""

    def __init__(self, layout: Layout, system: list[Json], memory: thinking.Memory, state: CallState) -> None:
        self._layout, self._memory, self._state = layout, memory, state
        start = memory.chained(memory.chained("", {"content": layout.tools}), {"content": system})
        self.links = [_Link({"role": ""}, start, layout.prefix_tokens, 0)]
        self._closing = layout.closing
        self._place = 1
        """The latest index in `links` at which the closing message may go."""
        self._tried = 0
        """The last `_place` that was compared. Once for each keeps the time linear."""
        self._running: set[str] = set()
        """The ids of the provider's own calls that have no result yet."""

    def write(self) -> Json | None:
        """Fills `links`, and gives the block at which the part that the next turn repeats ends."""
        history = self._layout.history
        human = Speaker.HUMAN
        turn = next((i for i in reversed(range(len(history))) if history[i].message.speaker is human), -1)
        # A system message has to follow a user's message and precede an assistant's, so one that lost either waits.
        waiting: list[tuple[Json, int]] = []
        merged = _merged(history)
        for index, draft in enumerate(history):
            sent = draft.message
            if sent.joined:
                continue
            message, tokens = merged.get(index) or (sent.value, draft.tokens)
            if (role := message["role"]) == "system" and (waiting or index < self._layout.stranded):
                waiting.append((message, tokens))
                continue
            if role == "assistant" and (waiting or sent.thoughts):
                thoughts = [*map(thinking.is_thinking, as_blocks(message))]
                if not all(thoughts) and self.links[-1].message["role"] == "user":
                    self._add_all(waiting)
                if any(thoughts):
                    self._settle_thinking(draft, index, in_last_turn=index > turn)
                    tokens = draft.tokens
            if sent.repairs and Repair.THINKING_DROPPED in sent.repairs and not message["content"]:
                sent.value = {}
                waiting[:0] = self._take(self._before_system())
                continue
            if self._running and sent.speaker is human:
                self._running.clear()
            is_changed = draft.changes or draft.cut_for or sent.repairs or index in merged or self._layout.renumbered
            self._add(message, tokens, draft.content_hash if draft.key and not is_changed else "")
        self._add_all(waiting)
        last = self._end_block(self._place if self._closing else len(self.links))
        self._close()
        return last

    def _settle_thinking(self, draft: Draft, index: int, *, in_last_turn: bool) -> None:
        end, reply = len(self.links), draft.message.value
        is_as_seen = self._memory.saw(self.links[-1].hash, reply) if self._memory else index < self._layout.steady
        if self._memory and not is_as_seen and in_last_turn and self._saw_closing(reply):
            is_as_seen, end = True, self._place
            self._close()
        thinking.drop_thinking(draft, thinking.unchanged_blocks(draft) if is_as_seen else 0, self._state)
        if any(map(thinking.is_thinking, reply["content"])):
            self._memory.note(self.links[-1].hash, reply)
            self._end_block(end)  # What became a block to take that request's marker has to stay one.

    def _saw_closing(self, reply: Json) -> bool:
        """Whether the model was sent the messages so far with this very closing message."""
        if not self._closing or self._tried == self._place:
            return False
        self._tried, digest = self._place, self.links[self._place - 1].hash
        for message in (*self._closing, *[link.message for link in self.links[self._place :]]):
            digest = self._memory.chained(digest, message)
        return self._memory.saw(digest, reply)

    def _close(self) -> None:
        if self._closing:
            tail, before = self._take(self._place), self.links[-1]
            [message], self._closing = self._closing, []
            digest = self._memory.chained(before.hash, message)
            self.links.append(_Link(message, digest, before.tokens, self._markable(len(self.links))))
            self._add_all(tail)

    def _end_block(self, stop: int) -> Json | None:
        if self._state.profile.history.cache_markers == "none" or not (index := self._markable(stop)):
            return None
        message = self.links[index].message
        message["content"] = as_blocks(message)
        return cache_control.last_markable(message)

    def _markable(self, stop: int) -> int:
        index = stop - 1
        while (link := self.links[index]).markable is None and not cache_control.takes_marker(
            link.message, link.tokens
        ):
            index -= 1
        found = index if link.markable is None else link.markable
        for link in self.links[index:stop]:
            link.markable = found
        return found

    def _add(self, message: Json, tokens: int, content_hash: str = "") -> None:
        """A message that is as it was sent has a `content_hash`. The cache then spares writing it as JSON."""
        before, cache = self.links[-1], self._state.cache
        key = content_hash and (cache.scope, before.hash, content_hash)
        if (known := cache.get(key)) is None:
            cache.put(key, known := (self._memory.chained(before.hash, message),))
        self.links.append(_Link(message, known[0], before.tokens + tokens))
        if self._closing:
            self._move_place(message, before)

    def _move_place(self, message: Json, before: _Link) -> None:
        role = message["role"]
        blocks = as_blocks(message) if role == "assistant" else []
        for block in blocks:
            if block["type"] in ("server_tool_use", "mcp_tool_use"):
                self._running.add(str(block.get("id")))
            elif "tool_use_id" in block:
                self._running.discard(str(block["tool_use_id"]))
        if self._running:
            return
        if role == "user" or (blocks and _is_finished(blocks, self._layout.has_task)):
            self._place = len(self.links)
        elif role == "system" and before.message["role"] == "assistant" and _ends_in_text(as_blocks(before.message)):
            self._place = len(self.links) - 1

    def _add_all(self, messages: list[tuple[Json, int]]) -> None:
        for message, tokens in messages:
            self._add(message, tokens)
        messages.clear()

    def _take(self, start: int) -> list[tuple[Json, int]]:
        pairs = zip(self.links[start - 1 :], self.links[start:], strict=False)
        del self.links[start:]
        return [(link.message, link.tokens - before.tokens) for before, link in pairs]

    def _before_system(self) -> int:
        stop = len(self.links)
        while self.links[stop - 1].message["role"] == "system":
            stop -= 1
        return stop


def _ends_in_text(blocks: list[Json]) -> bool:
    return bool(blocks) and blocks[-1]["type"] == "text"


def _is_finished(blocks: list[Json], has_task: bool) -> bool:
    """Whether an assistant's message is a whole answer that a task may follow, and not a prefill or a paused turn."""
    if blocks[-1]["type"] == "compaction":
        return True
    if not has_task or not _ends_in_text(blocks) or any(block["type"] == "tool_use" for block in blocks):
        return False
    return len(blocks) > 1 or bool(_SENTENCE_END.search(blocks[-1]["text"][-16:]))


def _merged(history: list[Draft]) -> dict[int, tuple[Json, int]]:
    """By its index, each message that others are joined to, with their blocks and their tokens."""
    groups: dict[int, list[Draft]] = {}
    start = None
    for index, draft in enumerate(history):
        if not draft.message.joined:
            start = index
        elif start is not None:
            groups.setdefault(start, [history[start]]).append(draft)
    merged = {}
    for first, group in groups.items():
        blocks = results_first([block for draft in group for block in draft.message.value["content"]])
        merged[first] = group[0].message.value | {"content": blocks}, sum(draft.tokens for draft in group)
    return merged
