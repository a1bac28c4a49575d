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

Pair = tuple[Array, Array]
Layers = list[Pair]
Options = dict[str, str | int]
State = TypeVar("State")

RANDOM = np.random.default_rng(1)

# Each of these XLA options speeds up one workload and slows down others.
WIDE_VECTORS: Options = {"xla_cpu_prefer_vector_width": 512}
WITHOUT_YNNPACK: Options = {"xla_cpu_experimental_ynn_fusion_type": ""}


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


def training(
    update: Callable[..., tuple[State, Array]],
    state: State,
    *inputs: Array,
    options: Options | None = None,
) -> Step:
    """Repeats `state, loss = update(state, *inputs)`."""
    compiled = jax.jit(update, donate_argnums=0, compiler_options=options)

    def step() -> None:
        nonlocal state
        state, loss = compiled(state, *inputs)
        loss.block_until_ready()  # The state is ready when the loss is.

    return step


def inference(
    function: Callable[..., Array], *inputs: Array, options: Options | None = None
) -> Step:
    compiled = jax.jit(function, compiler_options=options)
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


def classification(
    model: Callable[[Layers, Array], Array],
    parameters: Layers,
    images: Array,
    options: Options | None = None,
) -> Step:
    """Adam on the cross-entropy, with a label for each row of the model's logits."""
    *items, classes = jax.eval_shape(model, parameters, images).shape

    def cross_entropy(parameters: Layers, images: Array, labels: Array) -> Array:
        log_probabilities = jax.nn.log_softmax(model(parameters, images))
        return -jnp.sum(log_probabilities * jax.nn.one_hot(labels, classes)) / labels.size

    def update(state: AdamState, images: Array, labels: Array) -> tuple[AdamState, Array]:
        loss, gradient = jax.value_and_grad(cross_entropy)(state.parameters, images, labels)
        return adam(state, gradient), loss

    mean, square = (jax.tree.map(jnp.zeros_like, parameters) for _ in range(2))
    state = AdamState(parameters, mean, square, jnp.zeros(()))
    labels = jnp.asarray(RANDOM.integers(classes, size=items))
    return training(update, state, images, labels, options=options)


def mlp_step() -> Step:
    def model(parameters: Layers, images: Array) -> Array:
        return perceptron(parameters, jax.nn.relu, images)

    return classification(model, layers(784, 256, 128, 10), normal(128, 784))


def cnn_step() -> Step:
    def model(parameters: Layers, x: Array) -> Array:
        for weight, bias in parameters[:2]:
            x = jax.lax.conv_general_dilated(
                x, weight, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
            )
            # A reshape pools faster than reduce_window. Pooling commutes with the bias and ReLU.
            items, side, _, channels = x.shape
            x = x.reshape(items, side // 2, 2, side // 2, 2, channels).max((2, 4))
            x = jax.nn.relu(x + bias)
        return perceptron(parameters[2:], jax.nn.relu, x.reshape(len(x), -1))

    filters = [
        (weight.reshape(3, 3, -1, len(bias)), bias)
        for weight, bias in layers(3 * 3, 32) + layers(3 * 3 * 32, 64)
    ]
    parameters = filters + layers(7 * 7 * 64, 128, 10)
    return classification(model, parameters, normal(64, 28, 28, 1), WITHOUT_YNNPACK)


def lstm_cell(recurrent: Array, state: Pair, drive: Array) -> tuple[Pair, Array]:
    hidden, memory = state
    admit, forget, fresh, show = jnp.split(drive + hidden @ recurrent, 4, -1)
    memory = jax.nn.sigmoid(forget) * memory + jax.nn.sigmoid(admit) * jnp.tanh(fresh)
    hidden = jax.nn.sigmoid(show) * jnp.tanh(memory)
    return (hidden, memory), hidden


def lstm_step() -> Step:
    def model(parameters: Layers, x: Array) -> Array:
        zeros = jnp.zeros((32, 200))
        for (weight, bias), (recurrent, _) in (parameters[0:2], parameters[2:4]):
            # The input's projection is one product, outside the loop.
            _, x = jax.lax.scan(partial(lstm_cell, recurrent), (zeros, zeros), x @ weight + bias)
        return perceptron(parameters[4:], jnp.tanh, x)

    widths = [(62, 800), (200, 800), (200, 800), (200, 800), (200, 62)]
    return classification(model, [layers(*pair)[0] for pair in widths], normal(50, 32, 62))


def lstm_stream() -> Step:
    [(weight, bias)], [(recurrent, _)], head = layers(16, 128), layers(32, 128), layers(32, 1)

    def update(state: Pair, x: Array) -> tuple[Pair, Array]:
        state, hidden = lstm_cell(recurrent, state, x @ weight + bias)
        return state, perceptron(head, jnp.tanh, hidden)

    return training(update, (jnp.zeros((1, 32)), jnp.zeros((1, 32))), normal(1, 16))


def surrogate_step(excess: Array) -> Array:
    """The step function, with a triangle as its slope."""

    def slope(primals: tuple[Array], tangents: tuple[Array]) -> Pair:
        return step(*primals), tangents[0] * 0.3 * jax.nn.relu(1 - jnp.abs(primals[0]))

    step: jax.custom_jvp[Array] = jax.custom_jvp(lambda u: (u > 0).astype(jnp.float32))
    step.defjvp(slope)
    return step(excess)


def alif_step() -> Step:
    def model(parameters: Layers, x: Array) -> Array:
        (from_input, recurrent), *head = parameters

        def cell(state: list[Array], drive: Array) -> tuple[list[Array], Array]:
            voltage, adaptation, spikes, refractory = state
            adaptation = 0.99 * adaptation + 0.01 * spikes
            threshold = 0.1 + 1.7 * adaptation
            voltage = 0.95 * voltage + 0.05 * (drive + spikes @ recurrent) - spikes * threshold
            fired = surrogate_step((voltage - threshold) / threshold)
            spikes = jnp.where(refractory > 0.1, 0, fired)
            refractory = jax.lax.stop_gradient(jnp.clip(refractory + 2 * spikes - 1, 0, 2))
            return [voltage, adaptation, spikes, refractory], spikes

        _, all_spikes = jax.lax.scan(cell, [jnp.zeros((50, 128))] * 4, x @ from_input)
        return perceptron(head, jnp.tanh, all_spikes.mean(0))

    weights = (normal(20, 128) / 20**0.5, normal(128, 128) / 128**0.5)
    return classification(model, [weights, *layers(128, 10)], normal(100, 50, 20))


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


def elementwise_chain() -> Step:
    def chain(a: Array, b: Array, c: Array) -> Array:
        return jnp.tanh(a * b + c) * jax.nn.sigmoid(a) + 0.5 * c

    return inference(chain, *(normal(65_536) for _ in range(3)), options=WIDE_VECTORS)


WORKLOADS: Workloads = {
    "mlp_step": mlp_step,
    "cnn_step": cnn_step,
    "lstm_step": lstm_step,
    "alif_step": alif_step,
    "lstm_stream": lstm_stream,
    "dqn_step": dqn_step,
    "policy_infer": policy_infer,
    "gemm_256": partial(gemm, 256),
    "gemm_1024": partial(gemm, 1024),
    "elementwise_chain": elementwise_chain,
}

if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # Saves a hand-over between threads.
    serve(f"JAX {jax.__version__}", WORKLOADS)
