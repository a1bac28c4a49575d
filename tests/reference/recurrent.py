"""Recurrent layers and cells, for tests/nn/recurrent_test.cpp. It also saves a state_dict."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from cases import Cases

cases = Cases()
real, given, layer = cases.real, cases.given, cases.layer


def end_to_end(*parts: Tensor | tuple[Tensor, ...]) -> Tensor:
    tensors = [each for part in parts for each in (part if isinstance(part, tuple) else [part])]
    return torch.cat([each.flatten() for each in tensors])


def packed(module: nn.RNNBase, x: Tensor, lengths: list[int], *initial: object) -> Tensor:
    counts = given("lengths", torch.tensor(lengths))
    first = module.batch_first
    output, last = module(pack_padded_sequence(x, counts, first, enforce_sorted=False), *initial)
    padded, _ = pad_packed_sequence(output, first, total_length=x.shape[int(first)])
    return end_to_end(padded, last)


def lstm() -> Tensor:
    module = layer("n", nn.LSTM(6, 3, num_layers=2, bidirectional=True))
    return packed(module, real("x", 4, 2, 6), [2, 4], (real("h", 4, 2, 3), real("c", 4, 2, 3)))


def gru() -> Tensor:
    module = layer("n", nn.GRU(6, 3, bidirectional=True, batch_first=True))
    return packed(module, real("x", 2, 4, 6), [3, 1], real("h", 2, 2, 3))


def rnn() -> Tensor:
    return end_to_end(*layer("n", nn.RNN(3, 3, num_layers=2))(real("x", 4, 2, 3)))


def unbatched() -> Tensor:
    module = layer("n", nn.RNN(3, 3, nonlinearity="relu", bias=False, batch_first=True))
    return end_to_end(*module(real("x", 4, 3), real("h", 1, 3)))


def any_width() -> Tensor:
    return end_to_end(*layer("n", nn.LSTM(2, 4))(real("x", 5, 2, 2)))


def cells() -> Tensor:
    x = real("x", 2, 3)
    h, c = layer("l", nn.LSTMCell(3, 3))(x, (real("h", 2, 3), real("c", 2, 3)))
    return layer("r", nn.RNNCell(3, 3))(x, layer("g", nn.GRUCell(3, 3))(h, c))


for case in (lstm, gru, rnn, unbatched, any_width, cells):
    cases.add(case.__name__, case)
cases.write(__file__)

torch.set_default_dtype(torch.float32)
model = nn.ModuleDict(
    {
        "gru": nn.GRU(2, 3, num_layers=2, bidirectional=True),
        "lstm": nn.LSTM(2, 5, num_layers=2, dropout=0.5),
        "head": nn.Linear(5, 1),
    }
).eval()
signal = (torch.arange(8) * 7 % 11 / 4 - 1).reshape(4, 2)
results = {"gru": model["gru"](signal)[0], "head": model["head"](model["lstm"](signal)[0])}
save_file(
    model.state_dict(),
    Path(__file__).with_name("pytorch_recurrent.safetensors"),
    {name: " ".join(map(repr, each.flatten().tolist())) for name, each in results.items()},
)
