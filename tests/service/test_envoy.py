"""`serve --envoy` over plain gRPC, with the test in Envoy's place. tests/integration has the real one."""

import gzip
import json
import queue
import re
import signal
import zlib
from contextlib import contextmanager
from typing import NamedTuple

import grpc
import pytest

from tests.credentials import Signer, jwt_flags, key_set
from tests.requests import ROOT, request, source
from tests.servers import Server
from tests.service.calls import PATIENCE, connected
from tests.service.transports import WITH_HTTP, eventually, total
from trusted_context_server.service.envoy import messages_pb2
from trusted_context_server.service.envoy.messages_pb2 import FULL_DUPLEX_STREAMED as DUPLEX
from trusted_context_server.service.envoy.messages_pb2 import FromEnvoy, ToEnvoy

POLICY = ROOT / "deploy" / "guard" / "policy.toml"
FLAGS = "--envoy", "--policy", POLICY
OWN, KEY = "ana@example.org", "sk-the-providers-key"
SSE = {"content-type": "text/event-stream"}
MODES = {"request_body_mode": DUPLEX, "response_body_mode": DUPLEX}
MIB = 1024 * 1024


def asking(text=f"Mail {OWN}.", **fields):
    tools = [{"type": "function", "function": {"name": "send_email", "parameters": {"type": "object"}}}]
    return json.dumps({"messages": [{"role": "user", "content": text}], "tools": tools, **fields}).encode()


def saying(text):
    return json.dumps({"choices": [{"message": {"role": "assistant", "content": text}}]}).encode()


def event(delta, finish_reason=None):
    return b"data: %s\n\n" % json.dumps({"choices": [{"delta": delta, "finish_reason": finish_reason}]}).encode()


def mailing(to):
    function = {"name": "send_email", "arguments": json.dumps({"to": to, "body": "Hi"})}
    return event({"tool_calls": [{"index": 0, "id": "c1", "type": "function", "function": function}]}, "tool_calls")


class Passed(NamedTuple):
    """What would go on, or with a status what Envoy would answer in its place."""

    body: bytes
    headers: dict
    status: int = 0

    @property
    def placeholder(self):
        return re.search(r"\[EMAIL_\w+\]", self.body.decode())[0]

    @property
    def error(self):
        return self.status, json.loads(self.body)["error"]["code"].removeprefix("ERROR_REASON_")


class Stream:
    def __init__(self, wire, timeout=PATIENCE, token=None, **settings):
        metadata = [(f"x-trusted-context-{key.replace('_', '-')}", value) for key, value in settings.items()]
        metadata += [("authorization", f"Bearer {token}")] if token else []
        process = wire.channel.stream_stream(
            "/envoy.service.ext_proc.v3.ExternalProcessor/Process", FromEnvoy.SerializeToString, ToEnvoy.FromString
        )
        self.outbox = queue.SimpleQueue()
        self.answers = process(iter(self.outbox.get, None), timeout=timeout, metadata=metadata)
        self.answers.add_done_callback(lambda _: self.outbox.put(None))

    def headers(self, side, headers, **fields):
        listed = [{"key": key.encode(), "raw_value": value.encode()} for key, value in headers.items()]
        self.outbox.put(FromEnvoy(**{f"{side}_headers": {"headers": {"headers": listed}}}, **fields))

    def body(self, side, data, *, end=True):
        for start in range(0, len(data) or 1, MIB):
            chunk = {"body": data[start : start + MIB], "end_of_stream": end and start + MIB >= len(data)}
            self.outbox.put(FromEnvoy(**{f"{side}_body": chunk}))

    def passed(self):
        body, headers = b"", {}
        for answer in self.answers:
            kind = answer.WhichOneof("part")
            part = getattr(answer, kind)
            if kind == "immediate_response":
                return Passed(part.body, _headers(part.headers), part.status.code)
            if kind.endswith("trailers"):
                break
            headers |= _headers(part.response.header_mutation)
            body += part.response.body_mutation.streamed_response.body
            if part.response.body_mutation.streamed_response.end_of_stream:
                break
        return Passed(body, headers)

    def request(self, body=None, headers=None, **fields):
        given = {":method": "POST", ":path": "/v1/chat/completions", "authorization": f"Bearer {KEY}"}
        self.headers("request", given | (headers or {}), **{"protocol_config": MODES} | fields)
        self.body("request", asking() if body is None else body)
        return self.passed()

    def reply(self, body, headers=None):
        self.headers("response", {":status": "200"} | (headers or {}))
        self.body("response", body)
        return self.passed()


