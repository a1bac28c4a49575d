"""The twin of `ppo_cost`, with Stable-Baselines3, whose defaults PpoOptions shares."""

import json
import sys
import time

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv


def cart_poles(count: int) -> DummyVecEnv:
    """Without the wrappers that only monitor or check."""
    return DummyVecEnv([lambda: gymnasium.make("CartPole-v1", disable_env_checker=True)] * count)


def main(steps: int, environments: int, rollout: int, batch: int, epochs: int, seed: int) -> None:
    # Each of these, and the fused optimizer, makes it faster than it is out of the box.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)

    def new_agent() -> PPO:
        return PPO(
            "MlpPolicy",
            cart_poles(environments),
            n_steps=rollout,
            batch_size=batch,
            n_epochs=epochs,
            seed=seed,
            device="cpu",
            policy_kwargs={"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
        )

    new_agent().learn(1)  # One rollout and its updates, for what PyTorch does only once.
    agent = new_agent()
    started = time.process_time()
    agent.learn(steps)
    seconds = time.process_time() - started

    parameters = list(agent.policy.parameters())
    updates = int(agent.policy.optimizer.state[parameters[0]]["step"])
    work = [agent.num_timesteps, updates, sum(each.numel() for each in parameters)]
    mean_return, _ = evaluate_policy(agent, cart_poles(1), n_eval_episodes=10, warn=False)
    print(json.dumps({"seconds": seconds, "mean_return": float(mean_return), "work": work}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
