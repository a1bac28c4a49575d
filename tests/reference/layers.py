"""Norms, embeddings and attention, for tests/nn/pytorch_test.cpp."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cases import Cases

cases = Cases()
real, given, layer = cases.real, cases.given, cases.layer
cases.add("batch_norm", lambda: layer("n", nn.BatchNorm1d(3, momentum=0.3))(real("x", 4, 3)))


def evaluated() -> Tensor:
    norm = nn.BatchNorm1d(2).eval()
    norm.running_mean, norm.running_var = torch.tensor([0.5, -1]), torch.tensor([2, 0.25])
    return layer("n", norm)(real("x", 2, 2, 3))


cases.add("evaluated", evaluated)
cases.add("layer_norm", lambda: layer("n", nn.LayerNorm((2, 3), 0.1))(real("x", 2, 2, 3)))
cases.add("rms_norm", lambda: layer("n", nn.RMSNorm(4, 1e-5))(real("x", 2, 4)))
cases.add("group_norm", lambda: layer("n", nn.GroupNorm(2, 4))(real("x", 2, 4, 3)))


def embedding() -> Tensor:
    ids = given("i", torch.tensor([[3, 1], [3, 0]]))
    return layer("e", nn.Embedding(5, 3, padding_idx=1))(ids)


cases.add("embedding", embedding)


def sparse() -> Tensor:
    table = layer("e", nn.Embedding(5, 3))
    first = table(given("i", torch.tensor([[3, 1], [3, 0]])))
    return first * table(given("j", torch.tensor([1, 4])))


cases.add("sparse", sparse)


def tied() -> Tensor:
    rows = layer("e", nn.Embedding(4, 3))(given("i", torch.tensor([3, 1])))
    return rows @ cases.variable("e.weight").T


cases.add("tied", tied)


def frozen() -> Tensor:
    first = layer("a", nn.Linear(3, 2).requires_grad_(False))
    return layer("b", nn.Linear(2, 2))(first(real("x", 2, 3)))


cases.add("frozen", frozen)


def attention() -> Tensor:
    q, k, v = real("q", 2, 2, 4), real("k", 2, 3, 4), real("v", 2, 3, 2)
    return functional.scaled_dot_product_attention(q, k, v, real("m", 2, 3), scale=0.7)


cases.add("attention", attention)


def heads() -> Tensor:
    attend = layer("a", nn.MultiheadAttention(4, 2, batch_first=True))
    q, k, v = real("q", 2, 2, 4), real("k", 2, 3, 4), real("v", 2, 3, 4)
    return attend(q, k, v, key_padding_mask=given("m", torch.tensor([[1, 1, 0], [0, 1, 1]])) == 0)[
        0
    ]


cases.add("heads", heads)


def block() -> Tensor:
    block = layer("t", nn.TransformerEncoderLayer(4, 2, 3, 0, batch_first=True))
    return block(real("x", 2, 3, 4), torch.ones(3, 3).triu(1) == 1)


cases.add("block", block)


def norm_first() -> Tensor:
    block = nn.TransformerEncoderLayer(4, 2, 3, 0, "gelu", batch_first=True, norm_first=True)
    return layer("t", block)(real("x", 2, 3, 4))


cases.add("norm_first", norm_first)
cases.write(__file__)
