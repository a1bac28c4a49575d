"""Measures data-parallel scaling against PyTorch's DDP, and the memory of federated rounds."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from contestants import KEEP_MEMORY

IMAGES_A_RANK = 64
SECONDS = 2
SCALING_TARGET = 1.7
CLIENTS = (100, 10_000)
WORKERS = (1, 4)

ENVIRONMENT = KEEP_MEMORY | {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


def images_a_second(command: Sequence[str | Path], ranks: int, cores: set[int]) -> float:
    """One process runs the network without any wrapper. mpirun gives each rank a core."""
    launch = ["taskset", "-c", ",".join(map(str, cores)), "mpirun", "-n", str(ranks)]
    mode = "plain" if ranks == 1 else "parallel"
    output = subprocess.check_output(
        [*launch, "--bind-to", "core", *command, mode, str(SECONDS)], env=os.environ | ENVIRONMENT
    )
    return ranks * IMAGES_A_RANK / float(output) * 1e6


def throughputs(
    commands: Sequence[Sequence[str | Path]], cores: set[int], rounds: int
) -> list[tuple[float, float]]:
    """For each command, its best on one process and on two ranks. They take turns."""
    best = [(0.0, 0.0)] * len(commands)
    for _ in range(rounds):
        best = [
            (
                max(alone, images_a_second(command, 1, cores)),
                max(together, images_a_second(command, 2, cores)),
            )
            for command, (alone, together) in zip(commands, best, strict=True)
        ]
    return best


def peak_megabytes(program: Path, workers: int) -> list[float]:
    return [
        float(subprocess.check_output([program, "clients", str(count), str(workers)])) / 1000
        for count in CLIENTS
    ]
