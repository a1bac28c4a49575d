"""Convolutions and poolings, for tests/nn/images_test.cpp."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cases import Cases, slope

cases = Cases()
real, given, layer = cases.real, cases.given, cases.layer
cases.add("plain", lambda: layer("c", nn.Conv2d(2, 3, 3, padding=1))(real("x", 2, 2, 3, 4)))
cases.add(
    "strided",
    lambda: layer("c", nn.Conv2d(4, 2, (2, 3), (2, 1), (1, 2), (1, 2), 2, bias=False))(
        real("x", 1, 4, 5, 4)
    ),
)
cases.add(
    "even", lambda: layer("c", nn.Conv2d(1, 1, (2, 4), padding="same"))(real("x", 1, 1, 3, 4))
)
cases.add(
    "depthwise", lambda: layer("c", nn.Conv2d(3, 3, 3, 2, 1, groups=3))(real("x", 1, 3, 4, 3))
)
cases.add("line", lambda: layer("c", nn.Conv1d(2, 4, 3, 2, 1, 2, 2))(real("x", 2, 2, 8)))
cases.add(
    "transposed",
    lambda: layer("c", nn.ConvTranspose2d(2, 4, 3, 2, 1, (1, 0), 2))(real("x", 1, 2, 2, 3)),
)
cases.add(
    "transposed_line",
    lambda: layer("c", nn.ConvTranspose1d(2, 3, 2, 4, dilation=2))(real("x", 2, 2, 3)),
)
cases.add(
    "given_weight", lambda: functional.conv2d(real("x", 1, 2, 3, 3), real("w", 2, 2, 2, 1).tanh())
)
cases.add("max_pool", lambda: functional.max_pool2d(real("x", 1, 2, 5, 4), 3, 2, 1))
cases.add(
    "ties", lambda: functional.max_pool2d(real("x", 1, 1, 3, 4) - cases.variable("x").detach(), 2)
)


def avg_pool() -> Tensor:
    x = real("x", 1, 2, 3, 4)
    inner = functional.avg_pool2d(x, (2, 3), 1, 1, count_include_pad=False)
    return functional.avg_pool2d(x, (2, 3), 1, 1) * inner


cases.add("avg_pool", avg_pool)
cases.add(
    "line_pools", lambda: functional.avg_pool1d(functional.max_pool1d(real("x", 2, 2, 9), 2), 2)
)


def upsampled() -> Tensor:
    h = functional.interpolate(real("x", 1, 2, 2, 1), scale_factor=2)
    return layer("c", nn.ConvTranspose2d(2, 1, 4, 2, 1))(h)


cases.add("upsampled", upsampled)


def network() -> Tensor:
    x = layer("a", nn.Conv2d(1, 2, 2))(real("x", 2, 1, 4, 4))
    h = layer("n", nn.BatchNorm2d(2))(x).tanh() * real("s", 2, 1, 1)
    both = torch.cat([h, x], 1)[:, 1:, :, :2]
    h = layer("b", nn.Conv2d(3, 2, 1))(both)
    return torch.cat([h.flatten(1), h.mean((2, 3)), h.amax((2, 3))], 1)


cases.add("network", network)


def second_order() -> Tensor:
    x = real("x", 1, 2, 4, 4)
    h = layer("c", nn.Conv2d(2, 2, 2, padding=1))(x).tanh()
    y = functional.avg_pool2d(functional.max_pool2d(h, 2), 2)
    weight = slope(y, cases.variable("c.weight"))
    return torch.cat([slope(y, x).flatten(), slope(y, h).flatten(), weight.flatten()])


cases.add("second_order", second_order)
cases.write(__file__)
