"""The least that a call can cost over grpcio: a server that keeps busy for a set time and answers with set bytes."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import Any

import grpc


def _serve(answer: bytes, seconds: float, parent: Connection) -> None:
    def handle(body: bytes, context: object) -> bytes:
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            pass
        return answer

    server = grpc.server(ThreadPoolExecutor(1))
    handlers: dict[str, Any] = {"Call": grpc.unary_unary_rpc_method_handler(handle)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Bare", handlers)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    parent.send(port)
    parent.poll(None)  # Until the parent closes its end, or ends.
    server.stop(None)


@contextmanager
def bare_server(answer: bytes, seconds: float) -> Iterator[Callable[[bytes], bytes]]:
    """Gives the function that calls it."""
    context = get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(answer, seconds, theirs), daemon=True)
    process.start()
    theirs.close()
    with ours, grpc.insecure_channel(f"127.0.0.1:{ours.recv()}") as channel:
        call: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary("/Bare/Call")
        yield call
    process.join()
