"""A provider's message as the stages see it: where its texts are, and which calls it makes or answers."""

import json
import re
from binascii import a2b_base64, b2a_base64
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, TypeVar

from trusted_context_server.core.model import Repair

Json = dict[str, Any]
_T = TypeVar("_T")
_TYPE_NAMES: dict[type, str] = {str: "a string", list: "an array", dict: "an object"}
PLAIN_NAME = re.compile(r"(?!.{129})(?!.*(?:\d{3}.?\d{3}|(?=[A-Za-z]{0,19}\d)[A-Za-z\d]{20}))[\w.-]*", re.ASCII)
"""It has no long number, which may be a card's, and no long run of letters and digits, which may be a key."""
compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class Misshapen(Exception):
    """A path within a message or tool, and what is wrong there. Neither holds any of its text."""


def damaged(path: str, description: str) -> Misshapen:
    return Misshapen(path, f"{description}; set conversation.repair to mend it")


class Speaker(IntEnum):
    SYSTEM = auto()
    HUMAN = auto()
    MODEL = auto()
    TOOL = auto()


@dataclass(slots=True)
class Slot:
    """A place in the parsed message that holds a text, or the object of a call's arguments."""

    holder: Json
    key: str
    structured: bool = False
    """It holds a call's arguments. If they are JSON, that must stay valid."""
    base64: bool = False
    """It holds a text file, as base64 or a data URL."""
    names_a_tool: bool = False

    @property
    def value(self) -> Any:
        return self.holder.get(self.key)

    def read(self) -> bytes:
        value = self.holder.get(self.key)
        if self.base64:
            return a2b_base64(value.rpartition(",")[2])  # type: ignore[union-attr]
        return (value if isinstance(value, str) else compact_json(value)).encode()

    def write(self, data: bytes) -> None:
        if self.base64:
            self.holder[self.key] = "".join(self.value.rpartition(",")[:2]) + b2a_base64(data, newline=False).decode()
        elif self.structured and not isinstance(self.value, str):
            self.holder[self.key] = json.loads(data, object_pairs_hook=_with_distinct_keys)
        else:
            self.holder[self.key] = data.decode()


def _with_distinct_keys(members: list[tuple[str, Any]]) -> Json:
    """Redaction can make two keys equal."""
    result: Json = {}
    for number, (key, value) in enumerate(members, 1):
        result[f"{key}#{number}" if key in result else key] = value
    return result


@dataclass(slots=True)
class Call:
    id: str
    name: str
    id_slot: Slot | None
    """None where calls have no ids, and pair by name."""
    needs_result: bool = True


@dataclass(slots=True)
class ToolResult:
    call_id: str | None
    """None for retrieved text, and for a result whose call is not in the history."""
    texts: list[Slot]
    whole: Slot | None = None
    """Where a notice can stand in for all of it, images included."""
    id_slot: Slot | None = None
    running: bool = False
    """More results of the same call may follow."""
    tool: str = ""


