"""`event_files.py check FOLDER` reads what tensorboard_test.cpp wrote, with each of TensorBoard's
three loaders: the library's accumulator, the server's Python loader and its default data server."""

import io
import logging
import math
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image  # type: ignore[import-not-found,unused-ignore]
from tensorboard.backend.event_processing import (
    data_provider,
    event_accumulator,
    plugin_event_multiplexer,
)
from tensorboard.compat.proto import graph_pb2, types_pb2
from tensorboard.context import RequestContext
from tensorboard.data import server_ingester
from tensorboard.plugins.graph.metadata import RUN_GRAPH_NAME
from tensorboard.util.grpc_util import ChannelCredsType

RESUMED = ["resumed", "resumed_plain", "cut_in_contents", "cut_in_length"]
SOURCE = Path(__file__).with_name("tensorboard_test.cpp")
same = np.testing.assert_equal


class Served:
    """What the page would get from a data provider: by tag, a dict from step to value."""

    def __init__(self, provider: object) -> None:
        self.provider: Any = provider

    def read(self, plugin: str, run: str) -> dict[str, dict[int, Any]]:
        method, value = {
            "scalars": (self.provider.read_scalars, lambda point: point.value),
            "histograms": (self.provider.read_tensors, lambda point: point.numpy),
            "text": (self.provider.read_tensors, lambda point: point.numpy.item().decode()),
        }.get(plugin, (self.provider.read_blob_sequences, lambda point: self.blob(point.values)))
        most = 1 if plugin == "graphs" else 100  # The page asks for one graph.
        runs = method(RequestContext(), experiment_id="", plugin_name=plugin, downsample=most)
        return {
            tag: {point.step: value(point) for point in points}
            for tag, points in runs.get(run, {}).items()
            if points
        }

    def blob(self, references: list[Any]) -> bytes:
        return bytes(self.provider.read_blob(RequestContext(), blob_key=references[-1].blob_key))

    def has_every_run(self) -> bool:
        return all(self.read("scalars", run) for run in ["values", *RESUMED]) and all(
            self.read("graphs", run) for run in ["forward", "training"]
        )


def counting(*shape: int) -> Any:  # noqa: ANN401
    return np.arange(math.prod(shape), dtype=np.uint8).reshape(shape)


def check_scalars_and_text(served: Served) -> None:
    loss = {0: float(np.float32(0.1)), 300: math.nan, 2**40: -math.inf}
    same(served.read("scalars", "values"), {"loss/train": loss, "bad\ufffd": {1: 2}})
    notes = {1: "**größe** 日本 😀", 2: "? ?? ??? ???? ? ??".replace("?", "\ufffd")}
    same(served.read("text", "values"), {"notes": notes})


def check_histograms(served: Served) -> None:
    found = {tag: steps[1] for tag, steps in served.read("histograms", "values").items()}
    for tag, values in {
        "squares": np.arange(1000) ** 2 % 241 - 40,
        "column": counting(61, 2)[:, 1],
        "specials": [0, 120, 60],
    }.items():
        counts, edges = np.histogram(values, bins=120)
        same(found[tag], np.stack([edges[:-1], edges[1:], counts], axis=1), tag)
    same(found["constant"], [[1, 1, 7]])
    same([found["empty"].shape, found["all_nan"].shape], [(0, 3), (0, 3)])
    same(np.flatnonzero(found["huge"][:, 2]), [0, 60, 119])
    same(np.flatnonzero(found["tiny"][:, 2]), [0, 119])


def check_images(served: Served) -> None:
    cells = counting(3, 3, 2, 4).transpose(0, 2, 3, 1)
    expected = {
        "grey": counting(2, 3),
        "transposed": counting(2, 3).T,
        "rgb": counting(3, 2, 5).transpose(1, 2, 0),
        "rgba": counting(2, 3, 4),
        "grid": np.vstack([np.hstack(cells[:2]), np.hstack([cells[2], 0 * cells[2]])]),
        "row": np.hstack(counting(3, 2, 4)),
        "floats": np.array([[0, 0, 64, 255], [255, 255, 0, 255]]),
    }
    pngs = {tag: steps[1] for tag, steps in served.read("images", "values").items()}
    for png in pngs.values():
        Image.open(io.BytesIO(png)).verify()  # Decoding skips some checksums.
    same({tag: np.array(Image.open(io.BytesIO(png))) for tag, png in pngs.items()}, expected)


def check_resumed(served: Served) -> None:
    for run in RESUMED:
        same(served.read("scalars", run), {"loss": {0: 1, 1: 1, 2: 1, 4: 2}}, run)
        for plugin, tag in {"histograms": "weights", "images": "picture", "text": "notes"}.items():
            same(list(served.read(plugin, run)[tag]), [0, 1, 2], f"{run} {tag}")


