"""The twin of `training_costs checkpoint SIDE FOLDER`, with PyTorch and safetensors."""

import json
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file


def status_bytes(key: str) -> int:
    [kilobytes] = re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024


def cost_of(work: Callable[[], object]) -> dict[str, float]:
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = status_bytes("VmRSS")
    started = time.perf_counter()
    work()
    return {"seconds": time.perf_counter() - started, "extra_bytes": status_bytes("VmHWM") - before}


def main(side: int, path: Path) -> None:
    model = torch.nn.Linear(side, side)

    def save() -> None:
        save_file(model.state_dict(), path)
        with path.open("rb") as file:  # As durable as Tenon's.
            os.fsync(file.fileno())

    costs = {"save": cost_of(save), "load": cost_of(lambda: model.load_state_dict(load_file(path)))}
    path.unlink()
    print(json.dumps(costs))


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]) / "torch.safetensors")
