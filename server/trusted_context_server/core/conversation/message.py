"""A provider's message as the stages see it: where its texts are, and which calls it makes or answers."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, NamedTuple, TypeVar

Json = dict[str, Any]
_T = TypeVar("_T")
_TYPE_NAMES: dict[type, str] = {str: "a string", list: "an array", dict: "an object"}
_BOOKKEEPING = frozenset(("type", "role", "id", "status", "phase", "cache_control", "caller", "is_error"))


class Misshapen(Exception):
    """A path within a message or tool, and what is wrong there. Neither holds any of its text."""


class Speaker(IntEnum):
    SYSTEM = auto()
    HUMAN = auto()
    MODEL = auto()
    TOOL = auto()


class Slot(NamedTuple):
    """A place in the parsed message that holds a text, or the object of a call's arguments."""

    holder: Json
    key: str
    structured: bool = False
    """If it holds JSON, that must stay valid."""

    @property
    def value(self) -> Any:
        return self.holder.get(self.key)


class Call(NamedTuple):
    id: str
    name: str
    needs_result: bool = True


class ToolResult(NamedTuple):
    call_id: str | None
    """None for retrieved text that answers no call."""
    texts: list[Slot]
    whole: Slot | None = None
    """Where a notice can stand in for all of it, images included."""
    tool: str = ""


@dataclass(slots=True)
class Message:
    value: Json
    spelling: bytes
    """Its JSON text as sent."""
    role: str = ""
    speaker: Speaker = Speaker.TOOL
    texts: list[Slot] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    sealed: list[Any] = field(default_factory=list)
    """What passes through unread: reasoning, signed blocks, unknown fields."""
    images: int = 0
    files: int = 0
    foreign: bool = False
    """It holds the result of a tool that the provider ran, or something of unknown type."""
    stands_for_calls: bool = False
    """It refers to an item that the provider has stored, which may be a call."""

    def take_role(self, speakers: dict[str, Speaker]) -> None:
        role = self.value.get("role")
        if not isinstance(role, str) or role not in speakers:
            raise Misshapen(".role", f"must be one of {', '.join(speakers)}")
        self.role, self.speaker = role, speakers[role]

    def pass_unknown(self, value: Json, known: Collection[str]) -> None:
        self.sealed += [item for key, item in value.items() if item and key not in known and key not in _BOOKKEEPING]

    def pass_foreign(self, value: Json) -> None:
        self.sealed.append(value)
        self.foreign = True


def qualified(namespace: object, name: str) -> str:
    """Another namespace's tool must not get the rule of one with the same name."""
    return f"{namespace}.{name}" if namespace else name


def member(value: Json, key: str, kind: type[_T], path: str = "") -> _T:
    found = value.get(key)
    if not isinstance(found, kind):
        raise Misshapen(f"{path}.{key}", f"must be {_TYPE_NAMES[kind]}")
    return found


def text_slot(value: Json, key: str, path: str = "", *, structured: bool = False) -> Slot:
    member(value, key, str, path)
    return Slot(value, key, structured)


def objects(value: Json, key: str, path: str = "") -> Iterator[tuple[Json, str]]:
    """The objects of an array, each with its path."""
    for index, item in enumerate(member(value, key, list, path)):
        place = f"{path}.{key}[{index}]"
        if not isinstance(item, dict):
            raise Misshapen(place, "must be an object")
        yield item, place


def blocks(value: Json, key: str, path: str = "") -> Iterator[tuple[str, Json, str]]:
    """The typed parts of a content that is not a plain string, each with its type and path."""
    if not isinstance(value.get(key), list):
        raise Misshapen(f"{path}.{key}", "must be a string or an array")
    return ((member(block, "type", str, place), block, place) for block, place in objects(value, key, path))
