"""Short ways to write a request and to read a response."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from trusted_context import Decision, Source, build_request

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "samples" / "compile-request.json"
NOW = datetime(2026, 3, 2, 12, tzinfo=UTC)


def source(id="a", content="Some text.", *, age=timedelta(0), **fields):
    defaults = {"kind": "note", "trust": "internal", "priority": 50, "retrieved_at": NOW - age}
    return Source(id=id, content=content, **defaults | fields)


def request(*sources, **fields):
    defaults = {"system_instructions": "Answer from the sources.", "task": "Decide.", "as_of": NOW}
    return build_request(sources=sources, **defaults | fields)


def entry(response, source_id="a"):
    [found] = [item for item in response.manifest.entries if item.source_id == source_id]
    return found


def decisions(response):
    return {e.source_id: Decision.Name(e.decision).removeprefix("DECISION_") for e in response.manifest.entries}


def body(response, source_id="a"):
    """What the context holds of one source."""
    return re.search(rf'<source id="{re.escape(source_id)}" [^\n]*>\n(.*?)\n</source>', response.context, re.S)[1]
