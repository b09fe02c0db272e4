"""Reads a JSON file into a model, however its keys and enum values are spelled."""

import json
import re
from typing import Any, TypeVar

from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from trusted_context_server.policy_file import key_path

_MOST_FAULTS = 10


class BadDocument(Exception):
    """What is wrong with a file, one fault a line. The caller adds the file's name."""


class Document(BaseModel):
    """Keys may be camelCase or snake_case, and null means absent."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _respell(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        names = {plain_key(name): name for name in cls.model_fields}
        members = {names.get(plain_key(key), key): value for key, value in given.items()}
        if len(members) < len(given):
            raise ValueError("has one key in two spellings")
        return {key: value for key, value in members.items() if value is not None or key not in cls.model_fields}


_Model = TypeVar("_Model", bound=Document)


def plain_key(key: str) -> str:
    return key.replace("_", "").lower()


def enum_label(enum: EnumTypeWrapper, name: str) -> str:
    """Such as "untrusted" for TRUST_LEVEL_UNTRUSTED or Untrusted, whether or not this release knows the name."""
    prefix = enum.Name(0).removesuffix("UNSPECIFIED")
    return re.sub("[- ]", "_", name.strip().lower()).removeprefix(prefix.lower())


def read_object(data: bytes, what: str) -> dict[str, Any]:
    try:
        text = data.decode(json.detect_encoding(data))
        if not text.strip():
            raise BadDocument(f"is empty; expected {what}")
        document = json.loads(text, object_pairs_hook=_once_each)
        json.dumps(document, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        cut = error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip())
        problem = "is cut short" if cut else "is not JSON"
        place = f"line {error.lineno}, column {error.colno}"
        raise BadDocument(f"{problem}: {error.msg.removesuffix(' at')} at {place}; expected {what}") from None
    except UnicodeDecodeError as error:
        raise BadDocument(f"is not UTF-8 or UTF-16 at byte {error.start}") from None
    except UnicodeEncodeError:
        raise BadDocument("is not valid Unicode: it has a lone surrogate") from None
    except (RecursionError, ValueError):
        raise BadDocument("is nested too deeply, or has a number that is too long") from None
    if not isinstance(document, dict):
        raise BadDocument(f"is not a JSON object; expected {what}")
    return document


def validated(model: type[_Model], document: dict[str, Any]) -> _Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        wording = {"extra_forbidden": "is not a known key", "missing": "is required", "model_type": "must be an object"}
        lines = []
        for fault in error.errors()[:_MOST_FAULTS]:
            message = fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
            lines.append(f"{key_path(fault['loc'])}: {wording.get(fault['type'], message)}".removeprefix(": "))
        if error.error_count() > _MOST_FAULTS:
            lines.append(f"and {error.error_count() - _MOST_FAULTS} more")
        raise BadDocument("\n".join(lines)) from None


def _once_each(members: list[tuple[str, Any]]) -> dict[str, Any]:
    seen: dict[str, Any] = {}
    for key, value in members:
        if key in seen:
            raise BadDocument(f"has the key {json.dumps(key[:48])} twice in one object")
        seen[key] = value
    return seen
