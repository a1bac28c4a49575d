"""Measures what compiling a program costs."""

import json
import os
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float | None = None

    def is_within(self, target: "Cost") -> bool:
        fits = not target.megabytes or (self.megabytes or 0) <= target.megabytes
        return fits and self.seconds <= target.seconds


TARGETS = {
    "mlp": Cost(seconds=10),
    "five_runs": Cost(seconds=15),
    "residual_blocks": Cost(seconds=30, megabytes=2000),
}
EXAMPLE_TARGET = Cost(seconds=45, megabytes=2000)
# The pretrained models have times of their own, and so has a caller of one behind a handle.
PRETRAINED_TARGETS = {
    "resnet": Cost(seconds=90, megabytes=2000),
    "translate": Cost(seconds=90, megabytes=2000),
    "detector": Cost(seconds=90, megabytes=2000),
    "voice_activity": Cost(seconds=1, megabytes=2000),
}


def cost_of(command: list[str], directory: Path) -> Cost:
    """Wall time, and the peak resident memory of the largest process that the command starts."""
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=directory) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Cost(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6)


def measure(source: Path, build: Path) -> Cost:
    """Compiles `source` as CMake would, but with no cache."""
    entries = json.loads((build / "compile_commands.json").read_text())
    [entry] = [e for e in entries if Path(e["file"]).resolve() == source]
    command = ["env", "CCACHE_DISABLE=1", *shlex.split(entry["command"])]
    with tempfile.TemporaryDirectory() as scratch:
        command[command.index("-o") + 1] = f"{scratch}/{source.stem}.o"
        return cost_of(command, Path(entry["directory"]))
