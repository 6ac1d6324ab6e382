"""Checks this machine with programs that are already built: results, memory, transports and speed.

The exit status is 0 if every check passed, 1 if one failed, and 77 if none failed but some could not run.
"""

from __future__ import annotations

import argparse
import os
import signal
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from checklist import Check, Checklist
from compare import COMPARISONS
from machine_checks import Machine, Tests

FEW_SEEDS = ("MAX_SEEDS=3",)
# The tests that are left out need a C++ or Fortran compiler, or take long.
DEVICE_TESTS = Tests("gpu_tests", "*/BACKEND-*Detour*:*.Diffs*")
CORE_TESTS = Tests("core_tests", "-GeneratedText.*:Simulation.*:Kernel.*:Diff.*:*NoLeak*:*Tags*", 4, FEW_SEEDS)
STENCIL_TESTS = Tests("stencil_tests", "-GeneratedText.*", ranks=2)
SOLVER_TESTS = Tests("solver_tests", "*OnADevice*", ranks=2)
MOVE_TESTS = Tests("core_tests", "Reflect.*:ReduceShadow.*:Gmove.Copies*:AllReduce.*", variables=FEW_SEEDS)
SMALL_DEVICE_TESTS = Tests("gpu_tests", "*RunsATable*/BACKEND:*PacksAndUnpacks*/BACKEND:*ReduceWithNans*/BACKEND")
SMALL_CORE_TESTS = Tests("core_tests", "Reflect.Gives*:ReduceShadow.Adds*:ExactSum.Matches*", 2, FEW_SEEDS)
SMALL_STENCIL_TESTS = Tests("stencil_tests", "FusedHeat.*")


def speed_checks(machine: Machine, variants: slice, limit_seconds: int, repeats: int) -> list[Check]:
    return [
        Check(
            f"speed of {comparison.name}, {variant.flags}",
            limit_seconds,
            partial(machine.speed, comparison=replace(comparison, variants=[variant]), repeats=repeats),
        )
        for comparison in COMPARISONS
        if comparison.backend != "host"
        for variant in comparison.variants[variants]
    ]


def transport_check(machine: Machine, transport: str, ranks: int, tests: Tests) -> Check:
    run = partial(machine.exchanges, variable=f"PARTERRE_TRANSPORT={transport}", tests=replace(tests, ranks=ranks))
    return Check(f"{transport} transport on {ranks} ranks", 45, run)


def all_checks(machine: Machine) -> list[Check]:
    """The most telling come first."""

    def sanitizer_check(tool: str, subject: str, tests: Tests) -> Check:
        return Check(f"compute-sanitizer {tool}, {subject}", 40, partial(machine.sanitize, tool=tool, tests=tests))

    def yardstick_check(subject: str, command: str, *backends: str) -> Check:
        return Check(subject, 40, lambda launcher: machine.yardstick(launcher, command, *backends))

    return [
        Check("self-test on 2 ranks", 30, partial(machine.self_test, ranks=2)),
        Check("device tests", 60, partial(machine.tests, tests=DEVICE_TESTS)),
        Check("stencil tests", 90, partial(machine.tests, tests=STENCIL_TESTS)),
        Check("core tests", 90, partial(machine.tests, tests=CORE_TESTS)),
        Check("solver tests", 60, partial(machine.tests, tests=SOLVER_TESTS)),
        *speed_checks(machine, slice(1), 120, repeats=3),
        Check("speed of fused FDTD", 90, machine.fused_fdtd),
        Check("speed of column solves", 60, partial(machine.bench_rows, only="column solve, local", target=0.7)),
        Check("speed of axis reductions", 60, partial(machine.bench_rows, only="axis sum", target=0.7)),
        *(transport_check(machine, name, ranks, MOVE_TESTS) for ranks in (2, 4) for name in ("direct", "staged")),
        *(
            Check(
                f"channel within a host on {ranks} ranks",
                45,
                partial(machine.host_channel, tests=replace(MOVE_TESTS, ranks=ranks)),
            )
            for ranks in (2, 4)
        ),
        Check("speed of IPC against GPU-aware MPI", 30, partial(machine.ipc_speed, transport="direct", target=0.9)),
        Check("speed of IPC against staging", 30, partial(machine.ipc_speed, transport="staged", target=5)),
        sanitizer_check("memcheck", "stencils", SMALL_STENCIL_TESTS),
        sanitizer_check("racecheck", "stencils", SMALL_STENCIL_TESTS),
        sanitizer_check("memcheck", "copies and reductions", SMALL_DEVICE_TESTS),
        sanitizer_check("memcheck", "halos", SMALL_CORE_TESTS),
        Check(
            "the vendor's OpenCL", 60, partial(machine.vendors_opencl, tests=[SMALL_DEVICE_TESTS, SMALL_STENCIL_TESTS])
        ),
        yardstick_check("more than 2^31 cells", "huge_array", "cuda", "hip"),
        yardstick_check("speed of pack and sum", "toolbox_cuda", "cuda"),
        yardstick_check("speed of the FFT", "fft_cuda", "cuda"),
        yardstick_check("speed of the global view", "global_view cuda", "cuda"),
        Check("speed of stencil calls", 30, machine.stencil_calls),
        *speed_checks(machine, slice(1, None), 60, repeats=1),
    ]


def quick_checks(machine: Machine) -> list[Check]:
    """Only what any device can pass. The self-test tries each transport and channel that there is."""
    return [
        Check("self-test on 2 ranks", 45, partial(machine.self_test, ranks=2)),
        Check("device tests", 45, partial(machine.tests, tests=SMALL_DEVICE_TESTS)),
        Check(
            "stencil tests", 45, partial(machine.tests, tests=replace(SMALL_STENCIL_TESTS, pattern="FusedHeat.InTwo*"))
        ),
        transport_check(machine, "staged", 4, replace(SMALL_CORE_TESTS, pattern="Reflect.Gives*")),
    ]


def main() -> int:
    parser = argparse.ArgumentParser("scripts/accept", description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="a build folder, or an unpacked bundle")
    parser.add_argument("--report", type=Path, default=Path("accept-report"), help="the folder for the report")
    parser.add_argument("--backend", choices=["auto", "cuda", "hip", "opencl", "host"])
    parser.add_argument("--quick", action="store_true", help="a few small checks of results, and none of speed")
    parser.add_argument("--only", metavar="TEXT", default="", help="the checks that have this in their names")
    parser.add_argument("--minutes", type=float, default=8.8, help="the limit for all checks together")
    options = parser.parse_args()
    if not options.minutes > 0:
        parser.error("--minutes must be above 0")
    machine = Machine(options.programs.resolve(), options.backend or os.environ.get("PARTERRE_BACKEND") or "auto")
    if not (machine.bin / "parterre-info").is_file():
        parser.error(f"{machine.bin} has no parterre-info; build the target `acceptance`, or give --programs")
    checks = (quick_checks if options.quick else all_checks)(machine)
    chosen = [check for check in checks if options.only in check.name]
    if not chosen:
        parser.error(f"no check has {options.only!r} in its name; they are: {'; '.join(each.name for each in checks)}")
    try:
        checklist = Checklist([Check("device", 30, machine.find_device), *chosen], options.report, 60 * options.minutes)
    except OSError as error:
        parser.error(f"cannot write the report into {options.report}: {error.strerror}; give another --report")

    # An exception, unlike the signal's own action, ends the running program too.
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory() as cache:
        os.environ.setdefault("PARTERRE_CACHE_DIR", cache)
        return checklist.run()


if __name__ == "__main__":
    sys.exit(main())
