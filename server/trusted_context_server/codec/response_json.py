"""A response as protobuf JSON."""

import json
import re

from google.protobuf import json_format

from trusted_context.v1.compiler_pb2 import CompileResponse

# JSON allows these as they are, but a terminal would act on them.
_STEERING = re.compile(r"[\x7f-\x9f\u202a-\u202e\u2066-\u2069\u2028\u2029]")
_MAPS = ("redactions", "taskRedactions", "placeholders")


def response_to_json(response: CompileResponse, indent: int | None = 2) -> str:
    """Fields at their defaults are written too, so that a reader never has to guess at a missing one."""
    return to_json(_sorted_maps(json_format.MessageToDict(response, always_print_fields_with_no_presence=True)), indent)


def to_json(value: object, indent: int | None = 2) -> str:
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    return _STEERING.sub(lambda char: f"\\u{ord(char[0]):04x}", text)


def _sorted_maps(value: object, key: str = "") -> object:
    """Protobuf gives a map's entries in another order in each process."""
    if isinstance(value, dict):
        items = sorted(value.items()) if key in _MAPS else value.items()
        return {name: _sorted_maps(item, name) for name, item in items}
    return [_sorted_maps(item) for item in value] if isinstance(value, list) else value
