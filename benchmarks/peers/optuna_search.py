"""The twin of `search_costs`, with Optuna. It also has the sampler `multivariate`."""

import json
import math
import sys
import time
import warnings
from collections.abc import Callable

import optuna
from optuna import Trial
from optuna.storages.journal import JournalFileBackend, JournalStorage


def point(trial: Trial, size: int, low: float, high: float) -> list[float]:
    return [trial.suggest_float(f"x{i}", low, high) for i in range(size)]


def branin(trial: Trial) -> float:
    x: float = trial.suggest_float("x", -5, 10)
    y: float = trial.suggest_float("y", 0, 15)
    valley = y - 5.1 / (4 * math.pi**2) * x**2 + 5 / math.pi * x - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * (math.cos(x) + 1)


# Each has a depth, and for each axis a steepness and a centre.
WELLS = (
    (1.0, (10, 3, 17, 3.5, 1.7, 8), (0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886)),
    (1.2, (0.05, 10, 17, 0.1, 8, 14), (0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991)),
    (3.0, (3, 3.5, 1.7, 10, 17, 8), (0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650)),
    (3.2, (17, 8, 0.05, 10, 0.1, 14), (0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381)),
)


def hartmann6(trial: Trial) -> float:
    x = point(trial, 6, 0, 1)
    return 3.32237 - sum(
        depth * math.exp(-sum(steepness[i] * (x[i] - centre[i]) ** 2 for i in range(6)))
        for depth, steepness, centre in WELLS
    )


def rosenbrock(trial: Trial) -> float:
    x = point(trial, 4, -5, 10)
    return sum(100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2 for i in range(3))


def mixed(trial: Trial) -> float:
    optimizer = int(trial.suggest_categorical("optimizer", [0, 1, 2, 3]))
    activation = int(trial.suggest_categorical("activation", [0, 1, 2]))
    layers: int = trial.suggest_int("layers", 1, 8)
    rate: float = trial.suggest_float("rate", 1e-5, 1, log=True)
    dropout: float = trial.suggest_float("dropout", 0, 0.8)
    return (
        (0.6, 0.0, 0.3, 1.0)[optimizer]
        + (0.4, 0.2, 0.0)[activation]
        + 0.1 * (layers - 3) ** 2
        + (math.log10(rate) - (-1, -3, -4, -2)[optimizer]) ** 2
        + 2 * (dropout - 0.25) ** 2
    )


Function = Callable[[Trial], float]
FUNCTIONS = {each.__name__: each for each in (branin, hartmann6, rosenbrock, mixed)}


def searched(function: Function, kind: str, seed: int, trials: int, file: str = "") -> optuna.Study:
    sampler = optuna.samplers.TPESampler(seed=seed, multivariate=kind == "multivariate")
    storage = JournalStorage(JournalFileBackend(file)) if file else None
    study = optuna.create_study(sampler=sampler, storage=storage)
    study.optimize(function, n_trials=trials)
    return study


def speed(function: Function, kind: str, trials: str, more: str, file: str = "") -> float:
    study = searched(function, kind, 0, int(trials), file)
    start = time.perf_counter()
    study.optimize(function, n_trials=int(more))
    return (time.perf_counter() - start) / int(more) / len(study.best_params)


def measure(command: str, name: str, *words: str) -> object:
    function = FUNCTIONS[name]
    if command == "quality":
        kind, trials, seeds = words
        return [
            searched(function, kind, seed, int(trials)).best_value for seed in range(int(seeds))
        ]
    if command == "speed":
        return speed(function, *words)
    params = {key: json.loads(number) for key, number in (each.split("=") for each in words)}
    return function(optuna.trial.FixedTrial(params))


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    print(json.dumps(measure(*sys.argv[1:])))
