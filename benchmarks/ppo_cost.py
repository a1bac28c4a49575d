"""Measures PPO on CartPole against Stable-Baselines3's."""

import json
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

STEPS = 40_960
# The environments, the steps of each in a rollout, the batch size and the epochs. The first are the
# defaults of both. The second spread Python's cost for each call over more items.
CASES = (
    (1, 2048, 64, 10),
    (8, 32, 256, 20),
)
TARGET = 10


@dataclass
class Cost:
    least_seconds: float
    """Of processor time."""
    median_return: float


def measure(
    commands: Sequence[Sequence[str | Path]], case: tuple[int, int, int, int], rounds: int
) -> list[Cost]:
    """For each command. They take turns, with a new seed each round, and must do the same work."""
    by_round = []
    for seed in range(1, rounds + 1):
        arguments = [str(number) for number in (STEPS, *case, seed)]
        results = [json.loads(subprocess.check_output([*each, *arguments])) for each in commands]
        work = [result["work"] for result in results]
        if min(work) != max(work):
            raise SystemExit(f"bench: the steps, updates and parameters for {case} differ: {work}")
        by_round.append(results)
    return [
        Cost(
            min(result["seconds"] for result in results),
            statistics.median(result["mean_return"] for result in results),
        )
        for results in zip(*by_round, strict=True)
    ]
