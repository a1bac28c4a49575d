"""Times Tenon against PyTorch and JAX, and measures its trainer, files, loops, STFT and more."""

import argparse
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

import chart
import feature_reports
from agreement import MismatchError
from compile_report import report_compile_cost
from contestants import ALL_CORES, confine, has_avx512, hold_peers_to_avx2, processor
from pretrained_report import report_pretrained
from pretrained_translate import report_translate
from rows import ROWS
from scaling_report import report_scaling
from settings import PRESETS, Settings
from speed_report import Measured, report_speed
from startup_report import report_startup
from sweep_report import report_sweep

REPORTS = {
    "sweep": report_sweep,
    "startup": report_startup,
    "scaling": report_scaling,
    "trainer": feature_reports.report_trainer,
    "checkpoint": feature_reports.report_checkpoints,
    "loop_memory": feature_reports.report_loop_memory,
    "stft": feature_reports.report_stft,
    "search": feature_reports.report_search,
    "ppo": feature_reports.report_ppo,
    "data_parallel": feature_reports.report_data_parallel,
    "federated": feature_reports.report_federated,
    "pretrained": report_pretrained,
    "translate": report_translate,
    "compile_time": report_compile_cost,
}
NAMES = [*ROWS, *REPORTS]


def parse_arguments(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add(
        "--only",
        action="append",
        choices=["speed", *NAMES],
        metavar="NAME",
        help="%(choices)s; may repeat, and speed is every row of the speed table",
    )
    add(
        "--threads",
        action="append",
        type=int,
        metavar="N",
        help="cores for everyone (default: 1); repeat it for a table each, with the scaling",
    )
    add("--rounds", type=int, default=5, metavar="N", help="turns for everyone (default: 5)")
    add("--seed", type=int, default=1, metavar="N", help="draws the sweep's shapes (default: 1)")
    add("--isa", choices=PRESETS, default="native", help="avx2 holds everyone to that")
    add("--json", type=Path, metavar="FILE", help="also write the speeds to this file")
    add("--chart", type=Path, metavar="FILE", help="also draw the speeds, as SVG")
    arguments = parser.parse_args(words)

    only = arguments.only or NAMES
    arguments.only = [name for name in NAMES if name in only or (name in ROWS and "speed" in only)]
    arguments.threads = sorted(set(arguments.threads or [1]))
    if not all(1 <= threads <= len(ALL_CORES) for threads in arguments.threads):
        parser.error(f"--threads must be from 1 to {len(ALL_CORES)}, the number of cores here")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    for flag, file in (("--json", arguments.json), ("--chart", arguments.chart)):
        if file and (file.is_dir() or not file.parent.is_dir()):
            parser.error(f"{flag} needs a file in an existing folder, not {file}")
    if arguments.chart and not ROWS.keys() & arguments.only:
        parser.error("--chart needs a row of the speed table")
    return arguments


def chart_of(speeds: Sequence[Measured], isa: str) -> str:
    """Of the first table."""
    threads = speeds[0].outcome.result.threads
    bars = [
        chart.Bar(each.outcome.row.name, each.outcome.result.ratio, each.target)
        for each in speeds
        if each.outcome.result.threads == threads
    ]
    return chart.draw(f"{processor()}, threads={threads}, isa={isa}", bars)


def main() -> None:
    arguments = parse_arguments()
    settings = Settings(arguments.threads, arguments.rounds, arguments.seed, arguments.isa)
    if settings.isa == "avx2":
        hold_peers_to_avx2()
        if has_avx512():
            print("No flag holds JAX's products to AVX2, so here they keep the wider vectors.\n")

    rows = [ROWS[name] for name in arguments.only if name in ROWS]
    speeds = report_speed(rows, settings) if rows else []
    if arguments.json:
        arguments.json.write_text(json.dumps([each.as_json() for each in speeds], indent=2) + "\n")
    if arguments.chart:
        arguments.chart.write_text(chart_of(speeds, settings.isa))
    for name in arguments.only:
        if name in REPORTS:
            confine(settings.threads[0])
            print()
            REPORTS[name](settings)


if __name__ == "__main__":
    try:
        main()
    except (subprocess.CalledProcessError, OSError, MismatchError) as error:
        raise SystemExit(f"bench: {error}") from None
