"""Trajectories of PyTorch's optimizers, for tests/optim."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils import clip_grad_norm_, clip_grad_value_
from torch.optim import SGD, Adagrad, Adam, AdamW, Optimizer, RMSprop

from writer import write

Rule = Callable[[list[Tensor]], Optimizer]

# A bare class pins the defaults.
RULES: dict[str, Rule] = {
    "sgd": SGD,
    "momentum": partial(SGD, lr=0.1, momentum=0.9),
    "dampened": partial(SGD, lr=0.1, momentum=0.8, dampening=0.3, weight_decay=0.2),
    "nesterov": partial(SGD, lr=0.1, momentum=0.7, nesterov=True),
    "adam": Adam,
    "amsgrad": partial(Adam, lr=0.1, betas=(0.8, 0.5), eps=0.01, weight_decay=0.2, amsgrad=True),
    "adamw": AdamW,
    "amsgradw": partial(AdamW, lr=0.1, betas=(0.8, 0.5), eps=0.01, weight_decay=0.2, amsgrad=True),
    "rmsprop": RMSprop,
    "centered": partial(
        RMSprop, lr=0.05, alpha=0.8, eps=0.01, weight_decay=0.2, momentum=0.6, centered=True
    ),
    "adagrad": Adagrad,
    "decayed": partial(
        Adagrad, lr=0.3, lr_decay=0.1, weight_decay=0.2, initial_accumulator_value=0.5, eps=0.01
    ),
}


def eighths(*shape: int) -> Tensor:
    """Short in the file, and exact in it."""
    return torch.randint(-12, 13, shape) / 8


def rules() -> dict[str, Tensor]:
    """The weights after each step, and the slots after the last."""
    start, xs = eighths(3), eighths(10, 3)
    arrays = {"start": start, "x": xs}
    for name, rule in RULES.items():
        w = start.clone().requires_grad_()
        optimizer = rule([w])
        path = []
        for x in xs:
            optimizer.zero_grad()
            torch.autograd.backward((x * w * w + w).sum())
            optimizer.step()
            path.append(w.detach().clone())
        arrays[f"{name}.w"] = torch.stack(path)
        for slot, value in optimizer.state[w].items():
            if slot != "step":
                arrays[f"slots.{name}.{slot}"] = value
    return arrays


def clipping() -> dict[str, Tensor]:
    """A dense layer after ten steps on clipped gradients, and the norm at each step."""
    start = {"weight": eighths(2, 3), "bias": eighths(2)}
    xs, ys = eighths(10, 3, 3), eighths(10, 3, 2)
    arrays = {"fc.weight": start["weight"], "fc.bias": start["bias"], "fc.x": xs, "fc.y": ys}
    sgd = partial(SGD, lr=0.1)
    cases: dict[str, tuple[Rule, float | None, float | None]] = {
        "value": (sgd, 0.5, None),
        "norm": (sgd, None, 1.5),
        "both": (partial(Adam, lr=0.1, weight_decay=0.1), 1, 1.5),
    }
    for name, (rule, value, norm) in cases.items():
        weight, bias = (tensor.clone().requires_grad_() for tensor in start.values())
        optimizer = rule([weight, bias])
        norms = []
        for x, y in zip(xs, ys, strict=True):
            optimizer.zero_grad()
            torch.autograd.backward(functional.mse_loss(functional.linear(x, weight, bias), y))
            if value is not None:
                clip_grad_value_([weight, bias], value)
            if norm is not None:
                norms.append(clip_grad_norm_([weight, bias], norm))
            optimizer.step()
        arrays |= {f"{name}.weight": weight, f"{name}.bias": bias}
        if norms:
            arrays[f"{name}.norms"] = torch.stack(norms)
    return arrays


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(1)
    write(__file__, rules() | clipping())
