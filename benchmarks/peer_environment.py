"""Installs PyTorch and JAX, once, in an environment of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PREFIX = CACHE / "tenon" / "peers"
PYTHON = PREFIX / "bin" / "python"


def has_peers() -> bool:
    if not PYTHON.exists():
        return False
    return (
        subprocess.run(
            [PYTHON, "-c", "import jax, safetensors, torch"], capture_output=True
        ).returncode
        == 0
    )


def install_commands() -> list[list[str]]:
    pip_install = [str(PYTHON), "-m", "pip", "install"]
    if shutil.which("micromamba"):
        # Preferred, since pip's PyTorch brings gigabytes of CUDA with it.
        create = ["micromamba", "create", "--yes", "--prefix", str(PREFIX), "-c", "conda-forge"]
        return [
            [*create, "python=3.12", "pytorch-cpu", "pip", "numpy"],
            [*pip_install, "jax", "safetensors"],
        ]
    return [
        [sys.executable, "-m", "venv", str(PREFIX)],
        [*pip_install, "torch", "numpy", "jax", "safetensors"],
    ]


def peer_python() -> Path:
    """An interpreter that has both peers."""
    if not has_peers():
        print(f"Installing PyTorch and JAX into {PREFIX}", file=sys.stderr)
        shutil.rmtree(PREFIX, ignore_errors=True)  # What an interrupted install left.
        for command in install_commands():
            print(" ".join(command), file=sys.stderr)
            subprocess.run(command, stdout=sys.stderr, check=True)
    return PYTHON
