"""`trusted-context serve`"""

from typing import Annotated, Literal

from trusted_context_server.cli.options import MOST_SECONDS, HashKeyOption, PolicyOption, hash_key, setting
from trusted_context_server.cli.terminal import fail
from trusted_context_server.core.model import Limits
from trusted_context_server.service.settings import Settings, StartError

_DEFAULT = Settings()


def run(
    listen: Annotated[
        str, setting("listen", "Where gRPC listens. Port 0 takes a free one.", metavar="HOST:PORT")
    ] = _DEFAULT.listen,
    policy: PolicyOption = None,
    hash_key_file: HashKeyOption = None,
    max_request_bytes: Annotated[
        int, setting("max-request-bytes", "The largest request.", min=1)
    ] = _DEFAULT.limits.max_request_bytes,
    max_sources: Annotated[
        int, setting("max-sources", "The most sources in a request.", min=1)
    ] = _DEFAULT.limits.max_sources,
    max_messages: Annotated[
        int, setting("max-messages", "The most messages, and the most tools, in a request.", min=1)
    ] = _DEFAULT.limits.max_messages,
    max_json_depth: Annotated[
        int, setting("max-json-depth", "Content nested deeper is plain text.", min=1, max=127)
    ] = _DEFAULT.limits.max_json_depth,
    max_pending_calls: Annotated[
        int, setting("max-pending-calls", "Calls that may run or wait; more are refused.", min=1)
    ] = _DEFAULT.max_pending_calls,
    max_pending_bytes: Annotated[
        int, setting("max-pending-bytes", "Bytes of requests that may run or wait.", min=1)
    ] = _DEFAULT.max_pending_bytes,
    drain_delay: Annotated[
        float,
        setting(
            "drain-delay", "Seconds to go on serving after SIGTERM, while health says no.", min=0, max=MOST_SECONDS
        ),
    ] = _DEFAULT.drain_delay,
    drain_timeout: Annotated[
        float, setting("drain-timeout", "Seconds that calls in progress then get to finish.", min=0, max=MOST_SECONDS)
    ] = _DEFAULT.drain_timeout,
    log_level: Annotated[
        Literal["info", "warning", "error"], setting("log-level", "At info, a line a call.", case_sensitive=False)
    ] = "info",
) -> None:
    """Serve the compiler over gRPC."""
    from trusted_context_server.policy_file import PolicyError
    from trusted_context_server.service.process import serve

    settings = Settings(
        listen=listen,
        policy=policy,
        hash_key=hash_key(hash_key_file),
        limits=Limits(max_request_bytes, max_sources, max_json_depth, max_messages),
        max_pending_calls=max_pending_calls,
        max_pending_bytes=max_pending_bytes,
        drain_delay=drain_delay,
        drain_timeout=drain_timeout,
        log_level=log_level,
    )
    try:
        serve(settings)
    except (PolicyError, StartError) as error:
        fail(str(error))
