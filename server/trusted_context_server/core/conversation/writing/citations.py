"""Keeps Anthropic's citations true. They name a document or a search result by its number in the whole request."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from trusted_context_server.core.conversation.message import Json, Message
from trusted_context_server.core.model import Check, Repair

_INDEX_KEYS = {"document": "document_index", "search_result": "search_result_index"}
_DRIFT = 4096
"""How many characters redaction may have moved a cited text."""


class Citations:
    def __init__(self, messages: Sequence[Message]) -> None:
        """Made before inspection, which may take documents out of a result."""
        self._sent: dict[str, list[Json]] = {key: [] for key in _INDEX_KEYS.values()}
        for message in sorted(messages, key=attrgetter("position")):
            for key, block in _citable(message.value) if isinstance(message.value.get("content"), list) else ():
                self._sent[key].append(block)
        self._results_dropped = any(Repair.RESULT_DROPPED in message.repairs for message in messages if message.repairs)

    def renumber(self, kept: Sequence[Message], check: Check) -> bool:
        """Says whether any citation may have changed."""
        if not (self._results_dropped or any(self._sent.values())):
            return False
        staying = [id(block) for key in self._sent for m in kept for k, block in _citable(m.value) if k == key]
        if staying == [id(block) for blocks in self._sent.values() for block in blocks] and not self._results_dropped:
            return False
        shown: dict[str, list[Json]] = {key: [] for key in self._sent}
        numbers: dict[int, int] = {}
        for message in kept:
            for key, block in _citable(message.value):
                numbers[id(block)] = len(shown[key])
                shown[key].append(block)
            for block in _blocks(message.value):
                check()
                if block["type"] == "text" and (citations := block.get("citations")):
                    block["citations"] = [item for item in citations if self._renumbered(item, shown, numbers)]
                    if len(block["citations"]) < len(citations):
                        message.record(Repair.CITATION_DROPPED)
                    if not block["citations"]:
                        del block["citations"]
        return True

    def _renumbered(self, citation: Json, shown: dict[str, list[Json]], numbers: dict[int, int]) -> bool:
        """The model counted in the whole history or, after an eviction, in what was left. False if neither is sure."""
        for key, sent in self._sent.items():
            if isinstance(index := citation.get(key), int):
                meant = [blocks[index] for blocks in (sent, shown[key]) if 0 <= index < len(blocks)]
                fitting = {numbers.get(id(block)) for block in meant if _fits(citation, block)}
                if len(fitting) != 1 or None in fitting:
                    return False
                citation[key] = fitting.pop()
        return True


def _fits(citation: Json, block: Json) -> bool:
    title, source = citation.get("document_title") or citation.get("title"), block.get("source")
    if title and title != block.get("title"):
        return False
    if not isinstance(source, dict):
        return citation.get("source") == source
    cited, start = citation.get("cited_text"), citation.get("start_char_index")
    if source.get("type") == "text" and isinstance(cited, str) and isinstance(start, int):
        return cited.strip() in source["data"][max(0, start - _DRIFT) : start + len(cited) + _DRIFT]
    return True


def _blocks(holder: Json) -> list[Json]:
    content = holder.get("content")
    return content if isinstance(content, list) else []


def _citable(holder: Json) -> Iterator[tuple[str, Json]]:
    for block in _blocks(holder):
        if block["type"] in _INDEX_KEYS:
            yield _INDEX_KEYS[block["type"]], block
        elif block["type"] == "tool_result" and "role" in holder and isinstance(block.get("content"), list):
            yield from _citable(block)
