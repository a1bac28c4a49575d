"""Measures the quality and the speed of TPE against Optuna's."""

import json
import math
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Command = Sequence[str | Path]

# Each function, and a point at which both sides must agree.
FUNCTIONS = {
    "branin": "x=1.5 y=4",
    "hartmann6": "x0=0.3 x1=0.4 x2=0.5 x3=0.35 x4=0.45 x5=0.55",
    "rosenbrock": "x0=2 x1=-1 x2=0.5 x3=3",
    "mixed": "optimizer=2 activation=1 layers=5 rate=0.02 dropout=0.6",
}
TRIALS = 100
SEEDS = 30
TRIALS_BEFORE_TIMING = 1000
TRIALS_TIMED = 30
SPEED_TARGET = 10


@dataclass(frozen=True)
class Quality:
    """The quartiles, over the seeds, of how far the best value lies above the minimum."""

    lower: float
    median: float
    upper: float


def answer(command: Command, *words: object) -> Any:  # noqa: ANN401
    return json.loads(subprocess.check_output([*command, *map(str, words)]))


def check_twins(commands: Sequence[Command], function: str) -> None:
    values = [answer(each, "value", function, *FUNCTIONS[function].split()) for each in commands]
    if not math.isclose(min(values), max(values)):
        raise SystemExit(f"bench: the values of {function} differ: {values}")


def quality(command: Command, function: str, sampler: str) -> Quality:
    best = answer(command, "quality", function, sampler, TRIALS, SEEDS)
    return Quality(*statistics.quantiles(best, n=4))


def seconds_a_suggestion(command: Command, sampler: str, journals: Path | None) -> float:
    """On Hartmann-6. The study is in memory, or in a new file under `journals`."""
    with tempfile.TemporaryDirectory(dir=journals) as folder:
        storage = [Path(folder) / "studies.log"] if journals else []
        counts = (TRIALS_BEFORE_TIMING, TRIALS_TIMED)
        return float(answer(command, "speed", "hartmann6", sampler, *counts, *storage))


def least_seconds(
    samplers: Sequence[tuple[Command, str]], journals: Path | None, rounds: int
) -> list[float]:
    """For each sampler. They take turns."""
    turns = [[seconds_a_suggestion(*each, journals) for each in samplers] for _ in range(rounds)]
    return [min(times) for times in zip(*turns, strict=True)]
