import re
import tempfile
import unittest
from pathlib import Path

from launch import APPS, launch, report

PROGRAM = APPS / "examples" / "jacobi_kernel"
KERNEL = Path(__file__).parents[2] / "apps" / "examples" / "jacobi.kernel"


def serial_peak():
    u = [[1.0 if i == 0 else 0.0] * 70 for i in range(48)]
    for _ in range(40):
        old = [row[:] for row in u]
        for i in range(1, 47):
            for j in range(1, 69):
                u[i][j] = 0.25 * ((old[i - 1][j] + old[i + 1][j]) + (old[i][j - 1] + old[i][j + 1]))
    return max(max(row) for row in u[1:])


class JacobiKernel(unittest.TestCase):
    def test_frameworks_agree_and_a_second_run_compiles_nothing(self):
        others = {device["backend"] for device in report(None, "info", "--devices")["devices"]} - {"host"}
        with tempfile.TemporaryDirectory() as folder:
            from_windows = Path(folder) / "jacobi from Windows.kernel"
            text = KERNEL.read_text()
            outputs = []
            for ranks, saved in ((3, text), (4, "\ufeff" + text.replace("[cpp]", " [ CPP ] ").replace("\n", "\r\n"))):
                from_windows.write_bytes(saved.encode())
                result = launch(ranks, PROGRAM, from_windows, env={"PARTERRE_CACHE_DIR": folder + "/cache"})
                self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
                outputs.append(result.stdout)

        for output in outputs:
            equal = re.findall(r"cpp against (\w+), u: 0 of 3360 elements differ\n", output)
            self.assertEqual(set(equal), others | {"fortran"})
            self.assertIn("planted difference, u: 1 of 3360 elements differ, by up to 0.5 at (31, 7) ", output)
            self.assertIn(f"peak {serial_peak():.17g}, ", output)
        compiled = [int(re.search(r"(\d+) kernels compiled", output)[1]) for output in outputs]
        self.assertGreaterEqual(compiled[0], len(others) + 2)
        self.assertEqual(compiled[1], 0)
