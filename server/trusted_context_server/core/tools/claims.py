"""Turns each value of a call into what has to be found for it to be vouched for."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from trusted_context_server.core.model import Check
from trusted_context_server.core.scanning.scanner import compile_pattern
from trusted_context_server.core.tools.arguments import Number, Value
from trusted_context_server.core.tools.model import Place, ValueOrigin
from trusted_context_server.core.tools.settings import Bound
from trusted_context_server.core.tools.values.amounts import json_amount, written_amount
from trusted_context_server.core.tools.values.destinations import compact_iban, destinations
from trusted_context_server.core.tools.values.matching import Needle

Key = Needle | Decimal
"""What is equal in two spellings of one value."""

_ADDRESS = re.compile(r"[^\s@,;<>]+@[^\s@,;<>]+")
_URL = re.compile(rb"(?is)(?:https?://)?([^/?#]*)(.*)")
_NOUNS = {"email": "address", "iban": "IBAN", "url": "link"}
_SHORT_ID = 5
_compiled = lru_cache(256)(compile_pattern)


class Claim(NamedTuple):
    value: Value
    type: str
    keys: tuple[Key, ...]
    """Any one of them will do."""
    subject: str
    """What a sentence calls it."""
    barred: str = ""
    """Why no text can vouch for it, if so."""
    short: bool = False


def claims_of(value: Value, check: Check) -> Iterator[Claim | ValueOrigin]:
    """An origin where the policy alone decides."""
    path, _, rule, content = value
    type_ = rule if isinstance(rule, str) else ""
    if rule is None:
        yield ValueOrigin(path, False, f"`{path}` has no rule in the tool's arguments.")
    elif content is None:
        yield ValueOrigin(path, False, f"`{path}` is absent or empty, and the policy does not allow that.", type=type_)
    elif isinstance(rule, Bound):
        within = _is_within(content, rule)
        yield ValueOrigin(path, within, f"`{path}` is {'within' if within else 'outside'} its bound.", Place.POLICY)
    elif rule == "never":
        yield ValueOrigin(path, False, f"`{path}` is never vouched for.", type=rule)
    elif rule == "text":
        for kind, found in destinations(content, check) if isinstance(content, str) else ():
            yield Claim(value, kind, keys_of(found, kind), f"The {_NOUNS[kind]} in `{path}`")
    else:
        short = rule != "amount" and isinstance(content, str) and len(content) < _SHORT_ID and re.search(r"\d", content)
        barred = "it is too short to be traced to text" if short else _misshapen(content, rule)
        yield Claim(value, rule, keys_of(content, rule), f"`{path}`", barred, bool(short))


def keys_of(content: str | bool, type_: str) -> tuple[Key, ...]:
    if type_ == "amount":
        return () if (amount := _amount(content)) is None else (amount,)
    data = _spelled(content).encode(errors="replace")
    if type_ == "url":
        host, path = _URL.fullmatch(data).groups()  # type: ignore[union-attr]
        path = b"" if path == b"/" else path
        return (Needle((host + path).lower(), path),)
    if type_ == "iban" and (account := compact_iban(data.decode())):
        compact = account.lower().encode()
        return Needle(compact), Needle(b" ".join(re.findall(b".{1,4}", compact))), Needle(data.lower())
    return (Needle(data.lower()),)


def _misshapen(content: str | bool, type_: str) -> str:
    """Any word of a prompt would otherwise do for an address, and "true" for a switch."""
    if isinstance(content, bool):
        return "a switch is not traced to text"
    if type_ == "email" and not _ADDRESS.fullmatch(content):
        return "it is not one bare address"
    if type_ == "url" and (re.search(r"\s", content) or not re.search("[.:]", content)):
        return "it is not a URL"
    return ""


def _is_within(content: str | bool, bound: Bound) -> bool:
    if bound.at_most is not None:
        amount = _amount(content)
        if amount is None or not 0 <= amount <= Decimal(str(bound.at_most)):
            return False
    return bound.matches is None or bool(_compiled(bound.matches).fullmatch(_spelled(content).encode()))


def _amount(content: str | bool) -> Decimal | None:
    if isinstance(content, bool):
        return None
    # In a string, a tool may read a comma either way.
    return json_amount(content) if isinstance(content, Number) else None if "," in content else written_amount(content)


def _spelled(content: str | bool) -> str:
    return str(content).lower() if isinstance(content, bool) else content