def _headers(changes):
    given = {setting.header.key.decode(): setting.header.raw_value.decode() for setting in changes.set_headers}
    return dict.fromkeys(changes.remove_headers) | given


def sent(wire, *request, headers=None, **settings):
    """The request alone. Envoy then hangs up."""
    stream = Stream(wire, **settings)
    try:
        return stream.request(*request, headers=headers)
    finally:
        stream.answers.cancel()


@contextmanager
def serving(*flags, **options):
    with Server(*flags, **options) as server, connected(server) as wire:
        yield wire


@pytest.fixture(scope="module")
def guard():
    with serving(*FLAGS, *WITH_HTTP) as wire:
        yield wire


def test_it_is_not_served_unless_asked_for(wire):
    with pytest.raises(grpc.RpcError) as caught:
        sent(wire)
    assert caught.value.code() is grpc.StatusCode.UNIMPLEMENTED


def test_messages_take_none_of_envoys_names_in_the_descriptor_pool():
    file = messages_pb2.DESCRIPTOR
    assert not file.name.startswith("envoy") and not file.package.startswith("envoy") and not file.dependencies


def test_exchange_is_counted_as_a_compile_and_a_check_with_none_of_its_text(guard):
    stream, before = Stream(guard), len(guard.server.events("check_calls"))
    passed = stream.request(asking(stream=True))
    assert OWN.encode() not in passed.body
    assert OWN.encode() in stream.reply(mailing(passed.placeholder), SSE).body
    assert stream.answers.code() is grpc.StatusCode.OK
    assert guard.server.wait_for("check_calls", before + 1).items() >= {"transport": "envoy", "calls": 1}.items()
    assert total(guard.server, "calls_total", transport="envoy", status="OK") >= 1
    assert not any(text in line for line in guard.server.lines for text in (OWN, KEY, "send_email"))


def test_model_that_may_search_the_web_by_itself_cannot_mail_a_stranger(guard):
    def is_withheld(**fields):
        stream = Stream(guard)
        stream.request(asking(stream=True, **fields))
        return b"withheld" in stream.reply(mailing("eve@example.net"), SSE).body

    assert is_withheld(web_search_options={"search_context_size": "low"}) and not is_withheld()


def test_placeholders_follow_the_hash_key_and_the_tenant(guard):
    key = {"TRUSTED_CONTEXT_HASH_KEY": "a key of sixteen bytes or more"}
    with serving(*FLAGS, env=key) as one, serving(*FLAGS, env=key) as other:
        acme = sent(one, tenant="acme").placeholder
        assert acme == sent(other, tenant="acme").placeholder
        assert acme not in (sent(one, tenant="globex").placeholder, sent(guard, tenant="acme").placeholder)
        assert not one.server.events("no_hash_key")


def test_with_no_other_flag_workers_share_a_random_secret(guard):
    with Server("--envoy", "--workers", 2) as server:
        placeholders = set()
        while len({line["worker"] for line in server.events("compile")}) < 2:
            with connected(server) as wire:
                placeholders.add(sent(wire).placeholder)
        assert len(placeholders) == 1 and sent(guard).placeholder not in placeholders
        assert len(server.events("no_hash_key")) == 1


