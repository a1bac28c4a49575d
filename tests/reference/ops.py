"""Reductions, layout, indexing and products, for tests/ops/pytorch_test.cpp."""

import torch
from torch import Tensor
from torch.nn import functional

from cases import Cases, slope

cases = Cases()
real, given, layer = cases.real, cases.given, cases.layer
cases.add("variance", lambda: real("x", 2, 3, 4).var((0, 2)))
cases.add("stddev", lambda: real("x", 2, 5).std(1, correction=0, keepdim=True))


def norms() -> Tensor:
    x = real("x", 2, 5)
    return torch.stack([x.norm(p, 1) for p in (2, 1, 3, torch.inf)], 1)


cases.add("norms", norms)
cases.add("logsumexp", lambda: real("x", 2, 3, 4).logsumexp((0, 1)))
cases.add("argmin", lambda: real("x", 2, 5).argmin(1))


def truths() -> Tensor:
    x = real("x", 4, 2) > 0
    return torch.cat([x.all(1), x.any(1)])


cases.add("truths", truths)
cases.add("cumsum", lambda: real("x", 2, 3, 5).cumsum(1).cumsum(-1))


def top_k() -> Tensor:
    values, indices = real("x", 6, 2).topk(3, 0)
    return values * indices


cases.add("top_k", top_k)
cases.add("bottom_k", lambda: real("x", 2, 4).sort()[0])
cases.add(
    "layout",
    lambda: real("x", 2, 3, 1, 4).permute(3, 0, 2, 1).squeeze(2).flatten(1).unsqueeze(-1).flip(1),
)


def slices() -> Tensor:
    x = real("x", 8, 3)
    return torch.cat([x[1:-1:2], x[-3:], x[-1].unsqueeze(0), x[2:4]])


cases.add("slices", slices)


def chunks() -> Tensor:
    a, b, c = real("x", 2, 6).chunk(3, 1)
    return a * b + c


cases.add("chunks", chunks)


def gaps() -> Tensor:
    a, _, c = real("x", 2, 6).split([2, 2, 2], 1)
    return a * c


cases.add("gaps", gaps)


def split() -> Tensor:
    a, b = real("x", 5).split([2, 3])
    return torch.cat([b, 2 * a])


cases.add("split", split)


def pad() -> Tensor:
    x = real("x", 1, 2, 4)
    modes = [functional.pad(x, (2, 1), m) for m in ("reflect", "replicate", "circular")]
    return torch.cat([*modes, functional.pad(x, (2, 1), value=0.5)])


cases.add("pad", pad)
cases.add(
    "gather", lambda: real("x", 2, 4).gather(1, given("i", torch.tensor([[3, 0, 3], [1, 2, 0]])))
)
cases.add("index_select", lambda: real("x", 2, 4, 3)[:, given("i", torch.tensor([[3, 0], [3, 1]]))])


def scatter_add() -> Tensor:
    indices = given("i", torch.tensor([[2, 0], [2, 1]]))
    return real("x", 3, 2).scatter_add(0, indices, real("v", 2, 2))


cases.add("scatter_add", scatter_add)
cases.add(
    "index_add",
    lambda: real("x", 3, 9).index_add(0, given("i", torch.tensor([1, 1])), real("v", 2, 9)),
)
cases.add(
    "one_hot", lambda: functional.one_hot(given("i", torch.tensor([2, 0])), 3) * torch.arange(3) * 2
)
cases.add("batched", lambda: real("a", 2, 3, 2, 4) @ real("b", 3, 4, 5))
cases.add("rows", lambda: real("a", 2, 1, 3) @ real("b", 2, 3, 2))
cases.add("vectors", lambda: real("u", 3) @ real("a", 2, 3, 4) @ real("v", 4))


def constant_factor() -> Tensor:
    w = real("w", 4, 2)
    return torch.full((3, 4), 0.5) @ w + (real("x", 3, 4) @ w).sum()


cases.add("constant_factor", constant_factor)


def second_order() -> Tensor:
    x = real("x", 2, 4)
    chosen = x.gather(1, given("i", torch.tensor([[3, 0, 3], [1, 2, 0]]))).cumsum(1)
    return slope(torch.cat([chosen, x], 1).logsumexp(1) * x.var(1), x)


cases.add("second_order", second_order)
cases.write(__file__)
