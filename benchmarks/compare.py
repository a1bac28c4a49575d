"""Times Tenon against PyTorch and JAX, and measures its trainer, files, loops, STFT and more."""

import argparse
import json
import os
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path

import compile_cost
import distributed_costs
import ppo_cost
import search_costs
import speed
import stft_cost
import training_costs
from contestants import Peer, Tenon, confine
from peer_environment import librosa_python, optuna_python, peer_python, sb3_python

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build" / "bench"
PEERS = ("torch", "jax")
TRAINING_COSTS = BUILD / "benchmarks" / "training_costs"
DISTRIBUTED_COSTS = BUILD / "benchmarks" / "distributed_costs"
ALL_CORES = os.sched_getaffinity(0)


def parse_arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("--only", action="append", choices=names, metavar="NAME", help="%(choices)s; may repeat")
    add("--threads", type=int, default=1, metavar="N", help="cores for everyone (default: 1)")
    add("--rounds", type=int, default=5, metavar="N", help="turns for everyone (default: 5)")
    add("--json", type=Path, metavar="FILE", help="also write the speeds to this file")
    arguments = parser.parse_args()

    cores = len(os.sched_getaffinity(0))
    if not 1 <= arguments.threads <= cores:
        parser.error(f"--threads must be from 1 to {cores}, the number of cores here")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.json and (arguments.json.is_dir() or not arguments.json.parent.is_dir()):
        parser.error(f"--json needs a file in an existing folder, not {arguments.json}")
    return arguments


def print_row(label: str, *cells: str) -> None:
    print(f"{label:<18}" + "".join(f"{cell:>18}" for cell in cells), flush=True)


def compare_speed(
    tenon: Tenon, workloads: Sequence[str], threads: int, rounds: int
) -> list[speed.Result]:
    python = peer_python()
    results = []
    with ExitStack() as stack:
        peers = [
            stack.enter_context(closing(Peer(name, python, HERE / "peers" / f"{name}_peer.py")))
            for name in PEERS
        ]
        print(f"Microseconds a step, threads={threads}. The ratio is the faster peer over Tenon.")
        print_row("workload", "Tenon", *(peer.description for peer in peers), "ratio")
        for workload in workloads:
            times = speed.race(workload, [tenon, *peers], rounds)
            result = speed.against_faster_peer(workload, threads, times)
            cells = [f"{times[name]:,.2f}" if name in times else "-" for name in ("tenon", *PEERS)]
            print_row(workload, *cells, f"{result.peer_us / result.tenon_us:.2f}x")
            results.append(result)
    return results


def report_trainer(rounds: int) -> None:
    costs = training_costs.trainer(TRAINING_COSTS, rounds)
    print(f"The bare loop takes {costs.pop('bare_us'):,.0f} microseconds a step.")
    print_row("trainer", "overhead", "target")
    for name, ratio in costs.items():
        print_row(name, f"{ratio - 1:.1%}", f"{training_costs.OVERHEAD_TARGET:.0%}")


def report_checkpoints(rounds: int) -> None:
    commands: dict[str, list[str | Path]] = {
        "tenon": [TRAINING_COSTS, "checkpoint"],
        "torch": [peer_python(), HERE / "peers" / "torch_checkpoint.py"],
    }
    costs = training_costs.checkpoints(commands, BUILD, rounds)
    print_row("a 1 GB model", "seconds", "PyTorch", "ratio", "extra memory", "PyTorch", "target")
    for verb in ("save", "load"):
        both = [costs[name, verb] for name in commands]
        print_row(
            verb,
            *(f"{cost.seconds:.2f}" for cost in both),
            f"{both[1].seconds / both[0].seconds:.2f}x",
            *(f"{cost.extra_bytes / training_costs.MODEL_BYTES:.3f}x" for cost in both),
            f"{training_costs.MEMORY_TARGET}x",
        )


def report_loop_memory(rounds: int) -> None:
    print("The spiking network: working memory in MB, and milliseconds a run.")
    print_row("steps", *training_costs.LOOP_MODES, "memory saved", "time taken")
    for steps in training_costs.LOOP_LENGTHS:
        costs = training_costs.loop_modes(BUILD / "benchmarks" / "loop_memory", steps, rounds)
        stored, recomputed = costs["stored"], costs["recomputed"]
        print_row(
            f"{steps:,}",
            *(
                f"{cost.extra_bytes / 1e6:,.1f} / {cost.seconds * 1e3:,.1f}"
                for cost in costs.values()
            ),
            f"{stored.extra_bytes / recomputed.extra_bytes:.1f}x",
            f"{recomputed.seconds / stored.seconds:.2f}x",
        )


def report_stft(rounds: int) -> None:
    commands: list[list[str | Path]] = [
        [BUILD / "benchmarks" / "stft_cost"],
        [librosa_python(), HERE / "peers" / "librosa_stft.py"],
    ]
    print("Milliseconds for the magnitude and phase of ten seconds of sound.")
    print_row("rate/frame/hop", "Tenon", "librosa", "ratio", "target")
    for case in stft_cost.CASES:
        ours, theirs = stft_cost.least_seconds(commands, case, rounds)
        times = (f"{seconds * 1e3:.2f}" for seconds in (ours, theirs))
        print_row("/".join(map(str, case)), *times, f"{theirs / ours:.2f}x", f"{stft_cost.TARGET}x")