@dataclass(slots=True, eq=False)
class Message:
    value: Json
    spelling: bytes
    """Its JSON text as sent. Empty for a notice that repair added."""
    position: int
    """In the history as sent. What repair splits off from a message, or adds for it, has that message's position."""
    role: str = ""
    speaker: Speaker = Speaker.TOOL
    texts: list[Slot] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    objects: list[tuple[Json, Collection[str]]] = field(default_factory=list)
    """Each object in it, with the keys that are accounted for. Every other member passes through unread."""
    thoughts: list[Json] = field(default_factory=list)
    """The model's reasoning, which is signed or encrypted and passes through unread."""
    images: int = 0
    files: list[str] = field(default_factory=list)
    """The base64 of each file, recording or video; empty where it is not inline."""
    foreign: bool = False
    """It holds the result of a tool that the provider ran, or something of unknown type."""
    stands_for_calls: bool = False
    """It refers to an item that the provider has stored, which may be a call."""
    is_instruction: bool = False
    """It is a system message of nothing but text, so it can join the instructions with nothing lost."""
    pinned: bool = False
    """It is state that later turns depend on, and is never evicted."""
    summarizes: bool = False
    """It stands for turns that are no longer in the history."""
    joined: bool = False
    """Its blocks are written into the message before it."""
    repairs: tuple[Repair, ...] = ()
    tool_tokens: int | None = None
    """What the tools that it defines or loads add to the count of its JSON. None if it has to do with none."""

    @property
    def slots(self) -> list[Slot]:
        """Its own texts, then those of its results."""
        return self.texts + [slot for result in self.results for slot in result.texts]

    def take_role(self, speakers: dict[str, Speaker]) -> None:
        role = self.value.get("role")
        if not isinstance(role, str) or role not in speakers:
            raise Misshapen(".role", f"must be one of {', '.join(speakers)}")
        self.role, self.speaker = role, speakers[role]

    def account(self, value: Json, *keys: str) -> None:
        self.objects.append((value, keys))

    def pass_foreign(self, value: Json, *keys: str) -> None:
        self.account(value, *keys)
        self.foreign = True

    def add_call(
        self, named: Json, path: str, id_slot: Slot | None, group: str = "", *, needs_result: bool = True
    ) -> None:
        """`group` is the key that holds the tool's namespace."""
        name = qualified(named.get(group), member(named, "name", str, path))
        self.calls.append(Call(id_slot.value if id_slot else name, name, id_slot, needs_result))
        self.texts.append(Slot(named, "name", names_a_tool=bool(PLAIN_NAME.fullmatch(name))))

    def record(self, repair: Repair) -> None:
        if repair not in self.repairs:
            self.repairs = (*self.repairs, repair)

    def forget_reading(self) -> None:
        """Before a changed `value` is read again. What lowered its trust still does."""
        self.texts, self.calls, self.results, self.objects, self.thoughts = [], [], [], [], []
        self.images, self.files = 0, []


def qualified(namespace: object, name: str) -> str:
    """Another namespace's tool must not get the rule of one with the same name."""
    return f"{namespace}.{name}" if namespace else name


def member(value: Json, key: str, kind: type[_T], path: str = "") -> _T:
    found = value.get(key)
    if not isinstance(found, kind):
        raise Misshapen(f"{path}.{key}", f"must be {_TYPE_NAMES[kind]}")
    return found


def text_slot(value: Json, key: str, path: str = "", *, structured: bool = False) -> Slot:
    if not isinstance(value.get(key), str):
        raise Misshapen(f"{path}.{key}", "must be a string")
    return Slot(value, key, structured)


def id_slot(value: Json, key: str, path: str = "") -> Slot:
    if not isinstance(found := value.get(key), str):
        raise (damaged if found is None else Misshapen)(f"{path}.{key}", "must be a string")
    return Slot(value, key)


def labels(message: Message, value: Json, *keys: str, besides: Collection[str] = ()) -> list[Slot]:
    """Those of an object's optional texts that it has. `besides` are its other keys that are accounted for."""
    given = [key for key in keys if isinstance(value.get(key), str)]
    message.account(value, *given, *besides)
    return [Slot(value, key) for key in given]


def objects(value: Json, key: str, path: str = "", *, optional: bool = False) -> Iterator[tuple[Json, str]]:
    """The objects of an array, each with its path."""
    for index, item in enumerate(() if optional and value.get(key) is None else member(value, key, list, path)):
        place = f"{path}.{key}[{index}]"
        if not isinstance(item, dict):
            raise Misshapen(place, "must be an object")
        yield item, place


def blocks(value: Json, key: str, path: str = "") -> Iterator[tuple[str, Json, str]]:
    """The typed parts of a content that is not a plain string, each with its type and path."""
    if not isinstance(value.get(key), list):
        is_empty_message = (path, key, value.get(key)) == ("", "content", None)
        raise (damaged if is_empty_message else Misshapen)(f"{path}.{key}", "must be a string or an array")
    for index, block in enumerate(value[key]):
        place = f"{path}.{key}[{index}]"
        if not isinstance(block, dict):
            raise Misshapen(place, "must be an object")
        yield member(block, "type", str, place), block, place
