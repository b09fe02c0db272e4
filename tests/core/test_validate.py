from datetime import timedelta

import pytest

from tests.requests import NOW, decisions, request, source
from trusted_context import InvalidArgumentError


@pytest.mark.parametrize(
    ("message", "fields"),
    [
        (request(system_instructions=" \u3000", task=""), ["system_instructions", "task"]),
        (request(profile="missing"), ["profile"]),
        (request(max_tokens=0), ["max_tokens"]),
        (request(max_tokens=2_000_001), ["max_tokens"]),
        (request(task_trust=9), ["task_trust"]),
        (request(source(""), source("x" * 513), source("a\nb")), [f"sources[{n}].id" for n in range(3)]),
        (request(source(), source()), ["sources[1].id"]),
        (request(source(kind="\x85")), ["sources[0].kind"]),
        (request(source("a", trust=0), source("b", trust=7)), ["sources[0].trust", "sources[1].trust"]),
        (
            request(source("a", priority=None), source("b", priority=101)),
            ["sources[0].priority", "sources[1].priority"],
        ),
        (request(source(retrieved_at=None)), ["sources[0].retrieved_at"]),
        (request(source(risk_score=float("nan"))), ["sources[0].risk_score"]),
        (request(source(valid_from=NOW, valid_until=NOW - timedelta(1))), ["sources[0].valid_until"]),
    ],
)
def test_each_fault_is_named_by_its_path(compiler, message, fields):
    with pytest.raises(InvalidArgumentError) as caught:
        compiler.compile(message)
    assert [fault.field for fault in caught.value.violations] == fields


def test_urls_paths_any_script_and_priority_zero_are_ordinary(compiler):
    ids = ["https://example.com/a?b=1&c=2", "C:\\docs\\a b.txt", "文書", "😀" * 512]
    response = compiler.compile(request(*(source(id, priority=0) for id in ids)))
    assert decisions(response) == dict.fromkeys(ids, "INCLUDED")
