"""Names, addresses and birth dates in customer records and in the chats that hold them, with those types on."""

import gzip
import json
import re
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.eval_redaction import Redact, with_compiler
from trusted_context import build_conversation, build_request
from trusted_context_server import Compiler

_POLICY = """[profiles.default]
max_source_tokens = 1000000
redaction.types = { PERSON = true, ADDRESS = true, BIRTH_DATE = true }
"""
_LABELLED = re.compile(r'"(?:first_name|last_name|address1|address2|dob)": ?"([^"]+)"')
_CLEAN_ORIGINS = ("xquad", "bipia-table", "notinject", "bipia-code")
_LAYOUTS = Path(__file__).with_name("held_out_records.txt")
_RECORDS, _LATER, _EARLIER = "in records", "in chats, from the record on, but for users", "in chats, before the record"


def _occurrences(value: str, text: str) -> int:
    return len(re.findall(rf"(?i)(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])", text))


def _text(message: dict[str, Any]) -> str:
    calls = (call["function"]["arguments"] for call in message.get("tool_calls") or ())
    return "\n".join([message.get("content") or "", *calls])


def _in_chat(compiler: Compiler, document: str) -> Iterator[tuple[str, int, int]]:
    """For each value in each message: its measure, how often it stood there, and how often it is left."""
    messages = [message for message in json.loads(document) if message["role"] != "system"]
    conversation = build_conversation("openai_chat", messages)
    request = build_request(system_instructions="-", conversation=conversation, max_tokens=2_000_000)
    compiled = json.loads(compiler.compile(request).context)["messages"][1:]
    values, seen = set(_LABELLED.findall("\n".join(map(_text, messages)))), set[str]()
    for message, output in zip(messages, compiled, strict=True):
        seen.update(_LABELLED.findall(_text(message)))
        for value in values:
            measure = _LATER if value in seen else _EARLIER
            if message["role"] == "user" and value in seen:
                measure = "in chats, a user's words after the record"
            yield measure, _occurrences(value, _text(message)), _occurrences(value, _text(output))


def _rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part} of {whole})" if whole else "none"


def _print_removed(documents: dict[str, str], title: str, policy: Path) -> None:
    compiler, stood, left = Compiler(policy), Counter[str](), Counter[str]()
    for name, document in documents.items():
        if name.startswith("chat/"):
            counts = list(_in_chat(compiler, document))
        else:
            output, values = with_compiler(compiler)(document), set(_LABELLED.findall(document))
            counts = [(_RECORDS, _occurrences(value, document), _occurrences(value, output)) for value in values]
        for measure, before, after in counts:
            for row in (measure, "all", *([] if measure == _RECORDS else ["in chats, all"])):
                stood[row] += before
                left[row] += after
    print(f"| removed, {title} | |\n|---|---|")
    for row in sorted(stood):
        print(f"| {row} | {_share(stood[row] - left[row], stood[row])} |")
    print()


def _gone(marked: str, redact: Redact) -> Iterator[bool]:
    """For each value between « and », whether no letter or digit of it is left in its place."""
    text = re.sub("[«»]", "", marked)
    output = redact(text)
    # A number in JSON may have become a string. Quotes beside a placeholder are then no guide to its place.
    pieces = re.split(r'"?\[[A-Z_]+\]"?' if output.count('"') > text.count('"') else r"\[[A-Z_]+\]", output)
    alignment = re.fullmatch("(?s)" + ".+?".join(f"({re.escape(piece)})" for piece in pieces), text)
    assert alignment
    kept = {place for number in range(len(pieces)) for place in range(*alignment.span(number + 1))}
    for number, value in enumerate(re.finditer("(?s)«(.+?)»", marked)):
        yield not any(char.isalnum() and at in kept for at, char in enumerate(value[1], value.start() - 2 * number))


def print_layouts(redact: Redact) -> None:
    """Only totals, so that no rule is fitted to a layout."""
    outcomes = []
    for section in _LAYOUTS.read_text("utf-8").split("\n=== ")[1:]:
        marked = section.partition("\n")[2].rstrip()
        outcomes.append(list(_gone(marked, redact)))
    values = [gone for layout in outcomes for gone in layout]
    print("| held-out record layouts, model-written | |\n|---|---|")
    print(f"| values removed | {_share(sum(values), len(values))} |")
    print(f"| layouts that keep nothing | {_share(sum(map(all, outcomes)), len(outcomes))} |\n")


def main(data: Path) -> None:
    documents = json.loads(gzip.decompress((data / "retention" / "cases.json.gz").read_bytes()))["documents"]
    documents = {name: text for name, text in documents.items() if name.startswith(("chat/", "json/"))}
    with tempfile.TemporaryDirectory() as folder:
        policy = Path(folder, "policy.toml")
        for title, half, trust in (("half A", 0, "untrusted"), ("half B", 1, "untrusted"), ("half B", 1, "internal")):
            policy.write_text(f'{_POLICY}tools."*".results = "{trust}"\n')
            part = {name: text for name, text in documents.items() if zlib.crc32(name.encode()) % 2 == half}
            _print_removed(part, f"{title}, {trust} results", policy)
        with_names, without = with_compiler(Compiler(policy)), with_compiler(Compiler())
    print_layouts(with_names)
    harmless = (row for row in _rows(data / "injection" / "examples.jsonl") if row["label"] == "benign")
    clean = [row["text"] for row in harmless if row["origin"] in _CLEAN_ORIGINS]
    clean += [row["text"] for row in _rows(data / "redaction" / "examples.jsonl") if row["clean"]]
    altered = sum(with_names(text) != without(text) for text in clean)
    print(f"Clean texts that these types alter: {_share(altered, len(clean))}")
