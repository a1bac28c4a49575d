"""Checks Tenon's checkpoint against docs/checkpoint-format.md, and writes a changed copy."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import crc32c

DTYPES = {"float32": "F32", "float64": "F64", "int32": "I32", "int64": "I64"}
DTYPES |= {"uint8": "U8", "bool": "BOOL"}


def with_checksums(tensors: dict[str, Any], metadata: dict[str, str]) -> dict[str, str]:
    names = sorted(tensors)
    result = {key: value for key, value in metadata.items() if key != "tenon.checksum"}
    result["tenon.tensor_checksums"] = "".join(f"{crc32c(tensors[n].tobytes()):08x}" for n in names)
    parts = [part for item in sorted(result.items()) for part in item]
    for name in names:
        parts += [name, DTYPES[tensors[name].dtype.name], ",".join(map(str, tensors[name].shape))]
    described = "".join(part + "\0" for part in parts).encode()
    return result | {"tenon.checksum": f"{crc32c(described):08x}"}


def rewrite(folder: Path) -> None:
    tensors = load_file(folder / "tenon.safetensors")
    with safe_open(folder / "tenon.safetensors", "numpy") as file:
        metadata = file.metadata()
    assert metadata["tenon.format"] == "1"
    assert metadata["note"] == "café"
    assert metadata == with_checksums(tensors, metadata)
    roles = dict(zip(sorted(tensors), metadata["tenon.roles"], strict=True))
    assert [roles[n] for n in ("fc.bias", "norm.running_var", "train.step")] == ["p", "s", "t"]
    for name in ("conv.weight", "train.conv.weight.exp_avg"):
        assert np.array_equal(tensors[name], np.arange(24).reshape(3, 2, 2, 2))
    assert tensors["fc.weight"].shape == (2, 18)
    assert tensors["extra.double"].tolist() == [0.1, -1e300]
    assert tensors["extra.bool"].tolist() == [True, False]
    assert tensors["train.learning_rate"].tolist() == 0.125

    tensors["fc.bias"] = np.array([3, 4], np.float32)
    save_file(tensors, folder / "python.safetensors", with_checksums(tensors, metadata))
    save_file(tensors, folder / "python_bare.safetensors")


if __name__ == "__main__":
    {"rewrite": rewrite}[sys.argv[1]](Path(sys.argv[2]))
