"""Measures the trainer against a bare loop, checkpoints against PyTorch, and a loop's memory."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

SIDE = 16_000
MODEL_BYTES = 4 * SIDE * (SIDE + 1)
TURNS_A_ROUND = 60
OVERHEAD_TARGET = 0.03
MEMORY_TARGET = 1.2
LOOP_MODES = ("forward", "stored", "recomputed")
LOOP_LENGTHS = (100, 1_000, 10_000)


@dataclass(frozen=True)
class Cost:
    seconds: float
    extra_bytes: float


def best_time_and_worst_memory(a: Cost, b: Cost) -> Cost:
    return Cost(min(a.seconds, b.seconds), max(a.extra_bytes, b.extra_bytes))


def trainer(program: Path, rounds: int) -> dict[str, float]:
    """`bare_us` a step, and the ratios `fit` and `fit_with_hooks` to that."""
    printed = subprocess.check_output([program, "trainer", str(rounds * TURNS_A_ROUND)])
    return {name: float(value) for name, value in json.loads(printed).items()}


def checkpoints(
    commands: dict[str, list[str | Path]], parent: Path, rounds: int
) -> dict[tuple[str, str], Cost]:
    """By contestant and "save" or "load": the least time and the most memory of all rounds."""
    costs: dict[tuple[str, str], Cost] = {}
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        for _ in range(rounds):
            for name, command in commands.items():
                printed = subprocess.check_output([*command, str(SIDE), folder])
                for verb, fields in json.loads(printed).items():
                    new = Cost(**fields)
                    costs[name, verb] = best_time_and_worst_memory(
                        new, costs.get((name, verb), new)
                    )
    return costs


def loop_modes(program: Path, steps: int, rounds: int) -> dict[str, Cost]:
    """By mode. Each round starts a process for each, so that the modes take turns."""
    costs: dict[str, Cost] = {}
    runs = str(max(2, 2_000 // steps))
    for _ in range(rounds):
        for mode in LOOP_MODES:
            new = Cost(**json.loads(subprocess.check_output([program, mode, str(steps), runs])))
            costs[mode] = best_time_and_worst_memory(new, costs.get(mode, new))
    return costs
