"""Tenon and the peers behind one interface, on the same cores."""

import json
import os
import select
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

MICROSECONDS = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6}
# The peers allocate in every step. Told to keep freed memory, glibc spares them the page faults.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}
ALL_CORES = frozenset(os.sched_getaffinity(0))


class Contestant(Protocol):
    name: str

    def time_blocks(self, workload: str, blocks: int, seconds: float) -> list[float] | None:
        """Mean microseconds a step in each block of about `seconds`; None for unknown work."""


def confine(threads: int) -> None:
    """Gives this process, and those it starts, `threads` cores and as many threads."""
    # The first cores tend to serve interrupts. XLA sizes its pools by the affinity.
    os.sched_setaffinity(0, sorted(ALL_CORES)[-threads:])
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = str(threads)


def processor() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return os.uname().machine


def has_avx512() -> bool:
    return "avx512f" in Path("/proc/cpuinfo").read_text().split()


def hold_peers_to_avx2() -> None:
    """For PyTorch's own kernels, oneDNN, MKL and XLA, in the processes started from now on."""
    os.environ.update(
        ATEN_CPU_CAPABILITY="avx2",
        ONEDNN_MAX_CPU_ISA="AVX2",
        MKL_ENABLE_INSTRUCTIONS="AVX2",
        XLA_FLAGS=f"{os.environ.get('XLA_FLAGS', '')} --xla_cpu_max_isa=AVX2".strip(),
    )


@dataclass(frozen=True)
class Start:
    """How each contestant's turn goes."""

    folder: Path | None = None
    """Has Tenon's weights and inputs. Tenon itself draws the same again from its seeds."""
    block_steps: int | None = None


UNPREPARED = Start()


@dataclass(frozen=True)
class Footprint:
    """Of a new process that takes a few steps."""

    seconds: float
    peak_bytes: float
    added_bytes: float | None = None
    """What the model, its data and the steps added to the bare process."""


@dataclass
class Tenon:
    """A program with runner/main.cpp: that of workloads/, or that of sweep/."""

    program: Path
    name: str = "tenon"

    def workloads(self) -> list[str]:
        listing = subprocess.check_output([self.program, "--benchmark_list_tests"], text=True)
        return [line.partition("/")[0] for line in listing.splitlines()]

    def record(self, workload: str, steps: int, folder: Path) -> None:
        subprocess.run([self.program, workload, "record", str(steps), folder], check=True)

    def footprint(self, workload: str, steps: int) -> Footprint:
        started = time.perf_counter()
        printed = subprocess.check_output([self.program, workload, "run", str(steps)])
        return Footprint(time.perf_counter() - started, **json.loads(printed))

    def time_blocks(
        self, workload: str, blocks: int, seconds: float, start: Start = UNPREPARED
    ) -> list[float]:
        words = [workload, "time", str(start.block_steps)] if start.block_steps else [workload]
        flags = {"repetitions": blocks, "min_time": seconds, "format": "json"}
        words += [f"--benchmark_{flag}={value}" for flag, value in flags.items()]
        report = subprocess.check_output([self.program, *words])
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
        keeps_memory: bool = True,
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
            env=os.environ | (KEEP_MEMORY if keeps_memory else {}),
        )
        self.description: str = self._receive()

    def record(self, workload: str, steps: int, folder: Path) -> list[str] | None:
        """For each way to write the workload, the prefix of its results' files in `folder`."""
        prefixes: list[str] | None = self._ask(workload, folder, record=steps)
        return prefixes

    def peak_bytes_after(self, workload: str, steps: int, folder: Path) -> float | None:
        peak: float | None = self._ask(workload, folder, run=steps)
        return peak

    def time_blocks(
        self, workload: str, blocks: int, seconds: float, start: Start = UNPREPARED
    ) -> list[float] | None:
        times: list[float] | None = self._ask(
            workload, start.folder, blocks=blocks, seconds=seconds, steps=start.block_steps
        )
        return times

    def close(self) -> None:
        if self._process.returncode is None:
            self._process.communicate()

    def _ask(self, workload: str, folder: Path | None, **rest: float | None) -> Any:  # noqa: ANN401
        request = {"workload": workload, "folder": folder and str(folder), **rest}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return self._receive()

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
