"""Runs Parterre's applications and the yardsticks in turn, and prints the ratios of their medians."""

from __future__ import annotations

import argparse
import json
import re
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

from launching import launch


def best_rate(output: str, row: str, unit: str) -> float:
    """The highest number before `unit` on the lines that start with `row`."""
    return max(float(rate) for rate in re.findall(rf"^{row} .*?([\d.]+) {unit}", output, re.MULTILINE))


@dataclass(frozen=True)
class Variant:
    """Flags of an application, and the yardstick's row to hold it against."""

    flags: str
    row: str
    target: float


@dataclass(frozen=True)
class Comparison:
    name: str
    backend: str
    ranks: int
    app: str
    rate_key: str
    yardstick: str
    read_yardstick: Callable[[str, str], float]
    variants: list[Variant]


def heat_on_gpu(size: str) -> Comparison:
    kind = f"{size.count('x') + 1}d"
    # Wrapped borders may cost 15% of the fused target.
    return Comparison(
        f"heat {size}, Gcell/s", "cuda", 1, f"parterre-heat --size {size} --steps 480", "gcells_per_second",
        "heat_cuda", lambda output, row: best_rate(output, f"{kind} {row}", "Gcell/s"),
        [
            Variant("--engine stencil", "fused", 0.9),
            Variant("--border wrap", "fused", 0.9 * 0.85),
            Variant("--fuse 1", "sweep", 0.97),
            Variant("--engine loop", "sweep", 0.97),
        ],
    )  # fmt: skip


COMPARISONS = [
    Comparison(
        "heat 384x384x384, Gcell/s", "host", 2, "parterre-heat --size 384x384x384 --steps 48", "gcells_per_second",
        "heat_mpi 384 48", lambda output, row: float(json.loads(output)[row]),
        [
            Variant("--engine stencil", "gcells_per_second", 1.5),
            Variant("--border wrap", "gcells_per_second", 1.5 * 0.85),
            Variant("--fuse 1", "gcells_per_second", 0.95),
            Variant("--engine loop", "gcells_per_second", 0.95),
        ],
    ),
    Comparison(
        "Himeno XL, GFLOP/s", "cuda", 1, "parterre-himeno --size XL --iterations 30", "gflops",
        "himeno_cuda 512 512 1024 30", lambda output, row: best_rate(output, row, "GFLOP/s"),
        [Variant("--engine stencil", "himeno", 0.97), Variant("--engine loop", "himeno", 0.97)],
    ),
    heat_on_gpu("16384x16384"),
    heat_on_gpu("768x768x768"),
]  # fmt: skip


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def summary(comparison: Comparison, variant: Variant, reports: list[dict[str, Any]], outputs: list[str]) -> str:
    ours = [report[comparison.rate_key] for report in reports]
    theirs = [comparison.read_yardstick(output, variant.row) for output in outputs]
    ratio = statistics.median(ours) / statistics.median(theirs)
    pairs = [a / b for a, b in zip(ours, theirs)]
    last = reports[-1]
    notes = f"memory over the arrays' bytes: allocated {last['allocated_bytes'] / last['array_bytes']:.3f}"
    if comparison.backend == "host":
        notes += f", resident {last['resident_bytes'] / last['array_bytes']:.3f}"
    if last.get("fuse", 1) > 1:
        notes += f"; depth {last['fuse']}, tile {last['tile']}"
    return (
        f"  {variant.flags}: Parterre {statistics.median(ours):.3f}, yardstick {statistics.median(theirs):.3f}\n"
        f"    ratio {ratio:.2f} (single pairs {min(pairs):.2f} to {max(pairs):.2f}), target {variant.target:.3g}: "
        f"{verdict(ratio >= variant.target)}\n    {notes}"
    )


def measure(comparison: Comparison, folder: Path, repeats: int) -> str:
    outputs: list[str] = []
    reports: dict[Variant, list[dict[str, Any]]] = {variant: [] for variant in comparison.variants}
    for _ in range(repeats):
        outputs.append(launch(comparison.ranks, folder / "yardsticks", comparison.yardstick))
        for variant, runs in reports.items():
            command = f"{comparison.app} {variant.flags} --backend {comparison.backend} --json"
            runs.append(json.loads(launch(comparison.ranks, folder, command)))
    device = reports[comparison.variants[0]][0]["device"]
    lines = [summary(comparison, variant, runs, outputs) for variant, runs in reports.items()]
    return "\n".join([f"{comparison.name}, {comparison.ranks} x {device}", *lines])


def measure_calls(folder: Path, backend: str) -> str:
    """Two processes share caches that are empty at first."""
    with tempfile.TemporaryDirectory() as caches:
        names = ("PARTERRE_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")
        variables = [f"PARTERRE_BACKEND={backend}", *(f"{name}={caches}/{name}" for name in names)]
        first, second = (json.loads(launch(1, folder / "yardsticks", "stencil_calls", *variables)) for _ in range(2))
    call, bare = second["call_microseconds"], second["launch_microseconds"]
    return (
        f"stencil calls on {backend}\n"
        f"  one step on 4^3 cells {call:.2f} us, a bare launch {bare:.2f} us, target under 10 more: "
        f"{verdict(call - bare < 10)}\n"
        f"  the first call compiles {first['compiled']} kernels in {first['first_call_seconds']:.2f} s, "
        f"target under 3: {verdict(first['first_call_seconds'] < 3)}\n"
        f"  a second process compiles {second['compiled']}, and starts in {second['first_call_seconds']:.2f} s: "
        f"{verdict(second['compiled'] == 0)}"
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
        print(measure_calls(options.bin, "host"), flush=True)
        print(launch(2, options.bin / "yardsticks", "global_view host"), flush=True)
    if options.only != "cpu":
        on_gpu = backend == "cuda"
        print(measure_calls(options.bin, backend) if backend != "host" else "stencil calls on a device: likewise")
        print(launch(1, options.bin / "yardsticks", "toolbox_cuda") if on_gpu else "pack and sum: likewise")
        print(launch(1, options.bin / "yardsticks", "global_view cuda") if on_gpu else "the global view: likewise")


if __name__ == "__main__":
    main()
