"""A server's memory over many calls, and for the largest request."""

import asyncio
import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import grpc
from google.protobuf.json_format import MessageToJson

from benchmarks.served import MIB, Served, connect, fresh_requests, serve
from benchmarks.timing import report
from tests.inputs.corpus import reference_request
from trusted_context import CompileRequest, build_conversation
from trusted_context.client import MAX_REQUEST_BYTES, SERVICE
from trusted_context_server import Limits
from trusted_context_server.core.scanning.json_outline import mark_limit
from trusted_context_server.core.tools.check import MOST_VALUES

_ROUTE = "/v1/context/compile"
_CHECK_ROUTE = "/v1/context/check-calls"
_POLICY = 'profiles.default.tools.send.arguments = { to = "email?", data = "any" }'
_ALLOWANCE_MIB, _ITEM_MIB = 32, 3 / 1024
_UPLOADS, _READERS = 64, 24
_CALLS = 20_000
_WARM_UP_CALLS = 7_000
"""Enough to fill the bounded caches."""


async def send(server: Served, requests: Iterator[bytes]) -> None:
    async with connect(server) as call:

        async def caller() -> None:
            for body in requests:
                await call(body)

        await asyncio.gather(*(caller() for _ in range(4)))


def growth() -> None:
    requests = fresh_requests(sources=3, size=256)
    with serve() as server:
        asyncio.run(send(server, islice(requests, _WARM_UP_CALLS)))
        sizes = [server.memory()]
        for _ in range(4):
            asyncio.run(send(server, islice(requests, _CALLS // 4)))
            sizes.append(server.memory())
    steps = ", ".join(f"{size:.1f}" for size in sizes)
    report(f"memory when warm, then after each {_CALLS // 4:,} small calls", f"{steps} MiB", "no growth")


def peak(name: str, sources: int, size: int) -> None:
    body = reference_request(0, sources, size).SerializeToString()
    with serve() as server:
        idle = server.memory()
        asyncio.run(send(server, iter([body])))
        extra, mebibytes = server.peak_memory() - idle, len(body) / MIB
    result = f"{extra:.0f} MiB, {extra / mebibytes:.1f} times its {mebibytes:.1f} MiB"
    report(f"peak above idle, {name}", result, "at most 10 times")


async def upload_at_once(server: Served, body: bytes) -> int:
    """How many were answered."""

    async def upload() -> bool:
        async with connect(server) as call:
            try:
                return bool(await call(body))
            except grpc.aio.AioRpcError as error:
                if error.code() != grpc.StatusCode.UNAVAILABLE:
                    raise
                return False

    return sum(await asyncio.gather(*(upload() for _ in range(_UPLOADS))))


def grpc_uploads() -> None:
    body = reference_request(0, 1, 16_000_000).SerializeToString()
    with serve() as server:
        answered = asyncio.run(upload_at_once(server, body))
        result = f"{server.peak_memory():.0f} MiB; {answered} answered"
    report(f"peak, {_UPLOADS} uploads of 16 MB over gRPC", result, "under 400 MiB")


def stalled_http_uploads() -> None:
    body = b" " * 16_000_000
    with serve("--http", "127.0.0.1:0") as server, ExitStack() as stack:
        for _ in range(_UPLOADS):
            stack.callback((connection := HTTPConnection(str(server.http_address), timeout=60)).close)
            with suppress(ConnectionError):
                connection.request("POST", _ROUTE, body, {"Content-Length": str(len(body) + 1)})
        asyncio.run(send(server, islice(fresh_requests(), 1)))
        report(
            f"peak, {_UPLOADS} stalled uploads of 16 MB over HTTP", f"{server.peak_memory():.0f} MiB", "under 400 MiB"
        )


def unread_answers() -> None:
    """Callers that send, one after another, and then take nothing of the answer."""
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 15_000_000}}
    request = CompileRequest(conversation=build_conversation("openai_chat", [{"role": "user", "content": [image]}]))
    message, document = request.SerializeToString(), MessageToJson(request).encode()

    def over_grpc(server: Served, stack: ExitStack) -> None:
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.http2.bdp_probe", 0)]
        channel = stack.enter_context(grpc.insecure_channel(server.address, options))
        # A call for a stream reads nothing until it is asked to.
        method: grpc.UnaryStreamMultiCallable[bytes, bytes] = channel.unary_stream(f"/{SERVICE}/Compile")
        stack.callback(method(message).cancel)

    def over_http(server: Served, stack: ExitStack) -> None:
        stack.callback((connection := HTTPConnection(str(server.http_address), timeout=60)).close)
        with suppress(ConnectionError):
            connection.request("POST", _ROUTE, document)

    for name, call in (("gRPC", over_grpc), ("HTTP", over_http)):
        with serve("--http", "127.0.0.1:0") as server, ExitStack() as stack:
            for _ in range(_READERS):
                call(server, stack)
                time.sleep(0.5)
            result = f"{server.peak_memory():.0f} MiB"
        report(f"peak, {_READERS} unread answers of 15 MB over {name}", result, "under 400 MiB")


def padded(items: list[str], size: int) -> str:
    """The members of an object: these items, and text up to the size."""
    joined = ",".join(items)
    return f'{joined},"body":"{"word " * ((size - len(joined)) // 5)}"'


def densest(item: str, marks: int, size: int) -> list[str]:
    """As many as a text of this size may hold. An item has so many marks with its comma, and `#` is its number."""
    count = min((mark_limit(size, Limits()) - 1000) // marks, size // (len(item) + 6))
    return [item.replace("#", str(number)) for number in range(count)]


def posted(name: str, route: str, body: str, items: int = 0) -> None:
    with TemporaryDirectory() as folder:
        (policy := Path(folder, "policy.toml")).write_text(_POLICY, "utf-8")
        with serve("--http", "127.0.0.1:0", "--policy", str(policy)) as server:
            idle, started = server.memory(), time.perf_counter()
            connection = HTTPConnection(str(server.http_address), timeout=60)
            connection.request("POST", route, data := body.encode())
            status, seconds = connection.getresponse().status, time.perf_counter() - started
            connection.close()
            extra, mebibytes = server.peak_memory() - idle, len(data) / MIB
    result = f"{status} in {seconds:.2f} s, {extra:.0f} MiB, {extra / mebibytes:.1f} times its {mebibytes:.1f} MiB"
    report(f"{name}, over HTTP", result, f"at most {10 * mebibytes + _ALLOWANCE_MIB + items * _ITEM_MIB:.0f} MiB")


def dense_json() -> None:
    """Far past the limit on marks, and just under it."""

    def turn(members: str) -> dict[str, object]:
        messages = f'[{{"role":"user","content":[{{"type":"other",{members}}}]}}]'
        return {"conversation": {"format": "anthropic_messages", "messages_json": messages}, "max_tokens": 2_000_000}

    def check(members: str) -> str:
        calls = [{"name": "send", "arguments_json": f"{{{members}}}"}]
        return json.dumps({"turn": turn('"a":0') | {"tool_names": ["send"]}, "calls": calls})

    posted("empty sources", _ROUTE, '{"sources":[' + ",".join(["{}"] * 4_000_000) + "]}")
    posted("nested arrays", _ROUTE, "[" + ",".join(["[[[[]]]]"] * 1_300_000) + "]")
    posted("one repeated key", _ROUTE, "{" + ",".join(['"a":0'] * 2_000_000) + "}")
    posted("280,000 keys in a block", _ROUTE, json.dumps(turn(",".join(f'"key-{n}":0' for n in range(280_000)))))
    for size in (400_000, 4_000_000):
        arrays = ",".join(densest("[[[[[[[[]]]]]]]]", 17, size))
        for shape, items in (("arrays", [f'"a":[{arrays}]']), ("keys", densest('"k#":0', 3, size))):
            members = padded(items, size)
            posted(f"the most {shape} in a block", _ROUTE, json.dumps(turn(members)))
            posted(f"the most {shape} in a call's arguments", _CHECK_ROUTE, check(f'"data":{{{members}}}'))
            posted(f"the most {shape} in a body", _ROUTE, f"{{{members}}}")
    for count in (MOST_VALUES, 100_000):
        addresses = json.dumps([f"buyer{number}@example.com" for number in range(count)])
        posted(f"{count:,} values to trace", _CHECK_ROUTE, check(f'"to":{addresses}'), MOST_VALUES)


def floods() -> None:
    grpc_uploads()
    stalled_http_uploads()
    unread_answers()
    dense_json()


def main() -> None:
    growth()
    peak("one huge source", 1, MAX_REQUEST_BYTES - 1024)
    peak("8,000 sources of 2 KB", 8000, 2048)
    floods()
