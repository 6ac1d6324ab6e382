"""The kinds of check that scripts/accept makes of a machine."""

from __future__ import annotations

import json
import os
import re
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import compare
from checklist import SKIPPED, Finding, Skip
from launching import Launcher, RunError

SELF_TEST_UNITS = {"latency_microseconds": "us", "bandwidth_gigabytes_per_second": "GB/s"}


@dataclass(frozen=True)
class Tests:
    """A selection of one GoogleTest program. In `pattern`, BACKEND stands for the back end's name."""

    program: str
    pattern: str
    ranks: int = 1
    variables: tuple[str, ...] = ()


@dataclass
class Machine:
    """`folder` is a build folder or an unpacked bundle. `find_device` sets the back end that the checks use."""

    folder: Path
    requested_backend: str
    backend: str | None = None
    devices: list[dict[str, Any]] = field(default_factory=list)
    yardstick_outputs: dict[str, str | None] = field(default_factory=dict)
    host_checksum: Any = None
    one_card_report: Any = None

    @property
    def bin(self) -> Path:
        return self.folder / "bin"

    def program(self, name: str) -> str:
        for place in ("bin", "bin/yardsticks", ".", "tests", "tests/stencil", "tests/simulated"):
            if (path := self.folder / place / name).is_file():
                return str(path)
        raise Skip(f"{name} is not in {self.folder}; build the target `acceptance`")

    def need_backend(self, *suitable: str) -> str:
        if self.backend is None:
            raise Skip("the first check found no device")
        if suitable and self.backend not in suitable:
            raise Skip(f"needs the {' or '.join(suitable)} back end, and this run uses {self.backend}")
        return self.backend

    def report_of(self, launcher: Launcher, ranks: int, command: str, *variables: str) -> Any:
        name, *flags = command.split()
        return json.loads(launcher.run(ranks, [self.program(name), *flags, "--json"], *variables))

    def find_device(self, launcher: Launcher) -> Finding:
        self.devices = self.report_of(launcher, 1, "parterre-info --backend host --devices")["devices"]
        report = self.report_of(launcher, 1, f"parterre-info --backend {self.requested_backend}")
        (place,) = report["placements"]
        text = f"Parterre {report['version']} on {place['host']}: "
        if self.requested_backend == "auto" and report["backend"] == "host":
            text += f"NO GPU ({place['backend_reason']})\n"
            if any(device["backend"] == "opencl" for device in self.devices):
                report = self.report_of(launcher, 1, "parterre-info --backend opencl")
        self.backend = report["backend"]
        return Finding(f"{text}{self.backend}, {report['device']}", figures={**report, "devices": self.devices})

    def self_test(self, launcher: Launcher, ranks: int, backend: str | None = None) -> Finding:
        report = self.report_of(
            launcher, ranks, f"parterre-info --self-test --backend {backend or self.need_backend()}"
        )
        lines = [
            f"{row.get('transport') or row['channel']}: "
            + (", ".join(f"{row[key]:.3g} {unit}" for key, unit in SELF_TEST_UNITS.items()) if row["available"]
               else f"not available: {row['reason']}")
            for row in (*report["transports"], *report["host_channels"])
        ]  # fmt: skip
        return Finding("\n".join(lines), report["verified"] is True, report)

    def tests(self, launcher: Launcher, tests: Tests, backend: str | None = None, *tool: str) -> Finding:
        backend = backend or self.need_backend()
        try:
            program = self.program(tests.program)
        except Skip:
            # A build without CUDA and HIP has only this one, which serves its other back ends too.
            if tests.program != "core_tests" or backend in ("cuda", "hip"):
                raise
            program = self.program("core_tests_simulated")
        words = [*tool, program, "--gtest_color=no", f"--gtest_filter={tests.pattern.replace('BACKEND', backend)}"]
        variables = f"PARTERRE_BACKEND={backend}", f"DEMANDED_BACKEND={backend}", *tests.variables
        try:
            output = launcher.run(tests.ranks, words, *variables)
        except RunError as error:
            if error.status != SKIPPED:
                raise
            raise Skip(next(iter(re.findall(r"skipped: (.*)", error.output)), "no test could run")) from error
        passed, skipped = (
            sum(map(int, re.findall(rf"\[ +{word} +\] (\d+) test", output))) for word in ("PASSED", "SKIPPED")
        )
        if passed == 0:
            raise Skip("no test could run")
        text = f"tests: {passed} passed" + (f", {skipped} skipped, as output.log explains" if skipped else "")
        return Finding(text, figures={"passed": passed, "skipped": skipped})

    def exchanges(self, launcher: Launcher, variable: str, tests: Tests) -> Finding:
        """The tests, and fused heat, which must have the bits of single steps on one rank of the CPU."""
        finding = self.tests(launcher, replace(tests, variables=(*tests.variables, variable)))
        heat = "parterre-heat --size 48x50x70 --steps 10 --border wrap"
        if self.host_checksum is None:
            self.host_checksum = self.report_of(launcher, 1, f"{heat} --fuse 1 --backend host")["checksum"]
        checksum = self.report_of(launcher, tests.ranks, f"{heat} --fuse 2 --backend {self.backend}", variable)[
            "checksum"
        ]
        same = checksum == self.host_checksum
        return Finding(
            f"{finding.text}; heat {'has' if same else 'DIFFERS from'} the CPU's bits", same, finding.figures
        )

    def host_channel(self, launcher: Launcher, tests: Tests) -> Finding:
        """Shared memory or IPC. A pair that fell back to MPI would pass without showing anything."""
        channel = "shared_memory" if self.need_backend("cuda", "hip", "host") == "host" else "ipc"
        variable = f"PARTERRE_CHANNEL={channel}"
        rows = self.report_of(launcher, tests.ranks, f"parterre-info --backend {self.backend}", variable)["channels"]
        if not any(row["channel"] == channel for row in rows):
            raise Skip(f"no pair of ranks can use {channel}: {rows[0]['reason']}")
        return self.exchanges(launcher, variable, tests)

    def ipc_speed(self, launcher: Launcher, transport: str, target: float) -> Finding:
        """Of the self-test's exchange of 8 MiB, between two ranks on one card."""
        backend = self.need_backend("cuda", "hip")
        if self.one_card_report is None:
            name = f"{backend.upper()}_VISIBLE_DEVICES"
            first_card = f"{name}={os.environ.get(name, '0').split(',')[0]}"
            command = f"parterre-info --self-test --backend {backend}"
            self.one_card_report = self.report_of(launcher, 2, command, first_card)
        report = self.one_card_report
        rows = {row.get("transport") or row["channel"]: row for row in report["transports"] + report["host_channels"]}
        for name in ("ipc", transport):
            if not rows[name]["available"]:
                raise Skip(f"{name} is not available: {rows[name]['reason']}")
        ours, theirs = (rows[name]["bandwidth_gigabytes_per_second"] for name in ("ipc", transport))
        is_met = ours >= target * theirs
        text = f"IPC {ours:.3g} GB/s, {transport} {theirs:.3g}: ratio {ours / theirs:.2f}, target {target}: "
        figures = {"ipc": ours, transport: theirs, "ratio": ours / theirs, "target": target}
        return Finding(text + compare.verdict(is_met), is_met, figures)

    def sanitize(self, launcher: Launcher, tool: str, tests: Tests) -> Finding:
        self.need_backend("cuda")
        toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
        sanitizer = shutil.which("compute-sanitizer") or shutil.which(f"{toolkit}/bin/compute-sanitizer")
        if sanitizer is None:
            raise Skip("compute-sanitizer is not on the PATH; it comes with the CUDA Toolkit")
        # Parterre and MPI both ask the driver questions that it answers with an error.
        return self.tests(
            launcher, tests, None, sanitizer, "--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"
        )

    def vendors_opencl(self, launcher: Launcher, tests: list[Tests]) -> Finding:
        gpus = [device["name"] for device in self.devices if device["backend"] == "opencl" and device["is_gpu"]]
        if not gpus:
            raise Skip("OpenCL shows no GPU; check that the build has OpenCL, and what clinfo lists")
        findings = [self.self_test(launcher, 2, "opencl"), *(self.tests(launcher, each, "opencl") for each in tests)]
        return Finding("\n".join([gpus[0], *(each.text for each in findings)]), all(each.passed for each in findings))

    def speed(self, launcher: Launcher, comparison: compare.Comparison, repeats: int) -> Finding:
        """Of a comparison's only variant. A yardstick runs once, for all that are held against it."""
        self.need_backend(comparison.backend)
        for command in (comparison.app, comparison.yardstick):
            self.program(command.split()[0])
        if comparison.yardstick not in self.yardstick_outputs:
            self.yardstick_outputs[comparison.yardstick] = None
            self.yardstick_outputs[comparison.yardstick] = compare.run_yardstick(launcher, self.bin, comparison)
        if not (output := self.yardstick_outputs[comparison.yardstick]):
            raise Skip(f"{comparison.yardstick} failed in an earlier check")
        (result,) = compare.measure(launcher, self.bin, comparison, repeats, output)
        figures = {"parterre": result.ours, "yardstick": result.theirs[0], "ratio": result.ratio}
        return Finding(
            str(result), result.is_met, {**figures, "target": result.variant.target, "report": result.report}
        )

    def stencil_calls(self, launcher: Launcher) -> Finding:
        backend = self.need_backend("cuda", "hip")
        self.program("stencil_calls")
        text = compare.measure_calls(launcher, self.bin, backend)
        return Finding(text, compare.verdict(False) not in text)

    def fused_fdtd(self, launcher: Launcher) -> Finding:
        backend = self.need_backend("cuda")
        self.program("parterre-bench")
        text = compare.measure_fused_fdtd(launcher, self.bin, backend)
        return Finding(text, compare.verdict(False) not in text)

    def bench_rows(self, launcher: Launcher, only: str, target: float) -> Finding:
        """Each row of the benchmark that has `only` in its name must reach the ratio `target`."""
        backend = self.need_backend("cuda")
        command = [self.program("parterre-bench"), "--only", only, "--repeats", "3", "--backend", backend, "--json"]
        ratios = {row["name"]: row["ratio"] for row in json.loads(launcher.run(1, command))["results"]}
        if not ratios:
            raise Skip("the device has too little memory")
        lines = [
            f"{name}: ratio {ratio:.2f}, target {target}: {compare.verdict(ratio >= target)}"
            for name, ratio in ratios.items()
        ]
        return Finding("\n".join(lines), min(ratios.values()) >= target, ratios)

    def yardstick(self, launcher: Launcher, command: str, *backends: str) -> Finding:
        """One that checks its own results, and prints its own verdicts."""
        backend = self.need_backend(*backends)
        name, *arguments = command.split()
        text = launcher.run(1, [self.program(name), *arguments], f"PARTERRE_BACKEND={backend}")
        return Finding(text, compare.verdict(False) not in text)
