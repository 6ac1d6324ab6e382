import json
import os
import pty
import re
import select
import time
import unittest

from launch import run_app, start_app
from packages import InFolder


class Profile(InFolder):
    def profile(self, *flags):
        trace = self.folder / "trace.json"
        env = {"PARTERRE_PROFILE": "1", "PARTERRE_TRACE": str(trace)}
        result = run_app(2, "heat", "--size", "16x8", "--steps", 5, "--nodes", "2x1", *flags, env=env)
        self.assertEqual((result.returncode, result.stderr.count("profile of 2 ranks")), (0, 1), result.stderr)
        lines = result.stderr.split("profile of")[1].splitlines()[2:]
        rows = {cells[0]: cells[1:] for cells in (re.split(r"  +", line) for line in lines)}
        for _, least, mean, most, waiting, *_ in rows.values():
            self.assertTrue(float(least) <= float(mean) <= float(most) and float(waiting) <= float(mean))
        return rows, json.loads(trace.read_text())["traceEvents"]

    def test_loops_and_exchanges(self):
        rows, events = self.profile("--engine", "loop")
        # Two steps warm up. Each of the 14 x 6 inner cells is read and written, and each rank gets one row.
        self.assertEqual(rows["forall next, u"][::5], ["14", f"{7 * 84 * 16 / 1024:.1f} KiB"])
        self.assertEqual((rows["reflect u"][::5], rows["reflect next"][0]), (["4", f"{4 * 2 * 64} bytes"], "3"))
        for rank in (0, 1):
            own = [event for event in events if event["pid"] == rank and event["ph"] == "X"]
            self.assertEqual(sum(event["name"] == "reflect u (wait)" for event in own), 4)
            self.assertTrue(all(a["ts"] + a["dur"] <= b["ts"] + b["dur"] + 0.01 for a, b in zip(own, own[1:])))

    def test_stencils_and_files(self):
        rows, _ = self.profile("--fuse", 1, "--output", self.folder / "a.npy")
        self.assertEqual((rows["stencil next, u"][0], rows["halo of stencil next, u"][0]), ("2", "7"))
        self.assertEqual(rows["save u"][::5], ["1", "1.0 KiB"])

    def test_it_is_silent_unless_asked(self):
        self.assertNotIn("profile", run_app(2, "heat", "--size", "8x8").stderr)


class Progress(unittest.TestCase):
    def output_within(self, seconds, reader, writer):
        text = b""
        with start_app(2, "heat", "--size", "64x64", "--steps", 10**9, stderr=writer) as job:
            deadline = time.monotonic() + seconds
            while b"left" not in text and select.select([reader], [], [], max(deadline - time.monotonic(), 0))[0]:
                text += os.read(reader, 1000)
            job.terminate()
        os.close(reader)
        os.close(writer)
        return text

    def test_it_shows_on_a_terminal_only(self):
        self.assertRegex(self.output_within(60, *pty.openpty()), rb"\r +0% done, \d+:\d\d:\d\d left")
        self.assertEqual(self.output_within(2, *os.pipe()), b"")
