"""CTC losses, and their gradients through log_softmax, for tests/nn/ctc_test.cpp."""

import torch
from torch import Tensor
from torch.nn import functional

from writer import write

BLANK = 2
arrays: dict[str, Tensor] = {}


def add(name: str, classes: int, input_lengths: list[int], target_lengths: list[int]) -> None:
    items = len(input_lengths)
    logits = (
        torch.randint(-20, 21, (max(input_lengths), items, classes)).double() / 10
    ).requires_grad_()
    targets = torch.randint(0, classes - 1, (items, max(target_lengths)))
    targets += targets >= BLANK
    weights = torch.arange(1.0, items + 1).double()
    losses = functional.ctc_loss(
        logits.log_softmax(2),
        targets,
        torch.tensor(input_lengths),
        torch.tensor(target_lengths),
        blank=BLANK,
        reduction="none",
        zero_infinity=True,
    )
    case = {
        "logits": logits,
        "targets": targets,
        "input_lengths": torch.tensor(input_lengths),
        "target_lengths": torch.tensor(target_lengths),
        "losses": losses,
        "gradient": torch.autograd.grad((losses * weights).sum(), logits)[0],
    }
    arrays.update({f"{name}.{key}": array for key, array in case.items()})


torch.manual_seed(1)
add("short", 5, [7, 4, 2, 5, 1], [3, 2, 3, 0, 1])
add("long", 4, [34, 30], [17, 16])
write(__file__, arrays)
