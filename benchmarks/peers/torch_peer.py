"""The workloads in eager PyTorch, written for speed."""

from functools import partial
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import Conv2d, Linear, functional

from serving import Step, Workloads, serve


def layers(*widths: int) -> list[tuple[Tensor, Tensor]]:
    """Weights and biases as bare tensors, since each call of a module costs microseconds."""
    modules = [Linear(inputs, outputs) for inputs, outputs in pairwise(widths)]
    return [(module.weight.detach(), module.bias.detach()) for module in modules]


def mlp_step() -> Step:
    first, second, third = layers(784, 256, 128, 10)
    parameters = [tensor.requires_grad_() for tensor in (*first, *second, *third)]
    adam = torch.optim.Adam(parameters, lr=1e-3, fused=True)
    images, labels = torch.randn(128, 784), torch.randint(10, (128,))

    def step() -> None:
        hidden = functional.linear(images, *first).relu_()
        hidden = functional.linear(hidden, *second).relu_()
        loss = functional.cross_entropy(functional.linear(hidden, *third), labels)
        adam.zero_grad()
        torch.autograd.backward(loss)
        adam.step()

    return step


def cnn_step() -> Step:
    layout = torch.channels_last  # oneDNN's own, which saves reordering around each convolution.
    convolutions = torch.nn.ModuleList([Conv2d(1, 32, 3, padding=1), Conv2d(32, 64, 3, padding=1)])
    for parameter in convolutions.parameters():
        if parameter.dim() > 1:
            parameter.data = parameter.data.to(memory_format=layout)
    first, second = layers(7 * 7 * 64, 128, 10)
    dense = [tensor.requires_grad_() for tensor in (*first, *second)]
    adam = torch.optim.Adam([*convolutions.parameters(), *dense], lr=1e-3, fused=True)
    images, labels = torch.randn(64, 1, 28, 28).to(memory_format=layout), torch.randint(10, (64,))

    def step() -> None:
        hidden = images
        for convolution in convolutions:
            # Pooling commutes with ReLU, and leaves it a quarter of the work.
            hidden = functional.max_pool2d(convolution(hidden), 2).relu_()
        # With the channels last, flattening copies nothing.
        hidden = functional.linear(hidden.permute(0, 2, 3, 1).flatten(1), *first).relu_()
        loss = functional.cross_entropy(functional.linear(hidden, *second), labels)
        adam.zero_grad()
        torch.autograd.backward(loss)
        adam.step()

    return step


def dqn_step() -> Step:
    weight = Linear(224, 170, bias=False).weight
    untracked_weight = weight.detach()
    observation, target = torch.randn(1, 224), torch.randn(1, 170)

    def step() -> None:
        loss = functional.mse_loss(functional.linear(observation, weight), target, reduction="sum")
        (gradient,) = torch.autograd.grad(loss, weight)
        untracked_weight.add_(gradient, alpha=-1e-3)  # torch.optim.SGD is slower at this size.

    return step


def policy_infer() -> Step:
    (w1, b1), (w2, b2), (w3, b3) = layers(17, 64, 64, 6)
    observation = torch.randn(17)
    addmv = torch.addmv
    return lambda: addmv(b3, w3, addmv(b2, w2, addmv(b1, w1, observation).tanh_()).tanh_())


def gemm(size: int) -> Step:
    a, b, product = (torch.randn(size, size) for _ in range(3))
    return partial(torch.mm, a, b, out=product)


def elementwise_chain() -> Step:
    a, b, c, y, gate = (torch.randn(65_536) for _ in range(5))

    def step() -> None:
        torch.addcmul(c, a, b, out=y).tanh_().mul_(torch.sigmoid(a, out=gate)).add_(c, alpha=0.5)

    return step


INFERENCE: Workloads = {
    "policy_infer": policy_infer,
    "gemm_256": partial(gemm, 256),
    "gemm_1024": partial(gemm, 1024),
    "elementwise_chain": elementwise_chain,
}
TRAINING: Workloads = {"mlp_step": mlp_step, "cnn_step": cnn_step, "dqn_step": dqn_step}

if __name__ == "__main__":
    torch.manual_seed(1)
    torch.set_flush_denormal(True)  # Gradients vanish on a repeated batch. XLA flushes too.
    serve(
        f"PyTorch {torch.__version__.partition('+')[0]}",
        TRAINING | INFERENCE,
        context=lambda workload: torch.inference_mode(workload in INFERENCE),
    )
