"""Reads the sources of a request a field at a time, which takes fewer calls into protobuf than a source at a time.

Protobuf merges the repeats of a field that is declared as one message. So the request is parsed again, under a schema
in which `sources` is one message and each of its fields is repeated. That also gives each content as UTF-8, where the
generated class would decode it first, in one step that no deadline can stop.
"""

from typing import Any, cast

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.timestamp_pb2 import DESCRIPTOR as TIMESTAMP_FILE
from google.protobuf.unknown_fields import UnknownFieldSet

from trusted_context.v1.compiler_pb2 import CompileRequest, ContextSource
from trusted_context_server.core.model import Check, paced

_FIELDS = ContextSource.DESCRIPTOR.fields_by_name
_READ_AS = {"content": Field.TYPE_BYTES, "trust": Field.TYPE_INT32}


def _merging_request() -> Any:
    file = FileDescriptorProto(name="columns.proto", syntax="proto3", dependency=[TIMESTAMP_FILE.name])
    columns = file.message_type.add(name="Columns")
    for name, field in _FIELDS.items():
        column = columns.field.add(name=name, number=field.number, label=Field.LABEL_REPEATED)
        column.type = _READ_AS.get(name, cast("Field.Type.ValueType", field.type))
        if field.message_type:
            column.type_name = f".{field.message_type.full_name}"
    request = file.message_type.add(name="Request")
    request.field.add(
        name="sources", number=CompileRequest.SOURCES_FIELD_NUMBER, type=Field.TYPE_MESSAGE, type_name=".Columns"
    )
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(TIMESTAMP_FILE.serialized_pb)
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Request"))


_MergingRequest = _merging_request()


class Columns:
    def __init__(self, request: CompileRequest, check: Check) -> None:
        self.rows = request.sources[:]
        self.has_unknown_fields = any(map(UnknownFieldSet, paced(self.rows, check)))
        self._check = check
        self._merged = None
        # An unknown field may have a known one's number, and would then be taken for its values.
        if not self.has_unknown_fields:
            wire = request.SerializeToString()
            check()
            self._merged = _MergingRequest.FromString(wire).sources

    def __getitem__(self, name: str) -> list[Any]:
        """The value in each source. It is None where an optional field is unset."""
        self._check()
        field = _FIELDS[name]
        if self._merged is not None:
            # An unset field is not on the wire, so a column lines up only when all sources set it or none does.
            column: list[Any] = getattr(self._merged, name)[:]
            if len(column) == len(self.rows):
                return column
            if not column and name != "content":
                return [None if field.has_presence else field.default_value] * len(self.rows)
        if field.has_presence:
            return [getattr(row, name) if row.HasField(name) else None for row in self.rows]
        return [self._content(row) if name == "content" else getattr(row, name) for row in self.rows]

    def _content(self, row: ContextSource) -> bytes:
        self._check()
        return row.content.encode()
