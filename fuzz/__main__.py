"""Runs one fuzzer: `python -m fuzz NAME FOLDER [libFuzzer's options]`. FOLDER keeps its corpus and what it finds.

Atheris never frees some of what it sees compared, so `-max_total_time` is spent in short rounds, each in a new process.
"""

import os
import sys
from importlib import import_module
from pathlib import Path

import atheris

GUIDING = [
    "trusted_context.replies",
    "trusted_context_server.codec",
    "trusted_context_server.core.scanning.json_outline",
    "trusted_context_server.core.tools.results.documents",
]
ROUND_SECONDS = 40
TIME = "-max_total_time="

name, folder, *options = sys.argv[1:]
with atheris.instrument_imports(include=GUIDING):
    target = import_module(f"fuzz.{name}")
corpus = Path(folder, name)
corpus.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(target.seeds()):
    (corpus / f"seed-{number}").write_bytes(seed)
seconds = next((int(option.removeprefix(TIME)) for option in options if option.startswith(TIME)), ROUND_SECONDS)
for spent in range(0, seconds, ROUND_SECONDS):
    if not os.fork():
        limit = f"{TIME}{min(ROUND_SECONDS, seconds - spent)}"
        atheris.Setup([name, str(corpus), f"-artifact_prefix={corpus}-", "-timeout=10", *options, limit], target.run)
        atheris.Fuzz()  # It ends the process.
    if status := os.waitstatus_to_exitcode(os.wait()[1]):
        sys.exit(status)