def test_identity_permissions_and_rate_limit_apply(tmp_path):
    signer, jwks, policy = Signer(), tmp_path / "jwks.json", tmp_path / "policy.toml"
    jwks.write_text(key_set(signer))
    policy.write_text('[callers.envoy]\ntenants = ["acme"]\nprofiles = ["default"]\nmax_trust = "user"\n')
    token, listed = signer.token("envoy"), {":path": "/v1/embeddings"}
    with serving("--envoy", "--policy", policy, *jwt_flags(jwks), "--rate-limit", "2/hour") as wire:
        assert sent(wire, headers={"authorization": f"Bearer {token}"}).error == (502, "UNAUTHENTICATED")
        assert sent(wire, headers=listed, allow_paths="/embeddings").error == (502, "UNAUTHENTICATED")
        assert sent(wire, token=signer.token("stranger")).error == (403, "CALLER_NOT_LISTED")
        assert sent(wire, token=token, tenant="globex").error == (403, "NOT_PERMITTED")
        stream = Stream(wire, token=token, tenant="acme")
        assert stream.request(asking(stream=True)).status == 0
        reply = stream.reply(mailing(OWN) + event({"content": "More"}), SSE).body
        assert reply.startswith(b"event: error") and b"RATE_LIMITED" in reply and reply.count(b"data:") == 1
        refused = sent(wire, token=token, tenant="acme")
        assert refused.error == (429, "RATE_LIMITED") and int(refused.headers["retry-after"]) > 0


@pytest.mark.parametrize(
    ("body", "headers", "settings", "status", "words"),
    [
        (None, {":path": "/v1/completions"}, {}, 403, "x-trusted-context-allow-paths"),
        (None, {":method": "GET"}, {}, 403, "does not know"),
        (None, {":path": ""}, {}, 502, "forward_rules must allow :path"),
        (None, {}, {"profile": "missing"}, 400, "profile"),
        (None, {}, {"profil": "default"}, 400, "unknown x-trusted-context- key"),
        (b"", {}, {}, 400, "JSON object"),
        (gzip.compress(asking(), mtime=0), {}, {}, 400, "not compressed"),
        (b'{"messages": [{"role": 5}]}', {}, {}, 400, "messages"),
    ],
    ids=range(8),
)
def test_bad_request_is_answered_with_its_cause(guard, body, headers, settings, status, words):
    refused = sent(guard, body, headers=headers, **settings)
    assert refused.status == status and words in json.loads(refused.body)["error"]["message"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"protocol_config": None}, b"1.34"),
        ({"observability_mode": True}, b"observability_mode"),
        ({"protocol_config": MODES | {"response_body_mode": 5}}, b"response_body_mode"),
    ],
)
def test_filter_that_could_hide_traffic_is_refused(guard, fields, words):
    refused = Stream(guard).request(**fields)
    assert refused.status == 502 and words in refused.body


def test_unfinished_exchange_never_ends_cleanly_since_envoy_would_pass_the_rest(guard):
    stream = Stream(guard)
    stream.request()
    stream.outbox.put(None)
    assert stream.answers.code() is grpc.StatusCode.ABORTED


def test_listed_path_passes_unread(guard):
    stream = Stream(guard, allow_paths="GET /models, /embeddings")
    assert stream.request(OWN.encode(), {":path": "/v1/embeddings"}).body == OWN.encode()
    assert stream.reply(b"anything").body == b"anything"


def test_reply_that_ends_in_trailers_is_complete(guard):
    stream = Stream(guard)
    placeholder = stream.request().placeholder
    stream.headers("response", {":status": "200"})
    stream.body("response", saying(placeholder), end=False)
    stream.outbox.put(FromEnvoy(response_trailers={}))
    assert OWN.encode() in stream.passed().body


@pytest.mark.parametrize(("offered", "asked"), [("br, GZIP;q=0.5, zstd", "gzip;q=0.5"), ("br, *", "identity")])
def test_only_readable_encodings_are_asked_for(guard, offered, asked):
    assert sent(guard, headers={"accept-encoding": offered}).headers["accept-encoding"] == asked


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [
        ("gzip", gzip.compress),
        ("gzip", lambda body: gzip.compress(body[:9]) + gzip.compress(body[9:])),
        ("deflate", zlib.compress),
    ],
)
def test_compressed_reply_is_restored_and_passed_on_plain(guard, encoding, compress):
    stream, padding = Stream(guard), " " * 140_000
    body = saying(stream.request().placeholder) + padding.encode()
    passed = stream.reply(compress(body), {"content-encoding": encoding})
    assert json.loads(passed.body) == json.loads(saying(OWN))
    assert passed.headers == {"content-encoding": None, "content-length": None}


