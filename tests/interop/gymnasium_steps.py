"""Records what Gymnasium's Taxi and CartPole do, for gymnasium_test.cpp to follow."""

import sys
from collections.abc import Callable
from pathlib import Path

import gymnasium
import numpy as np


def every_taxi_move() -> list[list[float]]:
    """Rows of state, action, next state, reward and whether it terminates."""
    taxi = gymnasium.make("Taxi-v4").unwrapped
    rows = []
    for state in range(taxi.observation_space.n):
        for action in range(taxi.action_space.n):
            taxi.reset(seed=0)
            taxi.s = state
            rows.append([state, action, *taxi.step(action)[:3]])
    return rows


def taxi_episodes() -> list[list[float]]:
    """Rows of the state before, the action and the step. Every other driver breaks no rule."""
    taxi = gymnasium.make("Taxi-v4")
    random = np.random.default_rng(0)
    rows = []
    for seed in range(60):
        state, info = taxi.reset(seed=seed)
        done = False
        while not done:
            action = int(random.choice(np.flatnonzero(info["action_mask"]) if seed % 2 else 6))
            reached, reward, terminated, truncated, info = taxi.step(action)
            rows.append([state, action, reached, reward, terminated, truncated])
            state, done = reached, terminated or truncated
    return rows


def cart_pole_episodes() -> list[list[float]]:
    """Likewise, with the state in double. Policies fall, balance, or run off either end."""
    pole = gymnasium.make("CartPole-v1")
    random = np.random.default_rng(0)
    policies: list[Callable[[np.ndarray], bool]] = [
        lambda _: random.random() < 0.5,
        lambda seen: seen @ [1, 2, 20, 4] > 0,
        lambda seen: seen @ [0, 0, 20, 4] > 0.5,
        lambda seen: seen @ [0, 0, 20, 4] > -0.5,
    ]
    rows = []
    for seed in range(40):
        seen, _ = pole.reset(seed=seed)
        done = False
        while not done:
            state = list(pole.unwrapped.state)
            action = int(policies[seed % len(policies)](seen))
            seen, reward, terminated, truncated, _ = pole.step(action)
            rows.append([*state, action, *seen, reward, terminated, truncated])
            done = terminated or truncated
    return rows


def write(folder: Path) -> None:
    pole = gymnasium.make("CartPole-v1")
    tables = {
        "taxi_moves": every_taxi_move(),
        "taxi_starts": np.flatnonzero(gymnasium.make("Taxi-v4").unwrapped.initial_state_distrib),
        "taxi_episodes": taxi_episodes(),
        "cart_pole_episodes": cart_pole_episodes(),
        "cart_pole_starts": [pole.reset(seed=seed)[0] for seed in range(2000)],
        "cart_pole_bounds": [pole.observation_space.low, pole.observation_space.high],
    }
    for name, table in tables.items():
        np.save(folder / f"{name}.npy", np.array(table, dtype=np.float64))


if __name__ == "__main__":
    {"write": write}[sys.argv[1]](Path(sys.argv[2]))
