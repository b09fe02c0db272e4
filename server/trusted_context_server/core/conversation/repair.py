"""Mends the pairing of calls and results. A message is mended the same way however the history goes on after it."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from trusted_context_server.core.conversation.formats.base import Format, Pairing
from trusted_context_server.core.conversation.message import Call, Json, Message, Speaker, ToolResult
from trusted_context_server.core.model import Check, Repair

INTERRUPTED = "[INTERRUPTED: this call has no result. It may or may not have run.]"
_NOTHING_LEFT = "[REMOVED]"
_USER_ROLES = ("user", "tool")


@dataclass(slots=True, eq=False)
class _OpenCall:
    caller: Message
    call: Call
    answered: bool = False


class Mender:
    def __init__(self, format_: Format, *, continued: bool, check: Check) -> None:
        self._format, self._continued, self._check = format_, continued, check
        self.dropped: list[Message] = []
        self._ids: set[str] = set()
        self._open: dict[str, deque[_OpenCall]] = {}
        """By the id as it was sent."""
        self._in_output: set[str] = set()
        """Those ids that the model's current output has used. In Responses one output is several items."""
        self._calls: defaultdict[Message, list[_OpenCall]] = defaultdict(list)
        self._moved: defaultdict[Message, list[Message]] = defaultdict(list)
        """By the message whose calls they answer."""

    def mended(self, messages: list[Message]) -> list[Message]:
        """What stays, in its new order. A message with no `value` is one that its format found empty."""
        result = self._without_lone_reasoning(list(self._with_answers(list(self._matched(messages)))))
        if self._format.pairing is Pairing.NEXT_MESSAGE and any(item.speaker is not Speaker.SYSTEM for item in result):
            return list(self._with_stand_ins(result, messages))
        return result

    def _with_stand_ins(self, kept: list[Message], sent: list[Message]) -> Iterator[Message]:
        """Keeps the place of a user's turn of which nothing is left.

        Anthropic wants a user's message first, and reads an assistant's at the end as a prefill. The stand-in stays
        when the history goes on, since the answer to it is bound to all that came before.
        """
        for before, after in pairwise([None, *kept, None]):
            self._check()
            if not any(message and message.role in _USER_ROLES for message in (before, after)):
                between = sent[before.position if before else 0 : after.position if after else None]
                if lost := next((message for message in between if message.role in _USER_ROLES), None):
                    yield self._added({"role": "user", "content": _NOTHING_LEFT}, lost)
            if after:
                yield after

    def _matched(self, messages: list[Message]) -> Iterator[Message]:
        """Gives each call a usable id and each result its call, and takes out the results that are not in place."""
        previous, elsewhere = None, self._continued
        for message in messages:
            self._check()
            misplaced: list[tuple[ToolResult, Message | None]] = []
            for result in message.results:
                entry = self._call_of(result, message)
                if entry is None:
                    if result.call_id is not None and (not elsewhere or result.call_id in self._open):
                        misplaced.append((result, None))
                    continue
                if not (entry.answered or entry.caller is previous or self._format.pairing is Pairing.LATER):
                    misplaced.append((result, entry.caller))
                entry.answered = True
            self._open_calls(message)
            if message.stands_for_calls or message.speaker is Speaker.HUMAN:
                elsewhere = self._continued or message.stands_for_calls
            if not message.value:
                self._drop(message, Repair.EMPTY_DROPPED)
            elif self._stays(message, misplaced):
                if message.speaker is not Speaker.TOOL or self._format.pairing is Pairing.NEXT_MESSAGE:
                    previous = message
                yield message

    def _open_calls(self, message: Message) -> None:
        if message.speaker is not Speaker.MODEL or self._format.pairing is not Pairing.LATER:
            self._in_output.clear()
        for call in message.calls:
            # Results answer the latest output of the model that has their id, in the order of its calls.
            if call.id not in self._in_output:
                self._open[call.id] = deque()
                self._in_output.add(call.id)
        for number, call in enumerate(message.calls):
            sent = call.id
            if call.id_slot and (sent in self._ids or not self._format.call_id.fullmatch(sent)):
                fresh = f"call_{message.position}_{number}"
                while fresh in self._ids:
                    fresh += "_"
                call.id_slot.write(fresh.encode())
                call.id = fresh
                message.record(Repair.ID_REPLACED)
            self._ids.add(call.id)
            self._open[sent].append(entry := _OpenCall(message, call))
            self._calls[message].append(entry)

    def _call_of(self, result: ToolResult, message: Message) -> _OpenCall | None:
        waiting = self._open.get(result.call_id or "") if result.id_slot or result.call_id else None
        if not waiting:
            return None
        entry = waiting[0] if result.running else waiting.popleft()
        if result.id_slot and result.call_id != entry.call.id:
            result.id_slot.write(entry.call.id.encode())
            message.record(Repair.ID_REPLACED)
        return entry

    def _stays(self, message: Message, misplaced: list[tuple[ToolResult, Message | None]]) -> bool:
        """Moves each misplaced result to its caller, or drops it if it has none."""
        if message.results and Repair.ID_REPLACED in message.repairs:
            for item in message.results:
                item.call_id = item.id_slot.value if item.id_slot else item.call_id
        if not misplaced:
            return True
        # A result without a call is untrusted, and the model may have read it before.
        message.foreign |= any(caller is None for _, caller in misplaced)
        if self._format.pairing is not Pairing.NEXT_MESSAGE:
            [(_, caller)] = misplaced
            if caller:
                message.record(Repair.RESULT_MOVED)
                self._moved[caller].append(message)
            else:
                self._drop(message, Repair.RESULT_DROPPED)
            return False
        for _, caller in misplaced:
            message.record(Repair.RESULT_MOVED if caller else Repair.RESULT_DROPPED)
        leaving = set()
        for result, caller in misplaced:
            self._check()
            block = result.id_slot.holder  # type: ignore[union-attr]
            leaving.add(id(block))
            if caller:
                self._moved[caller].append(self._reread(message, {"role": "user", "content": [block]}))
        rest = [block for block in message.value["content"] if id(block) not in leaving]
        if rest:
            message.value["content"] = rest
            message.forget_reading()
            self._format.read(message)
        elif all(caller is None for _, caller in misplaced):
            self._drop(message, Repair.RESULT_DROPPED)
        return bool(rest)

    def _with_answers(self, messages: list[Message]) -> Iterator[Message]:
        """Puts the moved results and the notices after the results that follow a call already."""
        pairing, owed, has_results = self._format.pairing, list[Message](), False
        for message in messages:
            self._check()
            answers = any(result.call_id is not None for result in message.results)
            if pairing is Pairing.NEXT_MESSAGE:
                goes_on = answers and not has_results
            else:
                goes_on = answers or (pairing is Pairing.LATER and bool(message.calls) and not has_results)
            if not goes_on:
                yield from self._joined(owed, has_results)
                owed = []
            has_results = goes_on and answers
            notices = self._notices(message)
            if notices is None:
                self._drop(message, Repair.CALL_DROPPED)
            else:
                owed += *self._moved[message], *notices
                yield message
        yield from self._joined(owed, has_results)

    def _joined(self, owed: list[Message], has_results: bool) -> Iterator[Message]:
        for number, message in enumerate(owed):
            message.joined = self._format.pairing is Pairing.NEXT_MESSAGE and (has_results or number > 0)
            yield message

    def _notices(self, message: Message) -> list[Message] | None:
        """None when a call can take no notice."""
        notices = []
        for entry in self._calls.get(message, ()):
            self._check()
            if not (entry.answered or message.value.get("async")):
                if (answer := self._format.answer(message, entry.call, INTERRUPTED)) is None:
                    return None
                notices.append(self._added(answer, message))
                message.record(Repair.CALL_ANSWERED)
        return notices

    def _without_lone_reasoning(self, messages: list[Message]) -> list[Message]:
        kept: list[Message] = []
        for message in reversed(messages):
            if message.role == "reasoning" and not (kept and kept[-1].speaker is Speaker.MODEL):
                self._drop(message, Repair.REASONING_DROPPED)
            else:
                kept.append(message)
        return kept[::-1]

    def _added(self, value: Json, cause: Message) -> Message:
        self._format.read(message := Message(value, b"", cause.position))
        message.speaker = Speaker.TOOL
        return message

    def _reread(self, original: Message, value: Json) -> Message:
        part = Message(value, original.spelling, original.position, foreign=original.foreign, repairs=original.repairs)
        self._format.read(part)
        return part

    def _drop(self, message: Message, repair: Repair) -> None:
        message.forget_reading()
        message.record(repair)
        self.dropped.append(message)