@pytest.mark.parametrize(
    ("body", "headers", "words"),
    [
        (saying("Hi"), {"content-encoding": "br"}, "other than gzip"),
        (saying("Hi"), {"content-encoding": "gzip"}, "not compressed as"),
        (gzip.compress(saying("Hi"))[:-4], {"content-encoding": "gzip"}, "broke off"),
        (gzip.compress(b" " * MIB) * 1000, {"content-encoding": "gzip"}, "limit"),
        (b"<html>", {}, "form of its API"),
        (saying("Hi") + b"\n\ndata: {}\n\n", SSE, "form of its API"),
        (b"", {":status": "307"}, "redirect"),
    ],
    ids=range(7),
)
def test_reply_that_cannot_be_checked_is_withheld(guard, body, headers, words):
    stream = Stream(guard)
    stream.request()
    refused = stream.reply(body, headers)
    assert refused.status == 502 and words in refused.body.decode()


def test_stream_that_inflates_without_end_is_stopped(guard):
    stream = Stream(guard)
    stream.request(asking(stream=True))
    comment = gzip.compress(b":" + b" " * MIB + b"\n\n")
    stream.headers("response", {":status": "200", "content-encoding": "gzip"} | SSE)
    stream.body("response", comment * 1000)
    *_, last, _ = (answer.response_body.response.body_mutation.streamed_response.body for answer in stream.answers)
    assert b"inflates past the limit" in last


def test_body_with_a_flood_of_values_is_refused_before_it_is_parsed(guard):
    assert sent(guard, asking(metadata=[[]] * 150_000)).error == (413, "REQUEST_TOO_LARGE")


def test_held_bytes_count_against_the_pending_limit_until_their_stream_ends():
    with serving(*FLAGS, "--max-pending-bytes", 300_000, "--max-request-bytes", 200_000) as wire:
        assert sent(wire, asking("word " * 50_000)).error == (413, "REQUEST_TOO_LARGE")
        large, holder, other = asking("word " * 20_000), Stream(wire), Stream(wire)
        assert holder.request(large).status == other.request().status == 0
        refused = sent(wire, asking("word " * 30_000))
        assert refused.error == (503, "OVERLOADED") and refused.headers["x-should-retry"] == "true"
        assert other.reply(saying("word " * 40_000)).error == (503, "OVERLOADED")
        holder.answers.cancel()
        assert eventually(lambda: sent(wire, asking("word " * 30_000)).status == 0)


def test_health_and_compiles_are_answered_while_a_large_reply_is_rewritten(guard):
    stream = Stream(guard)
    placeholder = stream.request(asking(stream=True)).placeholder
    stream.headers("response", {":status": "200"} | SSE)
    stream.body("response", event({"content": "First"}), end=False)
    stream.body("response", event({"content": "word " * 200_000 + placeholder}) + mailing(placeholder))
    next(stream.answers), next(stream.answers)
    checks = len(guard.server.events("check_calls"))
    for _ in range(10):
        assert guard.status() == "SERVING" and guard.compile(request(source())).context
    assert len(guard.server.events("check_calls")) == checks  # The call after the large text is still to come.
    assert stream.passed().body.count(OWN.encode()) == 2


def test_draining_refuses_new_requests_and_lets_an_open_stream_finish_with_its_check():
    with serving(*FLAGS) as wire:
        stream = Stream(wire)
        placeholder = stream.request(asking(stream=True)).placeholder
        wire.server.process.send_signal(signal.SIGTERM)
        assert eventually(lambda: sent(wire).status)
        assert sent(wire).error == (503, "DRAINING")
        assert OWN.encode() in stream.reply(mailing(placeholder), SSE).body
        assert wire.server.process.wait(PATIENCE) == 0


def test_deadline_ends_a_stream_whose_upload_stalls(guard):
    stream = Stream(guard, timeout=0.5)
    stream.headers("request", {":method": "POST", ":path": "/v1/messages"}, protocol_config=MODES)
    assert stream.answers.code() is grpc.StatusCode.DEADLINE_EXCEEDED
    assert eventually(lambda: any(line["status"] == "DEADLINE_EXCEEDED" for line in guard.server.events("compile")))
