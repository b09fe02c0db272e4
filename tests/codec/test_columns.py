"""Reading sources a field at a time gives what reading them one by one does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.requests import request, source
from trusted_context import CompileRequest, InvalidArgumentError
from trusted_context.v1.compiler_pb2 import ContextSource
from trusted_context_server.codec.columns import Columns
from trusted_context_server.core.model import never_stop

TEXT = st.sampled_from(["", "a", "退款 😀"])
TIME = st.fixed_dictionaries({"seconds": st.sampled_from([0, -1, 1_800_000_000]), "nanos": st.sampled_from([0, 7])})
VALUES = {
    **dict.fromkeys(("id", "kind", "content", "document_id", "tenant"), TEXT),
    **dict.fromkeys(("retrieved_at", "valid_from", "valid_until"), TIME),
    **dict.fromkeys(("trust", "priority", "version"), st.integers(-1, 5)),
    "required": st.booleans(),
    "risk_score": st.sampled_from([0.0, 0.5]),
}


@given(st.lists(st.fixed_dictionaries({}, optional=VALUES), min_size=1, max_size=3), st.integers(1, 3))
def test_each_column_holds_each_sources_value(rows, copies):
    message = CompileRequest(sources=rows * copies)
    columns = Columns(message, never_stop)
    for name, field in ContextSource.DESCRIPTOR.fields_by_name.items():
        expected = [
            None if field.has_presence and not row.HasField(name) else getattr(row, name) for row in message.sources
        ]
        assert list(map(plain, columns[name])) == [
            text.encode() if name == "content" else plain(text) for text in expected
        ]


def plain(value):
    return (value.seconds, value.nanos) if hasattr(value, "nanos") else value


@pytest.mark.parametrize("payload", [b"\x01\x32", b"\x01\xff"])
def test_a_field_of_the_wrong_wire_type_is_not_taken_for_a_value(compiler, payload):
    message = request(source(priority=None))
    message.sources[0].MergeFromString(bytes([ContextSource.PRIORITY_FIELD_NUMBER << 3 | 2]) + payload)
    with pytest.raises(InvalidArgumentError) as caught:
        compiler.compile(message)
    assert [fault.field for fault in caught.value.violations] == ["sources[0]", "sources[0].priority"]


def test_faults_are_listed_source_by_source(compiler):
    with pytest.raises(InvalidArgumentError) as caught:
        compiler.compile(request(source("a", trust=9), source("b", priority=None, retrieved_at=None), task_trust=9))
    fields = ["sources[0].trust", "sources[1].priority", "sources[1].retrieved_at", "task_trust"]
    assert [fault.field for fault in caught.value.violations] == fields
