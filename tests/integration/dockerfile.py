"""Follows the Dockerfile without a container engine, in a folder that stands for the image's root."""

import json
import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from tests.integration.programs import run
from tests.requests import ROOT

_ABSOLUTE_PATH = re.compile(r"(?<![^\s=:])/(?=\w)")


@dataclass
class Image:
    """The settings of one stage. Those that only an engine can apply are kept as written."""

    env: dict[str, str]
    workdir: Path
    written: dict[str, str] = field(default_factory=dict)

    @property
    def command(self):
        return json.loads(self.written["ENTRYPOINT"]) + json.loads(self.written["CMD"])

    @property
    def health_check(self):
        return json.loads(self.written["HEALTHCHECK"].partition("CMD")[2])


def instructions():
    lines = [line for line in (ROOT / "Dockerfile").read_text("utf-8").splitlines() if not line.startswith("#")]
    return [line.split(maxsplit=1) for line in "\n".join(lines).replace("\\\n", " ").splitlines() if line]


def build(folder):
    """The last stage. It has only the files that its own COPY lines bring."""
    root, base, context = folder / "root", folder / "base", _context(folder / "context")
    base.mkdir()
    (base / "python").symlink_to(Path(sys.executable).resolve())

    def mapped(text):
        return _ABSOLUTE_PATH.sub(lambda _: f"{root}/", text)

    stage = None
    for keyword, text in instructions():
        match keyword:
            case "FROM":
                # Every stage runs at the same path, because a virtual environment holds its own.
                if stage:
                    root.rename(folder / f"stage-{stage}")
                stage = text.split()[-1]
                root.mkdir()
                image = Image({"PATH": f"{base}:{os.defpath}"}, root)
            case "ENV":
                pairs = (pair.split("=", 1) for pair in shlex.split(text))
                image.env |= {name: Template(mapped(value)).substitute(image.env) for name, value in pairs}
            case "WORKDIR":
                image.workdir /= mapped(text)
                image.workdir.mkdir(parents=True, exist_ok=True)
            case "COPY":
                *sources, target = text.split()
                origin = context
                if sources[0].startswith("--from="):
                    origin = folder / f"stage-{sources.pop(0).removeprefix('--from=')}"
                for source in sources:
                    _copy(origin / source.lstrip("/"), image.workdir / mapped(target), into=target.endswith("/"))
            case "RUN":
                # Writing bytecode would take most of the time.
                run("/bin/sh", "-c", mapped(text), cwd=image.workdir, env=image.env | {"PIP_COMPILE": "0"})
            case "USER" | "EXPOSE" | "HEALTHCHECK" | "ENTRYPOINT" | "CMD":
                image.written[keyword] = text
            case _:
                raise NotImplementedError(keyword)
    return image


def _context(folder):
    """What .dockerignore lets through: it leaves out everything, names the exceptions, then filters those."""
    lines = (ROOT / ".dockerignore").read_text("utf-8").splitlines()
    first, *rules = (line for line in lines if line and not line.startswith("#"))
    assert first == "*"
    for rule in rules:
        if rule.startswith("!"):
            _copy(ROOT / rule[1:], folder / rule[1:])
        else:
            for path in list(folder.glob(rule)):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
    return folder


def _copy(source, target, *, into=False):
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    else:
        (target if into else target.parent).mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
