"""Each way to install the project, into a new environment outside the checkout."""

import json
import sys

import pytest
from uv import find_uv_bin

from tests.integration.programs import compiled_fingerprint, run
from tests.requests import ROOT, SAMPLE
from tests.servers import Server

CONSUMER = """
import importlib.util, json, pathlib, sys
import google.protobuf
from google.protobuf import json_format
import trusted_context as tc

request = json_format.Parse(pathlib.Path(sys.argv[2]).read_text("utf-8"), tc.CompileRequest())
with tc.Client(sys.argv[1]) as client:
    fingerprint = client.compile(request).fingerprint
    request.sources[1].priority = 101
    try:
        client.compile(request)
    except tc.InvalidArgumentError as error:
        fields = [violation.field for violation in error.violations]
print(json.dumps({
    "protobuf": google.protobuf.__version__,
    "fingerprint": fingerprint,
    "fields": fields,
    "typed": pathlib.Path(tc.__file__).with_name("py.typed").exists(),
    "found": list(filter(importlib.util.find_spec, ["trusted_context_server", "numpy", "re2", "tiktoken"])),
}))
"""


@pytest.fixture
def venv(tmp_path):
    run(find_uv_bin(), "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    return tmp_path / "venv"


def install(venv, *arguments):
    run(find_uv_bin(), "pip", "install", "--python", venv, *arguments, cwd=venv)


def local_and_served_fingerprints(venv):
    command = venv / "bin" / "trusted-context"
    with Server(command=[command]) as server:
        served = compiled_fingerprint(command, "--server", server.address, cwd=venv)
    return compiled_fingerprint(command, cwd=venv), served


def test_wheel_compiles_and_serves(venv, tmp_path, sample_response):
    # This builds the source distribution and then the wheel from it, so a file that either lacks is missed.
    run(find_uv_bin(), "build", "--python", sys.executable, "--out-dir", tmp_path / "dist", ROOT)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    install(venv, wheel)
    assert local_and_served_fingerprints(venv) == (sample_response.fingerprint,) * 2


def test_git_url_compiles_and_serves(venv):
    install(venv, f"git+{ROOT.as_uri()}")
    # This is the last commit, whose results may differ from the working tree's.
    local, served = local_and_served_fingerprints(venv)
    assert local and local == served


def test_client_alone_works_beside_protobuf_5_27(venv, server, sample_response):
    python = venv / "bin" / "python"
    # Without the pin in the same command, pip takes the newest status protos and upgrades protobuf for them.
    run(sys.executable, "-m", "pip", "--python", python, "install", "./client", "protobuf==5.27.*", cwd=ROOT)
    seen = json.loads(run(python, "-W", "error", "-c", CONSUMER, server.address, SAMPLE, cwd=venv).stdout)
    assert seen.pop("protobuf").startswith("5.27.")
    assert seen == {
        "fingerprint": sample_response.fingerprint,
        "fields": ["sources[1].priority"],
        "typed": True,
        "found": [],
    }
    assert not (venv / "bin" / "trusted-context").exists()
