"""The JSON outline and the reader of large results, against the standard parser. The first byte sets the chunk size."""

import json
import re
from unittest.mock import patch

from trusted_context_server.core.model import never_stop
from trusted_context_server.core.scanning import json_outline
from trusted_context_server.core.tools.arguments import parse_json
from trusted_context_server.core.tools.results import documents

DEPTH = 100
MARK = re.compile(r'"(?:[^"\\]|\\.)*"|[][{},:]')
PATHS = [(None,), (0,), (-1,), ("a",), (None, "a"), ("a", None), (-2, None), (None, None, None)]


def seeds():
    texts = [
        rb'[[],{},[1,2.5e3,-0],{"a":[true,null],"b":{"a":"x,]\\\"\u00e9"}}]',
        b' { "a" : [ [ 1 , 2 ] , { "a" : 0 , "b" : "\\\\" } ] , "c" : false } ',
        b'[{"a":1,"b":2,"a":3},"some text, with a comma"]',
    ]
    return [bytes([size]) + text for size in (0, 5, 30) for text in texts]


def run(data):
    size, text = 2 + sum(data[:1]) % 32, data[1:].decode(errors="ignore")
    if text.count("[") + text.count("{") > DEPTH:
        return
    with patch.object(json_outline, "CHUNK", size), patch.object(documents, "CHUNK", size):
        expected = attempt(json.loads, text, parse_int=str, parse_constant=int)
        assert (json_outline.outline(text.encode(), DEPTH, never_stop) is None) == (expected is ValueError)
        if expected is not ValueError:
            marks = len(MARK.findall(text))
            assert not json_outline.has_more_marks(text.encode(), marks, never_stop)
            assert not marks or json_outline.has_more_marks(text.encode(), marks - 1, never_stop)
        expected = attempt(parse_json, text, never_stop)
        document = attempt(documents.read_document, text.encode(), DEPTH, never_stop)
        assert whole(document) == expected
        for path in PATHS:
            assert list(map(whole, documents.select(document, path))) == list(documents.select(expected, path))


def attempt(parse, *arguments, **options):
    try:
        return parse(*arguments, **options)
    except ValueError:
        return ValueError


def whole(node):
    if not isinstance(node, documents.Large):
        return node
    if node.is_object:
        return {key: whole(value) for run in node.runs() for key, value in run.items()}
    return [whole(item) for run in node.runs() for item in run]
