"""Measures the trainer against a bare loop, and checkpoints against PyTorch with safetensors."""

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


@dataclass(frozen=True)
class FileCost:
    seconds: float
    extra_bytes: float


def trainer(program: Path, rounds: int) -> dict[str, float]:
    """`bare_us` a step, and the ratios `fit` and `fit_with_hooks` to that."""
    printed = subprocess.check_output([program, "trainer", str(rounds * TURNS_A_ROUND)])
    return {name: float(value) for name, value in json.loads(printed).items()}


def checkpoints(
    commands: dict[str, list[str | Path]], parent: Path, rounds: int
) -> dict[tuple[str, str], FileCost]:
    """By contestant and "save" or "load": the least time and the most memory of all rounds."""
    costs: dict[tuple[str, str], FileCost] = {}
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        for _ in range(rounds):
            for name, command in commands.items():
                printed = subprocess.check_output([*command, str(SIDE), folder])
                for verb, fields in json.loads(printed).items():
                    new = FileCost(**fields)
                    old = costs.get((name, verb), new)
                    costs[name, verb] = FileCost(
                        min(old.seconds, new.seconds), max(old.extra_bytes, new.extra_bytes)
                    )
    return costs