def graph_nodes(served: Served, run: str) -> dict[str, Any]:
    (encoded,) = served.read("graphs", run)[RUN_GRAPH_NAME].values()
    listed = graph_pb2.GraphDef.FromString(encoded).node
    nodes = {node.name: node for node in listed}
    same(len(nodes), len(listed))
    same([name for node in listed for name in node.input if name not in nodes], [])
    return nodes


def line_of(name: str) -> str:
    lines = SOURCE.read_text(encoding="utf-8").splitlines()
    (number,) = (i for i, line in enumerate(lines, 1) if line.endswith(f"// line of {name}"))
    return f"{SOURCE.name}:{number}"


def check_graphs(served: Served) -> None:
    nodes = graph_nodes(served, "forward")
    found = {
        name: (node.op, list(node.input), node.attr["shape"].s.decode())
        for name, node in nodes.items()
    }
    layer = "net/a__b"
    expected = {
        "x": ("input", [], "[batch, 3]"),
        f"{layer}/weight": ("variable", [], "[2, 3]"),
        f"{layer}/bias": ("variable", [], "[2]"),
        f"{layer}/matmul": ("matmul", ["x", f"{layer}/weight"], "[batch, 2]"),
        f"{layer}/add": ("add", [f"{layer}/matmul", f"{layer}/bias"], "[batch, 2]"),
        "net/n": ("input", [], "[]"),
        "net/convert": ("convert", ["net/n"], "[]"),
        "net/sub": ("sub", [f"{layer}/add", "net/convert"], "[batch, 2]"),
        "net/sum": ("sum", ["net/sub"], "[]"),
        "net/loss": ("output", ["net/sum"], "[]"),
    }
    assert found == expected, found
    for name, marked in {"x": "x", f"{layer}/add": "score", "net/sub": "loss"}.items():
        same(nodes[name].attr["source"].s.decode(), line_of(marked))
    (shape,) = nodes["x"].attr["_output_shapes"].list.shape
    same([(dim.size, dim.name) for dim in shape.dim], [(-1, "batch"), (3, "")])
    same(nodes["x"].attr["dtype"].type, types_pb2.DT_FLOAT)
    same(nodes["net/n"].attr["dtype"].type, types_pb2.DT_INT32)
    same(nodes[f"{layer}/bias"].attr["name"].s, b"net.a:/b.bias")

    nodes = graph_nodes(served, "training")
    same({node.attr["pass"].s for node in nodes.values()}, {b"forward", b"backward", b"update"})
    (gradient,) = (nodes[name] for name in nodes if name.startswith(f"{layer}/matmul/backward/"))
    assert "x" in gradient.input
    same(gradient.attr["source"].s.decode(), line_of("score"))


def check_accumulator(logs: Path) -> None:
    """Scripts use this one, and it also keeps the fields that the page doesn't."""
    values = event_accumulator.EventAccumulator(str(logs / "values")).Reload()
    (event,) = values.Histograms("specials")
    totals = event.histogram_value
    same((totals.min, totals.max, totals.num), (0, 120, 3))
    same((totals.sum, totals.sum_squares), (180, 120**2 + 60**2))
    assert abs(event.wall_time - time.time()) < 3600
    (grid,) = values.Images("grid")
    same((grid.height, grid.width), (4, 8))
    for run in RESUMED:
        resumed = event_accumulator.EventAccumulator(str(logs / run)).Reload()
        same([point.step for point in resumed.Scalars("loss")], [0, 1, 2, 4], run)
        same(resumed.Scalars("late"), [], run)


def python_loader(logs: Path) -> Served:
    multiplexer = plugin_event_multiplexer.EventMultiplexer()
    multiplexer.AddRunsFromDirectory(str(logs)).Reload()
    return Served(data_provider.MultiplexerDataProvider(multiplexer, str(logs)))


def data_server(logs: Path) -> Served:
    """It listens on localhost, and ends when this process does."""
    ingester = server_ingester.SubprocessServerDataIngester(
        server_ingester.get_server_binary(),
        str(logs),
        reload_interval=0,
        channel_creds_type=ChannelCredsType.LOCAL,
    )
    ingester.start()
    served = Served(ingester.data_provider)
    deadline = time.monotonic() + 60
    while not served.has_every_run():
        assert time.monotonic() < deadline, "the data server doesn't show every run"
        time.sleep(0.05)
    return served


def main() -> None:
    command, folder = sys.argv[1:]
    assert command == "check"
    logs = Path(folder)
    logging.disable(logging.WARNING)  # Each purge is one.
    warnings.filterwarnings("ignore", category=RuntimeWarning)  # "huge" overflows a float32.
    check_accumulator(logs)
    for served in [python_loader(logs), data_server(logs)]:
        check_scalars_and_text(served)
        check_histograms(served)
        check_images(served)
        check_resumed(served)
        check_graphs(served)


if __name__ == "__main__":
    main()