def report_search(rounds: int) -> None:
    ours: list[str | Path] = [BUILD / "benchmarks" / "search_costs"]
    theirs: list[str | Path] = [optuna_python(), HERE / "peers" / "optuna_search.py"]
    print(f"The best of {search_costs.TRIALS} trials, less the minimum: the median over", end=" ")
    print(f"{search_costs.SEEDS} seeds, and below it the quartiles.")
    print_row("function", "Tenon's TPE", "Optuna's", "multivariate", "random")
    samplers = [(ours, "tpe"), (theirs, "tpe"), (theirs, "multivariate"), (ours, "random")]
    for function in search_costs.FUNCTIONS:
        search_costs.check_twins([ours, theirs], function)
        found = [search_costs.quality(command, function, name) for command, name in samplers]
        print_row(function, *(f"{each.median:.3g}" for each in found))
        print_row("", *(f"{each.lower:.3g}..{each.upper:.3g}" for each in found))

    print(f"Microseconds a suggestion, after {search_costs.TRIALS_BEFORE_TIMING:,} trials.")
    print_row("storage", "Tenon's TPE", "Optuna's", "multivariate", "ratio", "target")
    for storage, journals in (("memory", None), ("journal", BUILD)):
        least = search_costs.least_seconds(samplers[:3], journals, rounds)
        print_row(
            storage,
            *(f"{seconds * 1e6:,.0f}" for seconds in least),
            f"{min(least[1:]) / least[0]:.1f}x",
            f"{search_costs.SPEED_TARGET}x",
        )


def report_ppo(rounds: int) -> None:
    commands: list[list[str | Path]] = [
        [BUILD / "benchmarks" / "ppo_cost"],
        [sb3_python(), HERE / "peers" / "sb3_ppo.py"],
    ]
    print(f"PPO on CartPole for {ppo_cost.STEPS:,} steps: processor seconds / the return reached.")
    print("A case is environments/rollout steps/batch size/epochs.")
    print_row("case", "Tenon", "Stable-Baselines3", "ratio", "target")
    for case in ppo_cost.CASES:
        ours, theirs = ppo_cost.measure(commands, case, rounds)
        print_row(
            "/".join(map(str, case)),
            *(f"{cost.least_seconds:.3f} / {cost.median_return:.0f}" for cost in (ours, theirs)),
            f"{theirs.least_seconds / ours.least_seconds:.1f}x",
            f"{ppo_cost.TARGET}x",
        )


def report_data_parallel(rounds: int) -> None:
    commands: list[list[str | Path]] = [
        [DISTRIBUTED_COSTS],
        [peer_python(), HERE / "peers" / "torch_ddp.py"],
    ]
    print("cnn_step with 64 images and one thread on each rank: images a second.")
    print_row("data parallel", "one process", "two ranks", "scaling", "target")
    found = distributed_costs.throughputs(commands, ALL_CORES, rounds)
    for name, (alone, together) in zip(("Tenon", "PyTorch DDP"), found, strict=True):
        target = f"{distributed_costs.SCALING_TARGET}x" if name == "Tenon" else "-"
        print_row(name, f"{alone:,.0f}", f"{together:,.0f}", f"{together / alone:.2f}x", target)


def report_federated(_rounds: int) -> None:
    print("Peak MB after a round in which all clients train the network of cnn_step.")
    print_row("workers", *(f"{count:,} clients" for count in distributed_costs.CLIENTS))
    for workers in distributed_costs.WORKERS:
        peaks = distributed_costs.peak_megabytes(DISTRIBUTED_COSTS, workers)
        print_row(str(workers), *(f"{peak:.1f}" for peak in peaks))


def report_compile_cost(_rounds: int) -> None:
    print_row("compiling", "seconds", "target", "peak MB", "target")
    for program, target in compile_cost.TARGETS.items():
        cost = compile_cost.measure(program, BUILD)
        print_row(
            program,
            f"{cost.seconds:.1f}",
            f"{target.seconds:.0f}",
            f"{cost.megabytes:.0f}",
            f"{target.megabytes:.0f}" if target.megabytes else "-",
        )


REPORTS = {
    "trainer": report_trainer,
    "checkpoint": report_checkpoints,
    "loop_memory": report_loop_memory,
    "stft": report_stft,
    "search": report_search,
    "ppo": report_ppo,
    "data_parallel": report_data_parallel,
    "federated": report_federated,
    "compile_time": report_compile_cost,
}


def main() -> None:
    tenon = Tenon(BUILD / "benchmarks" / "workloads")
    names = [*tenon.workloads(), *REPORTS]
    arguments = parse_arguments(names)
    chosen = [name for name in names if name in (arguments.only or names)]

    confine(arguments.threads)
    results = []
    if workloads := [name for name in chosen if name not in REPORTS]:
        results = compare_speed(tenon, workloads, arguments.threads, arguments.rounds)
    if arguments.json:
        arguments.json.write_text(json.dumps([asdict(r) for r in results], indent=2) + "\n")
    for name in chosen:
        if name in REPORTS:
            print()
            REPORTS[name](arguments.rounds)


if __name__ == "__main__":
    try:
        main()
    except (subprocess.CalledProcessError, OSError) as error:
        raise SystemExit(f"bench: {error}") from None
