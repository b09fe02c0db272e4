"""Reads the fields that the policy declares in a tool's result."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from trusted_context_server.core.tools.results.documents import Large, children, read_document, select
from trusted_context_server.core.tools.results.json_path import parse_path
from trusted_context_server.core.tools.turn import Witness

# No display name, list, comment or routing mark, behind which another address could hide.
_BARE_ADDRESS = re.compile(r"[\w.+'-]+@([^\s@]+)")


def declared_values(result: Witness, types: Collection[str]) -> Iterator[tuple[str, str | bool]]:
    """Each with its type, which is one of `types`."""
    profile = result.state.profile
    policy = profile.tool_policy(result.tool)
    trusted = [(parse_path(path), type_) for path, type_ in policy.trusted_fields.items() if type_ in types]
    addresses = [parse_path(path) for path in policy.own_domain_fields if "email" in types]
    for fragment in result.fragments if trusted or addresses else ():
        result.state.check()
        try:
            document = read_document(fragment.data, result.state.limits.max_json_depth, result.state.check)
        except (ValueError, RecursionError):
            continue
        for steps, type_ in trusted:
            yield from ((type_, value) for value in _scalars(select(document, steps)))
        for value in _scalars(node for steps in addresses for node in select(document, steps)):
            address = _BARE_ADDRESS.fullmatch(str(value))
            if address and address[1].encode(errors="replace").lower().decode() in profile.own_domains:
                yield "email", value


def _scalars(nodes: Iterable[Any]) -> Iterator[str | bool]:
    for node in nodes:
        is_array = isinstance(node, list) or (isinstance(node, Large) and not node.is_object)
        yield from (item for item in (children(node, None) if is_array else [node]) if isinstance(item, str | bool))
