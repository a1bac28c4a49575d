"""`trainer_logs.py check FOLDER` reads what trainer_logs_test.cpp logged: 3 epochs of 3 steps."""

import csv
import sys
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def check(folder: Path) -> None:
    losses = 0.9 ** (2 * np.arange(10)) / 2  # before each step
    means = losses[:9].reshape(3, 3).mean(axis=1)
    events = EventAccumulator(str(folder), size_guidance={"histograms": 0})
    events.Reload()
    for tag, steps, values in [
        ("step/loss", range(1, 10), losses[:9]),
        ("loss", [3, 6, 9], means),
        ("validation_loss", [3, 6, 9], losses[3::3]),
    ]:
        logged = [(event.step, event.value) for event in events.Scalars(tag)]
        np.testing.assert_allclose(logged, list(zip(steps, values, strict=True)), rtol=1e-6)
    weights = [(each.step, each.histogram_value.sum) for each in events.Histograms("parameters/w")]
    np.testing.assert_allclose(weights, [(step, 1 - 0.9**step) for step in (3, 6, 9)])
    assert {"w", "y", "loss"} <= {node.name for node in events.Graph().node}

    with (folder / "log.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["epoch", "step", "loss", "validation_loss"]
    np.testing.assert_allclose(np.array(rows, float).T, [[1, 2, 3], [3, 6, 9], means, losses[3::3]])


if __name__ == "__main__":
    {"check": check}[sys.argv[1]](Path(sys.argv[2]))
