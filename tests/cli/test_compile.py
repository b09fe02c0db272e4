import hashlib
import hmac
import json
import re

import pytest
from google.protobuf import json_format

from tests.client.scripted import closed_port
from tests.requests import ROOT, SAMPLE, request, source
from tests.servers import run_cli
from trusted_context import CompileRequest, CompileResponse

POLICY = ROOT / "samples" / "policy.toml"
KEY = "sixteen or more bytes"
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def as_json(*sources, **fields):
    return json_format.MessageToJson(request(*sources, **fields))


def manifest(result):
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["manifest"]


@pytest.fixture
def expected(compiler):
    return compiler.compile(json_format.Parse(SAMPLE.read_text("utf-8"), CompileRequest()))


def test_compile_prints_the_context_then_a_row_for_each_source(cli, expected):
    result = cli("compile", SAMPLE)
    assert (result.exit_code, result.stderr) == (0, "")
    context, _, rest = result.stdout.rpartition("\n\nSOURCE")
    assert context == expected.context
    assert {row.split()[0]: row.split()[2] for row in rest.splitlines()[1:6]} == {
        "refund-policy": "included",
        "returns-manual": "truncated",
        "shipping-page": "stale",
        "ticket-42": "included",
        "web-note": "quarantined",
    }
    assert rest.endswith(f"fingerprint {expected.fingerprint}\n")


def test_json_is_the_response_from_a_file_standard_input_or_a_server(cli, server, expected):
    printed = cli("compile", SAMPLE, "--json").stdout
    assert json_format.Parse(printed, CompileResponse()) == expected
    assert cli("compile", "-", "--json", stdin=SAMPLE.read_text("utf-8").encode("utf-16")).stdout == printed
    assert cli("compile", SAMPLE, "--json", "--server", server.address).stdout == printed


def test_real_process_writes_utf8_whatever_the_locale():
    env = {"LC_ALL": "C", "PYTHONIOENCODING": "ascii", "PYTHONUTF8": "0"}
    result = run_cli("compile", "-", stdin=as_json(source("漢", "漢字 😀")), env=env)
    assert (result.returncode, result.stderr) == (0, "")
    assert "漢字 😀" in result.stdout


def test_policy_comes_from_the_flag_or_its_variable(cli):
    by_flag = cli("compile", "-", "--json", "--policy", POLICY, stdin=as_json())
    by_variable = cli("compile", "-", "--json", stdin=as_json(), env={"TRUSTED_CONTEXT_POLICY": str(POLICY)})
    assert manifest(by_flag)["maxTokens"] == manifest(by_variable)["maxTokens"] == 16000


def test_hash_key_from_a_file_or_a_variable_keys_the_hashes(cli, tmp_path):
    (tmp_path / "key").write_text(f"{KEY}\n")
    by_file = cli("compile", "-", "--json", "--hash-key-file", tmp_path / "key", stdin=as_json(source()))
    by_variable = cli("compile", "-", "--json", stdin=as_json(source()), env={"TRUSTED_CONTEXT_HASH_KEY": KEY})
    keyed = manifest(by_file)
    assert keyed == manifest(by_variable)
    assert keyed["hashAlgorithm"] == "HASH_ALGORITHM_HMAC_SHA256"
    assert keyed["entries"][0]["contentHash"] == hmac.new(KEY.encode(), b"Some text.", hashlib.sha256).hexdigest()


@pytest.mark.parametrize("key", ["hunter2", ""])
def test_short_or_empty_hash_key_is_refused_and_not_shown(cli, key):
    result = cli("compile", SAMPLE, env={"TRUSTED_CONTEXT_HASH_KEY": key})
    assert result.exit_code == 2
    assert result.stderr == "error: TRUSTED_CONTEXT_HASH_KEY: the hash key must have at least 16 bytes\n"


BAD_REQUESTS = {
    "": "request: is empty",
    "[]": "request: must be a JSON object",
    '{\n"task": }': "request: is not JSON: Expecting value (line 2, column 9)",
    '{"tsak": "a"}': "tsak: is not a known field",
    '{"asOf": "2026-03-02 12:00:00"}': "as_of: has no time zone",
    as_json(source(priority=101)): "sources[0].priority: must be from 0 to 100",
    as_json(source(required=True, tenant="other")): "Required source 'a' is denied",
    json.dumps({"sources": [{}] * 10_001}): "The request has more than the limit of 10000 sources",
}


@pytest.mark.parametrize(("text", "fault"), BAD_REQUESTS.items(), ids=BAD_REQUESTS.values())
@pytest.mark.parametrize("remote", [False, True])
def test_bad_request_exits_2_and_names_the_place(cli, server, text, fault, remote):
    result = cli("compile", "-", *(["--server", server.address] if remote else []), stdin=text)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith(f"error: standard input: {fault}")


def test_long_list_of_faults_ends_with_how_many_more(cli):
    lines = cli("compile", "-", stdin=as_json(*(source(str(n), priority=-1) for n in range(50)))).stderr.splitlines()
    assert lines[-1] == f"error: standard input: and {50 - len(lines[:-1])} more"


@pytest.mark.parametrize("leading", [[], [SAMPLE, "--policy"], [SAMPLE, "--hash-key-file"]])
@pytest.mark.parametrize("name", ["absent", "."])
def test_file_that_cannot_be_read_exits_2_and_is_named(cli, tmp_path, leading, name):
    result = cli("compile", *leading, tmp_path / name)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"error: {tmp_path / name}: cannot be read")


@pytest.mark.parametrize("flag", ["--policy", "--hash-key-file"])
def test_flag_that_a_server_would_ignore_is_refused(cli, server, flag):
    result = cli("compile", SAMPLE, "--server", server.address, flag, POLICY)
    assert result.exit_code == 2
    assert f"{flag} cannot go with --server" in result.stderr


def test_empty_server_address_is_refused_and_not_compiled_in_process(cli):
    result = cli("compile", SAMPLE, "--server", "")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--server must be HOST:PORT" in result.stderr


@pytest.mark.parametrize("seconds", ["inf", "nan", "-1"])
def test_timeout_that_is_no_length_of_time_exits_2(cli, server, seconds):
    result = cli("compile", SAMPLE, "--server", server.address, "--timeout", seconds)
    assert result.exit_code == 2
    assert "--timeout" in result.stderr


def test_unreachable_server_exits_1(cli):
    with closed_port() as address:
        result = cli("compile", SAMPLE, "--server", address)
    assert result.exit_code == 1
    assert result.stderr.startswith(f"error: {address}: UNAVAILABLE")


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_escape_codes_in_content_and_ids_are_spelled_out(cli, flags):
    hostile = source("left\u202eright", "a\x1b[2Jb \x1b]0;title\x07 \x9b2J over\rwrite", kind="k\u202e")
    result = cli("compile", "-", *flags, stdin=as_json(hostile, task="Do\x1b[8m it."))
    assert result.exit_code == 0
    assert "[2Jb" in result.stdout and "left\\u202eright" in result.stdout
    assert not CONTROLS.search(result.stdout_bytes.decode())


@pytest.mark.parametrize("hostile", [source("a\x1b[2J"), source("a\u202e", required=True, tenant="other")])
def test_escape_codes_in_ids_stay_out_of_errors(cli, hostile):
    result = cli("compile", "-", stdin=as_json(hostile))
    assert result.exit_code == 2
    assert not CONTROLS.search(result.stderr_bytes.decode())
