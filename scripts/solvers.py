"""Runs parterre-ft and parterre-conduction in turn with FFTW, PETSc and hypre, and compares the medians."""

from __future__ import annotations

import argparse
import json
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from compare import verdict
from launching import launch


@dataclass(frozen=True)
class Race:
    name: str
    ours: str
    theirs: tuple[str, ...]  # the fastest counts
    target: float
    is_per_iteration: bool = False


RACES = (
    Race("FT class A against FFTW-MPI", "parterre-ft --class A", ("ft_fftw",), 1.0),
    Race("CG against PETSc", "parterre-conduction --size 1000 --solver cg", ("conduction_petsc 1000",), 1.5, True),
    Race(
        "multigrid against hypre",
        "parterre-conduction --size 1000 --solver multigrid",
        ("conduction_hypre 1000 0 1", "conduction_hypre 1000 1 1", "conduction_hypre 1000 1 2"),
        1.0,
    ),
)


def run(race: Race, folder: Path, ranks: int, repeats: int) -> None:
    commands = [f"{race.ours} --backend host --json", *(f"yardsticks/{each}" for each in race.theirs)]
    times: dict[str, list[float]] = {command: [] for command in commands}
    iterations = {}
    for _ in range(repeats):
        for command in commands:
            report = json.loads(launch(ranks, folder, command))
            if not report["verified"]:
                sys.exit(f"{command} gave a wrong result")
            iterations[command] = report.get("iterations")
            times[command].append(report["seconds"] / (report["iterations"] if race.is_per_iteration else 1))
    ours, *theirs = (statistics.median(each) for each in times.values())
    print(f"{race.name}, seconds{' per iteration' if race.is_per_iteration else ''}")
    for command, seconds in zip(commands, (ours, *theirs)):
        print(f"  {seconds:<10.4g}{command}" + (f", {iterations[command]} iterations" if iterations[command] else ""))
    ratio = min(theirs) / ours
    print(f"  ratio {ratio:.2f}, target {race.target}: {verdict(ratio >= race.target)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench solvers", description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the build's bin folder")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", metavar="TEXT", default="", help="the comparisons that have this in their names")
    options = parser.parse_args()
    races = [race for race in RACES if options.only in race.name]
    if min(options.ranks, options.repeats) < 1:
        parser.error("--ranks and --repeats must be at least 1")
    if not races:
        parser.error(f"no comparison has {options.only!r} in its name; they are: {'; '.join(r.name for r in RACES)}")
    for race in races:
        run(race, options.bin, options.ranks, options.repeats)


if __name__ == "__main__":
    main()
