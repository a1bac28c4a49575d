"""Tenon and the peers behind one interface, on the same cores."""

import json
import os
import select
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

MICROSECONDS = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6}
# The peers allocate in every step. Told to keep freed memory, glibc spares them the page faults.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}


class Contestant(Protocol):
    name: str

    def time_blocks(self, workload: str, blocks: int, seconds: float) -> list[float] | None:
        """Mean microseconds a step in each block of about `seconds`; None for unknown work."""


def confine(threads: int) -> None:
    """Gives this process, and those it starts, `threads` cores and as many threads."""
    # The first cores tend to serve interrupts. XLA sizes its pools by the affinity.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = str(threads)


@dataclass
class Tenon:
    """The Google Benchmark program built from workloads/."""

    program: Path
    name: str = "tenon"

    def workloads(self) -> list[str]:
        listing = subprocess.check_output([self.program, "--benchmark_list_tests"], text=True)
        return [line.partition("/")[0] for line in listing.splitlines()]

    def time_blocks(self, workload: str, blocks: int, seconds: float) -> list[float]:
        flags = {"filter": f"^{workload}/", "repetitions": blocks, "min_time": seconds}
        command = [f"--benchmark_{flag}={value}" for flag, value in flags.items()]
        report = subprocess.check_output([self.program, *command, "--benchmark_format=json"])
        return [
            run["real_time"] * MICROSECONDS[run["time_unit"]]
            for run in json.loads(report)["benchmarks"]
            if run["run_type"] == "iteration"
        ]


class Peer:
    """A script from peers/. It waits between requests, because importing takes seconds."""

    def __init__(
        self,
        name: str,
        *command: str | Path,
        patience: float | None = None,
        errors: IO[str] | None = None,
    ) -> None:
        """An answer may take `patience` seconds. `errors` takes the peer's standard error."""
        self.name = name
        self._patience = patience
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            env=os.environ | KEEP_MEMORY,
        )
        self.description: str = self._receive()

    def time_blocks(self, workload: str, blocks: int, seconds: float) -> list[float] | None:
        request = {"workload": workload, "blocks": blocks, "seconds": seconds}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        times: list[float] | None = self._receive()
        return times

    def close(self) -> None:
        if self._process.returncode is None:
            self._process.communicate()

    def _receive(self) -> Any:  # noqa: ANN401 (JSON)
        assert self._process.stdout is not None
        if not select.select([self._process.stdout], [], [], self._patience)[0]:
            self._process.kill()
            self.close()
            raise subprocess.TimeoutExpired(self._process.args, self._patience or 0)
        if line := self._process.stdout.readline():
            return json.loads(line)
        self.close()
        raise subprocess.CalledProcessError(self._process.returncode, self._process.args)
