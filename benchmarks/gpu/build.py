"""Builds the programs of the check."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpu import machine
from gpu.jobs import Outcome, run
from gpu.report import Report, Stage, judge

ROOT = Path(__file__).resolve().parents[2]
BUNDLE = ROOT / ".bundle" / "include"
PROGRAMS = {"gpu_tests": "tests/cuda", "gpu_workloads": "benchmarks/gpu"}
OPTIONS = (
    "-DCMAKE_BUILD_TYPE=Release",
    "-DCMAKE_CUDA_FLAGS=-lineinfo",  # So that compute-sanitizer can name lines.
    "-DTENON_BUILD_CUDA=ON",
    "-DTENON_BUILD_TESTS=ON",
    "-DTENON_TEST_UNITS=OFF",
    "-DTENON_TEST_COMPILER=OFF",
    "-DTENON_TEST_PACKAGING=OFF",
    "-DTENON_BUILD_BENCHMARKS=ON",
    "-DTENON_CPU_BENCHMARKS=OFF",
)
THIRD_PARTY = re.compile(r"/(boost|xtensor|xtl|xsimd|nlohmann|doctest)/|/z(lib|conf)\.h$")


def options_for(gpus: Sequence[machine.Gpu]) -> list[str]:
    """With no GPUs, the project's defaults apply."""
    if not gpus:
        return []
    architectures = sorted({gpu.capability.replace(".", "") + "-real" for gpu in gpus})
    # A spill isn't worth losing the other findings for.
    return [f"-DCMAKE_CUDA_ARCHITECTURES={';'.join(architectures)}", "-DTENON_CUDA_REFUSE_SPILLS=0"]


def judge_headers(dependencies: str, bundle: Path) -> Stage:
    """Whether all third-party headers in the output of `ninja -t deps` are the bundle's."""
    files = {line.strip() for line in dependencies.splitlines() if line.startswith(" ")}
    bundled = {file for file in files if Path(file).is_relative_to(bundle)}
    strays = sorted(f for f in files - bundled if THIRD_PARTY.search(f.removeprefix(str(ROOT))))
    status = "passed" if bundled and not strays else "FAILED"
    note = f"{len(bundled)} from the bundle, {len(strays)} from elsewhere"
    return Stage("headers", status, 0, note, strays[:6])


@dataclass
class Build:
    folder: Path
    jobs: int

    def program(self, name: str) -> Path:
        return self.folder / PROGRAMS[name] / name

    def make(
        self, programs: Sequence[str], options: Sequence[str], deadline: float, report: Report
    ) -> None:
        """Afterwards, those of `programs` that exist are up to date."""
        started = time.monotonic()
        for stale in (self.folder / "CMakeCache.txt", *map(self.program, programs)):
            stale.unlink(missing_ok=True)
        outcomes = self._configure(options, deadline)
        if outcomes[-1].passed:
            report.machine["Tenon's tools"] = self._tools()
            command = ["cmake", "--build", str(self.folder), "--parallel", str(self.jobs)]
            outcomes.append(run([*command, "--target", *programs, "--", "-k", "0"], deadline))
        stage = judge("build", outcomes, "from the bundle" if BUNDLE.is_dir() else "from packages")
        stage.seconds = time.monotonic() - started
        report.add(stage, outcomes)

    def check_headers(self) -> Stage:
        listing = run(["ninja", "-C", self.folder, "-t", "deps"], time.monotonic() + 60)
        return judge_headers(listing.output, BUNDLE)

    def _configure(self, options: Sequence[str], deadline: float) -> list[Outcome]:
        command = ["cmake", "-S", str(ROOT), "-B", str(self.folder), "-GNinja", *OPTIONS, *options]
        if BUNDLE.is_dir():
            command.append(f"-DTENON_EXTRA_HEADERS={BUNDLE}")
        outcomes = [run(command, deadline)]
        lacks_cudnn = outcomes[0].passed and not self._cudnn()
        if lacks_cudnn and (wheel := machine.cudnn_wheel(self._nvcc())):
            outcomes.append(run([*command, "-UTENON_CUDNN_*", f"-DCUDNN_ROOT={wheel}"], deadline))
        return outcomes

    def _cached(self, variable: str) -> str:
        cache = (self.folder / "CMakeCache.txt").read_text()
        entry = re.search(rf"^{variable}:\w+=(.*)$", cache, re.MULTILINE)
        return entry[1] if entry else ""

    def _nvcc(self) -> str:
        return machine.version_of(self._cached("CMAKE_CUDA_COMPILER") or self._cached("TENON_NVCC"))

    def _defines(self, macro: str) -> bool:
        return f"-D{macro}" in (self.folder / "build.ninja").read_text()

    def _cudnn(self) -> str:
        """Its version, if the programs will use it."""
        if not self._defines("TENON_CUDNN"):
            return ""
        return machine.cudnn_version(Path(self._cached("TENON_CUDNN_INCLUDE_DIR")))

    def _tools(self) -> str:
        return (
            f"nvcc {self._nvcc()}, "
            f"host compiler {machine.version_of(self._cached('CMAKE_CXX_COMPILER'))}, "
            f"cuDNN {self._cudnn() or 'not found, so untested'}, "
            f"NCCL {'found' if self._defines('TENON_NCCL') else 'not found, so untested'}"
        )
