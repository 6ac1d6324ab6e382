"""Runs Parterre's applications and the yardsticks in turn, and prints the ratios of their medians."""

from __future__ import annotations

import argparse
import json
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable


def best_rate(output: str, row: str, unit: str) -> float:
    """The highest number before `unit` on the lines that start with `row`."""
    return max(float(rate) for rate in re.findall(rf"^{row} .*?([\d.]+) {unit}", output, re.MULTILINE))


@dataclass(frozen=True)
class Comparison:
    name: str
    backend: str
    ranks: int
    app: str
    rate_key: str
    yardstick: str
    read_yardstick: Callable[[str], float]
    target: float


COMPARISONS = [
    Comparison(
        "heat 384^3, Gcell/s", "host", 2, "parterre-heat --size 384x384x384 --steps 48", "gcells_per_second",
        "heat_mpi 384 48", lambda output: float(json.loads(output)["gcells_per_second"]), 0.95,
    ),
    Comparison(
        "Himeno XL, GFLOP/s", "cuda", 1, "parterre-himeno --size XL --iterations 30", "gflops",
        "himeno_cuda 512 512 1024 30", lambda output: best_rate(output, "himeno", "GFLOP/s"), 0.97,
    ),
    Comparison(
        "heat 16384^2, Gcell/s", "cuda", 1, "parterre-heat --size 16384x16384 --steps 120", "gcells_per_second",
        "heat_cuda", lambda output: best_rate(output, "2d sweep", "Gcell/s"), 0.97,
    ),
    Comparison(
        "heat 768^3, Gcell/s", "cuda", 1, "parterre-heat --size 768x768x768 --steps 120", "gcells_per_second",
        "heat_cuda", lambda output: best_rate(output, "3d sweep", "Gcell/s"), 0.97,
    ),
]  # fmt: skip


def launch(ranks: int, folder: Path, command: str) -> str:
    """Both sides get one core per rank, as the yardsticks have no threads."""
    program, *arguments = command.split()
    line = ["mpirun", "-n", str(ranks), "env", "OMP_NUM_THREADS=1", str(folder / program), *arguments]
    result = subprocess.run(line, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{command} failed:\n{result.stderr}")
    return result.stdout


def measure(comparison: Comparison, folder: Path, repeats: int) -> str:
    ours: list[float] = []
    theirs: list[float] = []
    report: dict[str, Any] = {}
    for _ in range(repeats):
        theirs.append(comparison.read_yardstick(launch(comparison.ranks, folder / "yardsticks", comparison.yardstick)))
        flags = f"--engine loop --backend {comparison.backend} --json"
        report = json.loads(launch(comparison.ranks, folder, f"{comparison.app} {flags}"))
        ours.append(report[comparison.rate_key])
    ratio = statistics.median(ours) / statistics.median(theirs)
    pairs = [a / b for a, b in zip(ours, theirs)]
    memory = f"allocated {report['allocated_bytes'] / report['array_bytes']:.3f}"
    if comparison.backend == "host":
        memory += f", resident {report['resident_bytes'] / report['array_bytes']:.3f}"
    return (
        f"{comparison.name}, {comparison.ranks} x {report['device']}\n"
        f"  Parterre {statistics.median(ours):.3f}, yardstick {statistics.median(theirs):.3f}\n"
        f"  ratio {ratio:.2f} (single pairs {min(pairs):.2f} to {max(pairs):.2f}), target {comparison.target}: "
        f"{'met' if ratio >= comparison.target else 'MISSED'}\n"
        f"  memory over the arrays' bytes: {memory}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the build's bin folder")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", choices=["cpu", "gpu"])
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    backend = json.loads(launch(1, options.bin, "parterre-info --json"))["backend"]
    for comparison in COMPARISONS:
        if options.only == ("gpu" if comparison.backend == "host" else "cpu"):
            continue
        if comparison.backend in ("host", backend):
            print(measure(comparison, options.bin, options.repeats), flush=True)
        else:
            print(f"{comparison.name}: not measured, as there is no CUDA GPU")
    if options.only != "gpu":
        print(launch(2, options.bin / "yardsticks", "global_view host"), flush=True)
    if options.only != "cpu":
        on_gpu = backend == "cuda"
        print(launch(1, options.bin / "yardsticks", "toolbox_cuda") if on_gpu else "pack and sum: likewise")
        print(launch(1, options.bin / "yardsticks", "global_view cuda") if on_gpu else "the global view: likewise")


if __name__ == "__main__":
    main()
