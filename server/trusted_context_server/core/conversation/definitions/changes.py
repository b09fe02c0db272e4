"""Finds where the messages of a history define, load and remove tools."""

from collections.abc import Iterator, Sequence

from trusted_context_server.core.conversation.definitions.catalog import Action, Catalog, Change, Entry
from trusted_context_server.core.conversation.definitions.reading import (
    all_of,
    anthropic_entry,
    listing_entry,
    responses_entry,
)
from trusted_context_server.core.conversation.message import Json, Message, Misshapen, Slot, member, objects, qualified
from trusted_context_server.core.model import Check


def read_catalog(
    format_name: str, tools: list[Json], entries: Sequence[Entry], messages: Sequence[Message], check: Check
) -> Catalog:
    """`entries` are what was read of `tools`. Raises Misshapen, with a path that starts at the message's index."""
    place = Slot({"tools": tools}, "tools")
    changes = [Change(Action.ADD, entry, entry.value, place) for entry in entries]
    reader = _Reader(tools, check)
    read = reader.item if format_name == "openai_responses" else reader.blocks
    if format_name != "openai_chat":
        for message in messages:
            check()
            try:
                for change in read(message.value):
                    changes.append(change._replace(message=message))
            except Misshapen as fault:
                raise Misshapen(f"[{message.position}]{fault.args[0]}", fault.args[1]) from None
    return Catalog(changes)


class _Reader:
    def __init__(self, tools: list[Json], check: Check) -> None:
        self._check = check
        self._toolsets = {tool["mcp_server_name"]: tool for tool in tools if _is_mcp_toolset(tool)}

    def item(self, value: Json) -> Iterator[Change]:
        kind = value.get("type")
        if kind in ("additional_tools", "tool_search_output"):
            action = Action.ADD if kind == "additional_tools" else Action.LOAD
            for tool, path in objects(value, "tools", optional=True):
                yield Change(action, responses_entry(tool, path, self._check), tool, Slot(value, "tools"))
        elif kind == "mcp_list_tools":
            yield Change(Action.ADD, listing_entry(value, "server_label", {}, "", self._check), value, _NOWHERE)
        elif kind == "configuration_update" and value.get("tools") is not None:
            yield from self._update(member(value, "tools", dict))

    def _update(self, update: Json) -> Iterator[Change]:
        if update.get("replace") is not None:
            yield Change(Action.CLEAR, "", update, _NOWHERE)
        for key in ("replace", "add"):
            for item, path in objects(update, key, ".tools", optional=True):
                target: Entry | str
                if item.get("definition") is not None:
                    target = responses_entry(member(item, "definition", dict, path), f"{path}.definition", self._check)
                else:
                    target = _handle(member(item, "reference", dict, path))
                yield Change(Action.ADD, target, item, Slot(update, key))
        for item, _ in objects(update, "remove", ".tools", optional=True):
            yield Change(Action.REMOVE, _handle(item), item, Slot(update, "remove"))

    def blocks(self, holder: Json, key: str = "content", path: str = "") -> Iterator[Change]:
        items = holder.get(key)
        for index, block in enumerate(items) if isinstance(items, list) else ():
            kind = block.get("type") if isinstance(block, dict) else None
            if kind == "tool_result" and isinstance(block.get("content"), list):
                yield from _loads(block, "content")
            elif kind == "tool_search_tool_result" and isinstance(block.get("content"), dict):
                yield from _loads(block["content"], "tool_references")
            elif kind == "compaction" and not path:
                yield from self.blocks(block, "tool_changes", f".{key}[{index}]")
            elif kind in ("tool_addition", "tool_removal"):
                yield self._directive(block, Slot(holder, key), f"{path}.{key}[{index}]")
            elif kind == "mcp_tool_listing":
                toolset = self._toolsets.get(str(block.get("mcp_server_name")), {})
                entry = listing_entry(block, "mcp_server_name", toolset, f"{path}.{key}[{index}]", self._check)
                yield Change(Action.ADD, entry, block, _NOWHERE)

    def _directive(self, block: Json, place: Slot, path: str) -> Change:
        tool = member(block, "tool", dict, path)
        if tool.get("type") != "tool_definition":
            return Change(
                Action.ADD if block["type"] == "tool_addition" else Action.REMOVE, _handle(tool), block, place
            )
        definition = member(tool, "definition", dict, f"{path}.tool")
        entry = anthropic_entry(definition, f"{path}.tool.definition", self._check)
        if _is_mcp_toolset(definition):
            self._toolsets[definition["mcp_server_name"]] = definition
        return Change(Action.LOAD, entry, block, place)


_NOWHERE = Slot({}, "")
"""For an item that stays when it has no tools left."""


def _is_mcp_toolset(tool: Json) -> bool:
    return tool.get("type") == "mcp_toolset" and isinstance(tool.get("mcp_server_name"), str)


def _loads(holder: Json, key: str) -> Iterator[Change]:
    items = holder.get(key)
    for block in items if isinstance(items, list) else ():
        if isinstance(block, dict) and block.get("type") == "tool_reference":
            yield Change(Action.LOAD, str(block.get("tool_name")), block, Slot(holder, key))


def _handle(reference: Json) -> str:
    kind, name = reference.get("type"), reference.get("name")
    group = reference.get("namespace") or reference.get("server_label") or reference.get("server_name")
    if kind == "namespace":
        return all_of(name)
    if name is None:
        return all_of(group) if group else str(kind)
    return qualified(group, str(name))
