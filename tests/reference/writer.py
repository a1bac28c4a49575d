"""Writes the values that tests/support/pytorch.hpp reads, so that tests run without PyTorch.

The first line of a file says what made it. Each other line is an array: its name, its shape as in
[2,3], and its values in row-major order.
"""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor


def line(name: str, array: Tensor) -> str:
    if name.split() != [name]:
        raise ValueError(f"a name must be one word, not {name!r}")
    shape = ",".join(str(extent) for extent in array.shape)
    values = array.detach().to(torch.float64).flatten().tolist()
    return " ".join([name, f"[{shape}]", *(f"{value:.12g}" for value in values)])


def write(script: str, arrays: Mapping[str, Tensor]) -> None:
    """Writes NAME.txt beside the script NAME.py, which passes its __file__."""
    path = Path(script)
    lines = [f"# Written by {path.name} with PyTorch {torch.__version__}"]
    lines += [line(name, array) for name, array in arrays.items()]
    path.with_suffix(".txt").write_text("\n".join(lines) + "\n")
