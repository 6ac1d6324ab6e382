"""scripts/accept in a bundle of pretended programs, which play a machine with a GPU."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

SCRIPTS = Path(__file__).parents[2] / "scripts"
sys.path.append(str(SCRIPTS))

from checklist import Check, Checklist, Finding  # noqa: E402


def prints(report):
    return f"echo '{json.dumps({'backend': 'cuda', 'device': 'a pretended GPU', **report})}'"


def info(ipc_bandwidth, channel="ipc"):
    def timed(bandwidth):
        return {"available": True, "latency_microseconds": 1, "bandwidth_gigabytes_per_second": bandwidth}

    return prints(
        {
            "version": "0",
            "verified": True,
            "placements": [{"host": "here"}],
            "channels": [{"channel": channel, "reason": "a planted reason"}],
            "transports": [{"transport": "direct", **timed(100)}, {"transport": "staged", **timed(18)}],
            "host_channels": [{"channel": "ipc", **timed(ipc_bandwidth)}],
            "devices": [{"backend": "opencl", "is_gpu": True, "name": "a pretended GPU"}],
        }
    )


def bench(of_fdtd, of_others):
    def row(ratio):
        return prints({"results": [{"name": "a row", "value": 100 * ratio, "baseline_value": 100, "ratio": ratio}]})

    return f"if [[ $* == *FDTD* ]]; then {row(of_fdtd)}; else {row(of_others)}; fi"


TESTS = "echo '[  PASSED  ] 3 tests.'"
PROGRAMS = {
    "launcher": 'shift; exec "$@"',
    "compute-sanitizer": 'shift 6; exec "$@"',
    "gpu_tests": TESTS,
    "core_tests": TESTS,
    "stencil_tests": TESTS,
    "solver_tests": TESTS,
    "bin/parterre-info": info(90),
    "bin/parterre-heat": prints({"checksum": "1", "gcells_per_second": 1000}),
    "bin/parterre-himeno": prints({"gflops": 1940}),
    "bin/parterre-wave": prints({"gcells_per_second": 160}),
    "bin/parterre-lbm": prints({"mlups": 22369}),
    "bin/parterre-bench": bench(2, 0.7),
    "bin/yardsticks/heat_cuda": """echo 'copy ceiling  250.0 Gcell/s  4000 GB/s
2d sweep 256x1 rows=8  240.0 Gcell/s  0.96 x ceiling  0 cells differ
2d fused depth=4  700.0 Gcell/s  2.80 x ceiling  0 cells differ
2d fused depth=8  1000.0 Gcell/s  4.00 x ceiling  0 cells differ
3d sweep 64x4 planes=8  220.0 Gcell/s  0.88 x ceiling  0 cells differ
3d fused depth=4  500.0 Gcell/s  2.00 x ceiling  0 cells differ'""",
    "bin/yardsticks/himeno_cuda": "echo 'himeno 128x2 planes=4  2000.0 GFLOP/s  3294 GB/s'",
    "bin/yardsticks/huge_array": "echo 'gmove: right'",
    "bin/yardsticks/toolbox_cuda": "echo 'sum: met'",
    "bin/yardsticks/fft_cuda": "echo 'double: met'",
    "bin/yardsticks/global_view": "echo 'time ratio: met'",
    "bin/yardsticks/stencil_calls": prints(
        {"call_microseconds": 5, "launch_microseconds": 3, "compiled": 0, "first_call_seconds": 1}
    ),
}
# A launcher that is deaf to SIGTERM, with a rank in a process group of its own.
HANG = 'trap "" TERM; set -m; sleep 100 & echo $$ $! > "$0.ids"; echo stuck here; wait'


def is_running(process):
    try:
        return ") Z " not in Path(f"/proc/{process}/stat").read_text()
    except OSError:
        return False


