"""Small cases whose twins tests/support/twin.hpp runs: values, and one step of SGD at rate 1."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import Module

from writer import write


class Cases:
    def __init__(self) -> None:
        torch.set_default_dtype(torch.float64)
        torch.manual_seed(1)
        self._arrays: dict[str, Tensor] = {}
        self._case = ""
        self._variables: dict[str, Tensor] = {}

    def real(self, name: str, *shape: int) -> Tensor:
        """A parameter. Few digits keep the file short, and the offsets keep values apart."""
        values = torch.randint(-9, 10, shape) / 10
        values += torch.randperm(values.numel()).reshape(shape) / 10_000
        return self.given(name, values).requires_grad_()

    def given(self, name: str, values: Tensor) -> Tensor:
        """State."""
        self._variables[name] = values
        self._arrays[f"before.{self._case}.{name}"] = values.detach().clone()
        return values

    def variable(self, name: str) -> Tensor:
        return self._variables[name]

    def layer(self, name: str, module: Module) -> Module:
        with torch.no_grad():
            for tensor in module.parameters():
                tensor.copy_(torch.randint(-9, 10, tensor.shape) / 10)
        for key, tensor in module.state_dict(keep_vars=True).items():
            self.given(f"{name}.{key}", tensor)
        return module

    def add(self, name: str, make: Callable[[], Tensor]) -> None:
        self._case = name
        self._variables = {}
        y = make().double()
        if y.requires_grad:
            torch.autograd.backward((y * y + y).sum())
        self._arrays[f"after.{name}.y"] = y
        for key, tensor in self._variables.items():
            stepped = tensor if tensor.grad is None else tensor - tensor.grad
            self._arrays[f"after.{name}.{key}"] = stepped

    def write(self, script: str) -> None:
        write(script, self._arrays)


def slope(y: Tensor, x: Tensor) -> Tensor:
    """A gradient that can be differentiated again."""
    return torch.autograd.grad((y * y).sum(), x, create_graph=True)[0]
