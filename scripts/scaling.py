"""Strong and weak scaling of 3-D heat diffusion, beside what the model predicts, and plots."""

from __future__ import annotations

import argparse
import importlib
import json
import os
import statistics
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from launching import launch
from model import Machine, efficiency

DEPTHS = (1, 4)


@dataclass(frozen=True)
class Runner:
    folder: Path
    repeats: int
    #: Cell updates per rank and run.
    work: float

    def report(self, ranks: int, command: str) -> Any:
        return json.loads(launch(ranks, self.folder, f"{command} --json"))

    def heat(self, ranks: int, rows: int, side: int, depth: int) -> str:
        steps = 4 * max(round(self.work * ranks / (rows * side * side) / 4), 2)
        return f"parterre-heat --size {rows}x{side}x{side} --nodes {ranks} --fuse {depth} --steps {steps}"

    def rate(self, ranks: int, rows: int, side: int, depth: int) -> float:
        """In Gcell/s, on slabs."""
        command = self.heat(ranks, rows, side, depth)
        return statistics.median(float(self.report(ranks, command)["gcells_per_second"]) for _ in range(self.repeats))

    def rate_alone(self, copies: int, side: int, depth: int) -> float:
        """Of the slowest of some jobs of one rank that run side by side, and so share this machine as ranks would."""
        command = f"{self.heat(1, side, side, depth)} --json"
        with ThreadPoolExecutor(copies) as pool:
            rounds = [
                list(pool.map(launch, [None] * copies, [self.folder] * copies, [command] * copies))
                for _ in range(self.repeats)
            ]
        return statistics.median(
            min(float(json.loads(text)["gcells_per_second"]) for text in texts) for texts in rounds
        )


def measure_scaling(runner: Runner, rank_counts: list[int], side: int) -> dict[str, list[float]]:
    curves = {
        f"{kind}, depth {depth}": [
            runner.rate(ranks, side * (ranks if kind == "weak" else 1), side, depth) for ranks in rank_counts
        ]
        for kind in ("strong", "weak")
        for depth in DEPTHS
    }
    print(f"heat {side}^3, whole or per rank: Gcell/s (efficiency) on {rank_counts} ranks")
    for name, rates in curves.items():
        alone = rates[0] / rank_counts[0]
        print(f"  {name:16}", *(f"{rate:8.2f} ({rate / n / alone:.2f})" for rate, n in zip(rates, rank_counts)))
    return curves


def check_model(runner: Runner, ranks: int, sides: list[int], on_gpu: bool) -> None:
    info = runner.report(ranks, "parterre-info --self-test")
    used = info["channels"][-1]["channel"]
    link = next(
        row
        for row in info["transports"] + info["host_channels"]
        if row.get("channel") == used or (used == "mpi" and row.get("transport") == info["transport"])
    )
    latency, bandwidth = link["latency_microseconds"], link["bandwidth_gigabytes_per_second"]
    print(f"weak efficiency on {ranks} ranks, with a latency of {latency} us and {bandwidth} GB/s")
    for side in sides:
        for depth in DEPTHS:
            if on_gpu:
                alone = runner.rate(1, side, side, depth)
            else:
                alone = runner.rate_alone(min(ranks, len(os.sched_getaffinity(0))), side, depth)
            measured = runner.rate(ranks, ranks * side, side, depth) / ranks / alone
            machine = Machine(1e9 * alone, 1e-6 * latency, 1e9 * bandwidth)
            predicted = efficiency(machine, side, depth, 1, min(ranks - 1, 2))
            print(f"  {side}^3, depth {depth}: measured {measured:.2f}, model {predicted:.2f}", flush=True)


def draw(folder: Path, report: Any, rank_counts: list[int], curves: dict[str, list[float]]) -> None:
    figures = importlib.import_module("matplotlib.figure")
    folder.mkdir(parents=True, exist_ok=True)
    title = f"{report['device']}, {report['backend']} back end"

    rows = [row for row in report["results"][::-1] if not row["name"].startswith("halo")]
    figure = figures.Figure(figsize=(7, 1 + 0.2 * len(rows)), layout="constrained")
    axes = figure.subplots()
    ratios = [row["ratio"] for row in rows]
    axes.barh([row["name"] for row in rows], [ratio - 1 for ratio in ratios], left=1)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="Parterre's speed over the fastest baseline's", title=f"{report['ranks']} x {title}")
    axes.margins(y=0.01)
    figure.savefig(folder / "ratios.png", dpi=90)

    figure = figures.Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, rates in curves.items():
        axes.plot(rank_counts, rates, marker="o", linestyle="-" if name.startswith("weak") else "--", label=name)
    axes.set(xlabel="ranks", ylabel="Gcell/s", title=f"3-D heat on {title}", xticks=rank_counts, ylim=0)
    axes.legend()
    figure.savefig(folder / "scaling.png", dpi=90)


def positive_numbers(text: str) -> list[int]:
    numbers = sorted({int(word) for word in text.split(",")})
    if numbers[0] < 1:
        raise ValueError(text)
    return numbers


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the build's bin folder")
    parser.add_argument("--ranks", type=positive_numbers, default=[1, 2], help="such as 1,2,4; by default 1,2")
    parser.add_argument("--repeats", type=int, default=5, help="runs whose median counts")
    parser.add_argument("--quick", action="store_true", help="small sizes, which check more than they measure")
    parser.add_argument("--plots", type=Path, help="a folder for ratios.png and scaling.png")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    most = options.ranks[-1]
    on_gpu = json.loads(launch(1, options.bin, "parterre-info --json"))["backend"] in ("cuda", "hip")
    runner = Runner(options.bin, options.repeats, 1e6 if options.quick else 1e11 if on_gpu else 5e8)

    report = runner.report(most, f"parterre-bench --repeats {options.repeats} {'--quick' * options.quick}")
    print(f"parterre-bench on {most} x {report['device']}")
    for row in report["results"]:
        ours = f"{row['name']:38}{row['value']:<11.5g}{row['unit']:9}{row['ratio']:<7.2f}"
        print(f"  {ours}{row['baseline']} {row['baseline_value']:.5g}")
    for row in report["skipped"]:
        print(f"  {row['name']:38}skipped: not enough memory")
    curves = measure_scaling(runner, options.ranks, 32 if options.quick else 768 if on_gpu else 384)
    if most > 1:
        check_model(runner, most, [16] if options.quick else [128, 256, 512] if on_gpu else [16, 32, 64, 128], on_gpu)
    if options.plots:
        draw(options.plots, report, options.ranks, curves)


if __name__ == "__main__":
    main()
