"""The life of a serving process: start, serve, drain."""

import asyncio
import gc
import signal
import sys

from trusted_context_server.compiler import Compiler
from trusted_context_server.core.version import VERSION
from trusted_context_server.service.compute import ComputeQueue
from trusted_context_server.service.gateway import Gateway
from trusted_context_server.service.grpc_transport import build_server
from trusted_context_server.service.health import Health
from trusted_context_server.service.logs import configure_logs, log
from trusted_context_server.service.settings import Settings
from trusted_context_server.service.telemetry import Telemetry

_LAST_RESPONSES = 2.0
"""Seconds for responses that are already compiled to reach their callers."""


def serve(settings: Settings) -> None:
    """Returns after SIGTERM or SIGINT, once the calls in progress are answered."""
    configure_logs(settings.log_level)
    compiler = Compiler(settings.policy, hash_key=settings.hash_key, limits=settings.limits)
    # The event loop waits this long for the interpreter lock while a compile runs. The default is five times longer.
    sys.setswitchinterval(0.001)
    gc.freeze()
    telemetry = Telemetry()
    try:
        queue = ComputeQueue(settings.max_pending_calls, settings.max_pending_bytes)
        asyncio.run(_serve(Gateway(compiler, queue, telemetry), settings))
    finally:
        telemetry.close()


async def _serve(gateway: Gateway, settings: Settings) -> None:
    stop, health = asyncio.Event(), Health()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    server, address = build_server(gateway, health, settings)
    await server.start()
    log.info("listening", address=address, version=VERSION, profiles=sorted(gateway.compiler.rulebooks))

    await stop.wait()
    log.info("draining")
    health.stop_serving()
    await asyncio.sleep(settings.drain_delay)
    await gateway.queue.drain(settings.drain_timeout)
    await server.stop(_LAST_RESPONSES)
    # grpcio prints a traceback, in plain text, for each cut-off call whose task has not ended when the loop closes.
    if unfinished := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(unfinished, timeout=1)
    log.info("stopped")
