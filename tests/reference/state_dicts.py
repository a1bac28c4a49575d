"""Writes PyTorch state_dicts of `Sampler` in tests/io/networks.hpp, with the safetensors package.

The weights are multiples of 1/16, so every element type holds them exactly. The logits that
PyTorch computes from them are in each file's metadata.
"""

from collections import OrderedDict
from pathlib import Path

import torch
from safetensors.torch import save_file, save_model

HERE = Path(__file__).resolve().parent


def write_samplers() -> None:
    torch.manual_seed(1)
    model = torch.nn.Sequential(
        OrderedDict(
            conv=torch.nn.Conv2d(2, 3, 2),
            norm=torch.nn.BatchNorm2d(3),
            flatten=torch.nn.Flatten(),
            fc=torch.nn.Linear(18, 2),
        )
    ).eval()
    for name, tensor in model.state_dict().items():
        low = 1 if "running_var" in name or "tracked" in name else -16
        drawn = torch.randint(low, 17, tensor.shape)
        tensor.copy_(drawn / 16 if tensor.is_floating_point() else drawn)
    images = (torch.arange(48) * 7 % 11 / 4 - 1).reshape(2, 2, 3, 4)
    metadata = {
        "logits": " ".join(map(repr, model(images).flatten().tolist())),
        "batches": str(model.state_dict()["norm.num_batches_tracked"].item()),
    }
    for dtype in ("float16", "bfloat16", "float32", "float64"):
        state = model.to(getattr(torch, dtype)).state_dict()
        save_file(state, HERE / f"pytorch_{dtype}.safetensors", metadata)


def write_tied() -> None:
    embedding = torch.nn.Embedding.from_pretrained(torch.tensor([[1.0, 2.0], [3.0, -1.0]]))
    decoder = torch.nn.Linear(2, 2, bias=False)
    decoder.weight = embedding.weight
    model = torch.nn.ModuleDict({"embedding": embedding, "decoder": decoder})
    save_model(model, str(HERE / "pytorch_tied.safetensors"))


if __name__ == "__main__":
    write_samplers()
    write_tied()