class Accept(unittest.TestCase):
    def setUp(self):
        self.bundle = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.bundle)
        shutil.copytree(SCRIPTS, self.bundle / "scripts")
        for name, text in PROGRAMS.items():
            self.write(name, text)

    def write(self, name, text):
        path = self.bundle / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/bash\n{text}\n")
        path.chmod(0o755)
        return str(path)

    def start(self, *arguments):
        env = {"PATH": f"{self.bundle}:{os.environ['PATH']}", "PARTERRE_LAUNCHER": "launcher"}
        return subprocess.Popen(["scripts/accept", *arguments], cwd=self.bundle, env=env, stdout=subprocess.DEVNULL)

    def checks(self):
        report = json.loads((self.bundle / "accept-report" / "report.json").read_text())
        self.assertEqual(report["passed"], all(check["status"] == "passed" for check in report["checks"]))
        return {check["name"]: check for check in report["checks"]}

    def expect(self, status, unpassed, *arguments):
        """`unpassed` has the status of each check that does not pass, and some words of its text."""
        self.assertEqual(self.start(*arguments).wait(60), status)
        checks = self.checks()
        self.assertEqual({name for name, check in checks.items() if check["status"] != "passed"}, set(unpassed))
        text = (self.bundle / "accept-report" / "report.txt").read_text()
        for name, (state, words) in unpassed.items():
            self.assertEqual(checks[name]["status"], state)
            self.assertIn(words, checks[name]["text"])
            self.assertIn(f"{state:8} {name}", text)

    def expect_ended(self, name):
        for process in (self.bundle / f"{name}.ids").read_text().split():
            self.wait_for(lambda process=process: not is_running(process))

    def wait_for(self, condition):
        end = time.monotonic() + 20
        while not condition():
            self.assertLess(time.monotonic(), end)
            time.sleep(0.02)

    def test_passes_a_machine_that_just_meets_the_targets(self):
        self.write("bin/parterre-wave", f'echo $PARTERRE_TUNE >> "$0.runs"; {PROGRAMS["bin/parterre-wave"]}')
        self.expect(0, {})
        self.assertEqual((self.bundle / "bin/parterre-wave.runs").read_text().split(), ["full", *["auto"] * 3])

    def test_goes_on_after_failures(self):
        self.write("gpu_tests", f"[[ $* == *RunsATable* ]] || {{ echo planted; exit 1; }}; {TESTS}")
        self.write("bin/parterre-heat", prints({"checksum": "1", "gcells_per_second": 999}))
        self.write("bin/parterre-himeno", prints({"gflops": 1939}))
        self.write("bin/parterre-wave", prints({"gcells_per_second": 159}))
        self.write("bin/parterre-lbm", prints({"mlups": 22368}))
        self.write("bin/parterre-bench", bench(1.99, 0.69))
        self.write("bin/yardsticks/toolbox_cuda", "echo 'sum: MISSED'")
        self.write("bin/yardsticks/stencil_calls", "echo garbage")
        self.write("bin/parterre-info", info(89, "mpi"))
        missed = ("failed", "MISSED")
        self.expect(
            1,
            {
                "device tests": ("failed", "planted"),
                "speed of heat 16384x16384, Gcell/s, --engine stencil": missed,
                "speed of Himeno XL, GFLOP/s, --engine stencil": missed,
                "speed of Himeno XL, GFLOP/s, --engine loop": missed,
                "speed of wave 512x512x512, Gcell/s, --interval 2000": missed,
                "speed of lattice Boltzmann 384x384x384, MLUPS, --fuse auto": missed,
                "speed of fused FDTD": missed,
                "speed of column solves": missed,
                "speed of axis reductions": missed,
                "channel within a host on 2 ranks": ("skipped", "a planted reason"),
                "channel within a host on 4 ranks": ("skipped", "a planted reason"),
                "speed of IPC against GPU-aware MPI": missed,
                "speed of IPC against staging": missed,
                "speed of pack and sum": missed,
                "speed of stencil calls": ("failed", "cannot read"),
            },
        )

    def test_fails_wrong_bits(self):
        self.write("bin/parterre-heat", r'echo "{\"checksum\": \"$PARTERRE_TRANSPORT\"}"')
        self.expect(1, {"staged transport on 4 ranks": ("failed", "DIFFERS")}, "--quick")

    def test_does_not_pass_what_cannot_run(self):
        (self.bundle / "stencil_tests").unlink()
        self.write("gpu_tests", "echo '[  PASSED  ] 0 tests.'")
        self.write("core_tests", "echo 'skipped: MPI lacks it'; exit 77")
        skipped = {
            "stencil tests": ("skipped", "stencil_tests is not in"),
            "device tests": ("skipped", "no test could run"),
            "staged transport on 4 ranks": ("skipped", "MPI lacks it"),
        }
        self.expect(77, skipped, "--quick")

    def test_keeps_the_limit_for_all_checks(self):
        self.write("bin/parterre-info", "sleep 100")
        unpassed = {"device": ("failed", "ran out of time"), "device tests": ("skipped", "--minutes")}
        self.expect(1, unpassed, "--minutes", "0.005", "--only", "device tests")

    def test_ends_a_check_at_its_own_limit_and_goes_on(self):
        hang = self.write("hang", HANG)
        checks = [Check("hang", 1, lambda each: each.run(None, [hang])), Check("next", 1, lambda _: Finding("fine"))]
        self.assertEqual(Checklist(checks, self.bundle / "accept-report", 100).run(), 1)
        first, second = self.checks().values()
        self.assertEqual((first["text"], second["status"]), ("hang ran out of time\nstuck here", "passed"))
        self.assertLess(first["seconds"], 10)
        self.expect_ended("hang")

    def test_has_a_report_while_it_runs_and_leaves_nothing_running_when_stopped(self):
        self.write("gpu_tests", HANG.replace('trap "" TERM; ', ""))
        with self.start("--quick") as accept:
            self.wait_for((self.bundle / "gpu_tests.ids").exists)
            states = [check["status"] for check in self.checks().values()]
            text = (self.bundle / "accept-report" / "report.txt").read_text()
            accept.terminate()
        self.assertEqual(states, ["passed", "passed", "running", "waiting", "waiting"])
        self.assertIn("passed   self-test", text)
        self.assertEqual(accept.returncode, 143)
        self.expect_ended("gpu_tests")
