"""The context is the compact JSON of what was sent, by whichever writer it is made."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.core.conversation.providers import CHAT, raw_turn
from trusted_context import InvalidArgumentError
from trusted_context_server import Compiler

COMPILER = Compiler()
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@given(VALUES)
@example([1e-5, 1.5e-7, 1e16, 1e22, -0.0, 5e-324])
@example([0.5, 10**40, "".join(map(chr, [*range(0x100), 0x2028, 0xFFFF, 0x1F600]))])
@example(nested(38))
@example(nested(98))
def test_an_unknown_member_is_written_as_the_standard_library_writes_it(value):
    message = {"role": "user", "content": "Go.", "x": value}
    context = COMPILER.compile(raw_turn(CHAT, [message])).context
    assert context.endswith(json.dumps(message, ensure_ascii=False, separators=(",", ":")) + "]}")


def test_one_level_past_the_depth_limit_is_refused():
    with pytest.raises(InvalidArgumentError, match="nested more than 100 deep"):
        COMPILER.compile(raw_turn(CHAT, [{"role": "user", "content": "Go.", "x": nested(99)}]))


@given(st.lists(st.sampled_from([r"\ud83d", r"\uDE00", r"\\", "ud83d", "a"]), max_size=6).map("".join))
@example(r"\\ud83d\ude00")
@example(r"\\\ud83d\ude00")
def test_every_lone_surrogate_is_found_and_no_pair_is_taken_for_one(escapes):
    turn = raw_turn(CHAT, [{"role": "user", "content": "Go.", "x": "?"}], repair=True)
    turn.conversation.messages_json = turn.conversation.messages_json.replace("?", escapes)
    mended = "".join("\ufffd" if "\ud800" <= c <= "\udfff" else c for c in json.loads(f'"{escapes}"'))
    assert json.loads(COMPILER.compile(turn).context)["messages"][-1]["x"] == mended
