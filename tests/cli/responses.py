"""Saved responses for the tests of the commands that read them."""

import json
from pathlib import Path

from trusted_context_server.codec.response_json import response_to_json

SAVED = Path(__file__).with_name("saved")
RELEASED = SAVED / "0.1.0.response.json"
"""Written by that release and never again: later releases must go on reading it."""
TURN = SAVED / "turn.request.json"
HOSTILE = "\x1b[2J\x9b[bold red]\u202e\u200f\n</script></style></title><img src=x onerror=alert(1)>\"'&amp;"
STEERING = "\x1b\x9b\u202e"


def as_json(response):
    return json.loads(response_to_json(response))


def write(path, document):
    path.write_text(json.dumps(document), "utf-8")
    return path


def released():
    return json.loads(RELEASED.read_text("utf-8"))


def hostile(value=None, key=""):
    """The released response with hostile text after every string, and in the keys of every map."""
    value = released() if key == "" else value
    if isinstance(value, dict):
        extra = {HOSTILE: 7} if key in ("redactions", "taskRedactions", "budget") else {}
        return {name: hostile(item, name) for name, item in value.items()} | extra
    if isinstance(value, list):
        return [hostile(item, key) for item in value]
    return value + HOSTILE if isinstance(value, str) and not value.isdigit() else value
