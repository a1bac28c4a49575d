"""The workloads in JAX: each step is one compiled function that reuses its state's buffers."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from serving import Step, Workloads, serve

Layers = list[tuple[Array, Array]]
State = TypeVar("State")

RANDOM = np.random.default_rng(1)


class AdamState(NamedTuple):
    parameters: Layers
    mean: Layers
    square: Layers
    steps: Array


def normal(*shape: int) -> Array:
    return jnp.asarray(RANDOM.standard_normal(shape, np.float32))


def layers(*widths: int) -> Layers:
    """Weights and biases, drawn as PyTorch draws them."""

    def uniform(inputs: int, *shape: int) -> Array:
        return jnp.asarray(RANDOM.uniform(-1, 1, shape) / inputs**0.5, jnp.float32)

    return [(uniform(n, n, m), uniform(n, m)) for n, m in pairwise(widths)]


def perceptron(parameters: Layers, activation: Callable[[Array], Array], x: Array) -> Array:
    for index, (weight, bias) in enumerate(parameters):
        x = (activation(x) if index else x) @ weight + bias
    return x


def training(update: Callable[..., tuple[State, Array]], state: State, *inputs: Array) -> Step:
    """Repeats `state, loss = update(state, *inputs)`."""
    compiled = jax.jit(update, donate_argnums=0)

    def step() -> None:
        nonlocal state
        state, loss = compiled(state, *inputs)
        loss.block_until_ready()  # The state is ready when the loss is.

    return step


def inference(function: Callable[..., Array], *inputs: Array) -> Step:
    compiled = jax.jit(function)
    return lambda: compiled(*inputs).block_until_ready()


def adam(state: AdamState, gradient: Layers) -> AdamState:
    steps = state.steps + 1
    mean = jax.tree.map(lambda old, g: 0.9 * old + 0.1 * g, state.mean, gradient)
    square = jax.tree.map(lambda old, g: 0.999 * old + 0.001 * g * g, state.square, gradient)
    # Both bias corrections are worked out once, not for each element.
    step_size, correction = 1e-3 / (1 - 0.9**steps), 1 / (1 - 0.999**steps)

    def descend(value: Array, mean: Array, square: Array) -> Array:
        return value - step_size * mean / (jnp.sqrt(square * correction) + 1e-8)

    return AdamState(jax.tree.map(descend, state.parameters, mean, square), mean, square, steps)


def mlp_step() -> Step:
    def cross_entropy(parameters: Layers, images: Array, labels: Array) -> Array:
        log_probabilities = jax.nn.log_softmax(perceptron(parameters, jax.nn.relu, images))
        return -jnp.sum(log_probabilities * jax.nn.one_hot(labels, 10)) / len(labels)

    def update(state: AdamState, images: Array, labels: Array) -> tuple[AdamState, Array]:
        loss, gradient = jax.value_and_grad(cross_entropy)(state.parameters, images, labels)
        return adam(state, gradient), loss

    parameters = layers(784, 256, 128, 10)
    mean, square = (jax.tree.map(jnp.zeros_like, parameters) for _ in range(2))
    state = AdamState(parameters, mean, square, jnp.zeros(()))
    return training(update, state, normal(128, 784), jnp.asarray(RANDOM.integers(10, size=128)))


def dqn_step() -> Step:
    def squared_error(weight: Array, observation: Array, target: Array) -> Array:
        return jnp.sum((observation @ weight - target) ** 2)

    def update(weight: Array, observation: Array, target: Array) -> tuple[Array, Array]:
        loss, gradient = jax.value_and_grad(squared_error)(weight, observation, target)
        return weight - 1e-3 * gradient, loss

    [(weight, _)] = layers(224, 170)
    return training(update, weight, normal(1, 224), normal(1, 170))


def policy_infer() -> Step:
    # Weights that are no arguments are compiled in as constants.
    return inference(partial(perceptron, layers(17, 64, 64, 6), jnp.tanh), normal(1, 17))


def gemm(size: int) -> Step:
    return inference(jnp.matmul, normal(size, size), normal(size, size))


WORKLOADS: Workloads = {
    "mlp_step": mlp_step,
    "dqn_step": dqn_step,
    "policy_infer": policy_infer,
    "gemm_256": partial(gemm, 256),
    "gemm_1024": partial(gemm, 1024),
}

if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # Saves a hand-over between threads.
    serve(f"JAX {jax.__version__}", WORKLOADS)
