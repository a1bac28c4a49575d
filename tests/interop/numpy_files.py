"""NumPy's side of numpy_test.cpp: `write FOLDER` makes files, and `check FOLDER` reads Tenon's."""

import io
import sys
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

TYPES = ["bool", "float16", "float32", "float64"]
TYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def cube(dtype: str) -> NDArray[Any]:
    numbers = np.arange(24).reshape(2, 3, 4)
    return (numbers % 2 if dtype == "bool" else numbers).astype(dtype)


def saved(array: ArrayLike) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


class Unseekable(io.BytesIO):
    """Makes zipfile put sizes in data descriptors."""

    def seek(self, offset: int, whence: int = 0, /) -> int:
        raise OSError


def write(folder: Path) -> None:
    warnings.simplefilter("ignore")  # about version 3.0, and a repeated name
    arrays = {}
    for dtype in TYPES:
        for order, mark in (("little", "<"), ("big", ">")):
            array = cube(dtype).astype(np.dtype(dtype).newbyteorder(mark))
            arrays[f"{dtype} {order} C"] = array
            arrays[f"{dtype} {order} F"] = np.asfortranarray(array)
    np.savez(folder / "stored.npz", **arrays)
    np.savez_compressed(folder / "deflated.npz", **arrays)
    stream = Unseekable()
    np.savez_compressed(stream, **arrays)
    assert b"PK\7\x08" in stream.getvalue()
    (folder / "streamed.npz").write_bytes(stream.getvalue())

    for major in (1, 2, 3):
        with (folder / f"version{major}.npy").open("wb") as file:
            np.lib.format.write_array(file, cube("int32"), version=(major, 0))

    halves = np.arange(2**16, dtype="uint16").view("float16")
    halves = halves[~np.isnan(halves)]
    np.savez(
        folder / "mixed.npz",
        records=np.zeros(2, [("größe", "f4"), ("名", [("it's]", "i2", (2,))])]),
        strings=np.array(["one", "three"]),
        objects=np.array([None, {}]),
        complex=np.array([1j]),
        dates=np.array(["2020-01-01"], "datetime64[D]"),
        scalar=2.5,
        empty=np.zeros((0, 3)),
        halves=halves,
        widened=halves.astype("float32"),
    )
    with zipfile.ZipFile(folder / "mixed.npz", "a") as archive:
        archive.writestr("scalar.npy", saved(3.5))
        archive.writestr("notes.txt", "not an array")
    np.savez(folder / "none.npz")

    # As if these small members lay beyond 4 GiB.
    vars(zipfile)["ZIP64_LIMIT"] = 0
    np.savez(folder / "zip64.npz", **arrays)
    assert b"PK\6\6" in (folder / "zip64.npz").read_bytes()


def check(folder: Path) -> None:
    expected = {dtype: cube(dtype) for dtype in TYPES if dtype != "float16"}
    expected["fortran"] = cube("float32").T
    expected["strided"] = cube("float32")[:, 1]
    expected["größe"] = np.float64(2.5)
    expected["flat"] = np.array([1, 2, 3], "int32")
    # These headers take every length of padding.
    for rank in range(2, 24):
        for extent in (1, 10, 100):
            expected[f"empty {rank} {extent}"] = np.zeros((0,) * (rank - 1) + (extent,))

    for name, array in expected.items():
        if not name.startswith("empty"):
            assert (folder / f"{name}.npy").read_bytes() == saved(array), name
    for kind, method in (("stored", zipfile.ZIP_STORED), ("deflated", zipfile.ZIP_DEFLATED)):
        with np.load(folder / f"{kind}.npz") as archive:
            assert sorted(archive.files) == sorted(expected)
            for name, array in expected.items():
                assert archive.zip.getinfo(f"{name}.npy").compress_type == method, name
                assert archive.zip.read(f"{name}.npy") == saved(array), name
                assert np.array_equal(archive[name], array), name
        with np.load(folder / "seeds" / f"{kind}64.npz") as archive:
            assert archive["matrix"].tolist() == [[1, 2, 3], [4, 5, -6]]


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
