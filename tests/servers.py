"""A real `trusted-context serve` process on loopback."""

import json
import os
import subprocess
import sys
import threading
import time

COMMAND = [sys.executable, "-m", "trusted_context_server"]


def environment(**extra):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("TRUSTED_CONTEXT_", "OTEL_"))}
    return inherited | extra


def run_cli(*arguments, stdin=None, env=None):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, capture_output=True, encoding="utf-8", env=environment(**env or {}), timeout=120
    )


class Server:
    def __init__(self, *flags, env=None, command=COMMAND, listen="127.0.0.1:0"):
        self.lines = []
        self.process = subprocess.Popen(
            [*command, "serve", *(("--listen", listen) if listen else ()), *map(str, flags)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=environment(**env or {}),
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        try:
            self.listening = self.wait_for("listening")
        except BaseException:
            self.process.kill()
            raise
        self.address = self.listening["address"]

    def _read(self):
        for line in self.process.stdout:
            self.lines.append(line)

    def events(self, name=None):
        logged = [json.loads(line) for line in list(self.lines) if line.startswith("{")]
        return [event for event in logged if name in (None, event["event"])]

    def wait_for(self, name, count=1, timeout=60):
        """The `count`th log event of this name."""
        deadline = time.monotonic() + timeout
        while True:
            alive = self._reader.is_alive()
            if len(found := self.events(name)) >= count:
                return found[count - 1]
            assert alive and time.monotonic() < deadline, f"no {name!r} in:\n{''.join(self.lines)}"
            time.sleep(0.02)

    def stop(self):
        """Its exit code."""
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()
            self._reader.join(10)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
