"""Losses, for tests/nn/losses_test.cpp."""

import torch
from torch import Tensor
from torch.nn import functional

from cases import Cases

cases = Cases()
real, given, layer = cases.real, cases.given, cases.layer
cases.add(
    "ignored",
    lambda: functional.cross_entropy(real("x", 4, 3), given("i", torch.tensor([2, -100, 0, 2]))),
)
cases.add(
    "weighted",
    lambda: functional.cross_entropy(
        real("x", 4, 3),
        given("i", torch.tensor([2, -100, 0, 2])),
        given("w", torch.tensor([0.5, 1, 2])),
        label_smoothing=0.2,
    ),
)
cases.add(
    "pixels",
    lambda: functional.cross_entropy(
        real("x", 2, 3, 2), given("i", torch.tensor([[2, 1], [0, 2]])), reduction="none"
    ),
)
cases.add(
    "soft",
    lambda: functional.cross_entropy(
        real("x", 4, 3),
        real("t", 4, 3).softmax(1),
        given("w", torch.tensor([0.5, 1, 2])),
        label_smoothing=0.2,
    ),
)
cases.add(
    "binary",
    lambda: functional.binary_cross_entropy(
        real("x", 4).abs(), real("t", 4).abs(), reduction="none"
    ),
)
cases.add(
    "logits",
    lambda: functional.binary_cross_entropy_with_logits(
        real("x", 2, 3), real("t", 2, 3).abs(), pos_weight=given("w", torch.tensor([0.5, 1, 2]))
    ),
)


def errors() -> Tensor:
    x, t = real("x", 8), real("t", 8)
    return functional.huber_loss(x, t, "none", 0.6) + functional.l1_loss(x, t, reduction="none")


cases.add("errors", errors)
cases.add(
    "kl",
    lambda: functional.kl_div(
        real("x", 4).log_softmax(0), real("t", 4).softmax(0), reduction="none"
    ),
)
cases.write(__file__)
