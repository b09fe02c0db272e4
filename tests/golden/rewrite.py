"""Writes the golden responses again. Run it with `make golden`, and read the diff."""

from pathlib import Path

from tests.requests import ROOT, SAMPLE
from trusted_context_server import Compiler, Limits
from trusted_context_server.codec.request_json import request_from_json
from trusted_context_server.codec.response_json import response_to_json

HERE = Path(__file__).parent
REQUESTS = {"sample": SAMPLE} | {path.name.split(".")[0]: path for path in sorted(HERE.glob("*.request.json"))}


def compiled(name):
    compiler = Compiler(None if name == "sample" else ROOT / "samples" / "policy.toml")
    return response_to_json(compiler.compile(request_from_json(REQUESTS[name].read_bytes(), Limits()))) + "\n"


if __name__ == "__main__":
    for name in REQUESTS:
        (HERE / f"{name}.response.json").write_text(compiled(name), "utf-8")
