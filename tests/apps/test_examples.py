import ast
import math
import os
import re
import struct
import tempfile
import unittest
from pathlib import Path

from launch import BUILD, launch
from packages import need

EXAMPLES = BUILD / "bin" / "examples"
ROOT = Path(__file__).parents[2]


class Examples(unittest.TestCase):
    def test_overlap_gives_the_odds_of_a_random_walk_returning(self):
        peak = (math.comb(10, 5) / 2**10) ** 2
        for ranks in (1, 6):
            self.assertEqual(launch(ranks, EXAMPLES / "overlap").stdout, f"total 1, peak {peak:.17g}\n")

    def test_redistribute(self):
        for ranks in (2, 6):
            self.assertEqual(
                launch(ranks, EXAMPLES / "redistribute").stdout, "sum 11746, max 165 at (2, 1), last 117\n"
            )

    def test_toolbox(self):
        expected = "bins start at 0 5000 10000 10000; the first row peaks with 9900 at 99\n"
        self.assertEqual(launch(None, EXAMPLES / "toolbox").stdout, expected)

    @unittest.skipUnless(os.environ["PARTERRE_BACKEND"] == "cuda", "needs a GPU")
    def test_porting(self):
        peak = (math.comb(10, 5) / 2**10) ** 2
        self.assertEqual(launch(2, EXAMPLES / "porting").stdout, f"150000 cells, peak {peak:.17g}\n")

    def test_eddies_match_numpy(self):
        np = need("numpy")
        line = launch(None, EXAMPLES / "eddies", env={"PARTERRE_BACKEND": "host"}).stdout
        self.assertEqual(launch(3, EXAMPLES / "eddies").stdout, line)
        k, j, i = np.indices((20, 33, 64))
        wind = 40 / (1 + (j - (12 + abs(i - 32) / 4)) ** 2 / 16 + (k - j / 2) ** 2 / 9)
        eddy = wind - np.apply_along_axis(math.fsum, 2, wind)[..., None] / 64
        level = wind.argmax(0)
        there = np.take_along_axis(eddy, level[None], 0)[0]
        place = np.unravel_index(there.argmax(), there.shape)
        expected = [there[place], wind.max(0)[place], level[place], wind[11:, 16, 16].max()]
        expected += list(np.histogram(wind, 4, (0, 40))[0])
        self.assertEqual(list(map(float, re.findall(r"[\d.]+", line))), expected)

    def test_noise_has_the_moments_of_its_process(self):
        line = launch(None, EXAMPLES / "noise", env={"PARTERRE_BACKEND": "host"}).stdout
        self.assertEqual(launch(2, EXAMPLES / "noise").stdout, line)
        mean, square, memory = map(float, re.findall(r"-?\d[\d.e-]*", line))
        # The start has the variance 3. Each bound is about four standard errors of 256^2 cells.
        self.assertAlmostEqual(mean, 0, delta=0.017)
        self.assertAlmostEqual(square, 1 + 2 * 0.8**10, delta=0.027)
        self.assertAlmostEqual(memory, 3 * 0.8**5, delta=0.029)

    def test_vertical_diffusion_matches_a_dense_solve_and_keeps_its_heat(self):
        np = need("numpy")
        line = launch(None, EXAMPLES / "vertical_diffusion", env={"PARTERRE_BACKEND": "host"}).stdout
        self.assertEqual(launch(3, EXAMPLES / "vertical_diffusion").stdout, line)
        gradient = np.diff(np.eye(40), axis=0)
        step = np.linalg.inv(np.eye(40) + gradient.T @ np.diag(50 / np.arange(1, 40)) @ gradient)
        surface, weight = map(float, re.findall(r"[\d.]+", line))
        self.assertAlmostEqual(surface, np.linalg.matrix_power(step, 20)[0] @ ([20] * 4 + [10] * 36), 11)
        self.assertAlmostEqual(weight, 40 * 1030 - 0.2 * (4 * 20 + 36 * 10), 9)

    def test_tracers_follow_the_midpoint_rule(self):
        line = launch(None, EXAMPLES / "tracers", env={"PARTERRE_BACKEND": "host"}).stdout
        self.assertEqual(launch(2, EXAMPLES / "tracers").stdout, line)
        turn = 2j * math.pi / 200
        end = 32 + 32j + 28j * (1 + turn + turn**2 / 2) ** 200
        for found, exact in zip(re.findall(r"[\d.]+", line), (end.real, end.imag, 6 * 200)):
            self.assertAlmostEqual(float(found), exact, 9)

    def test_the_readme_shows_the_heat_stencil_example(self):
        shown = (ROOT / "README.md").read_text().split("```cpp\n")[1].split("```")[0]
        self.assertIn(shown, (ROOT / "apps" / "examples" / "heat_stencil.cpp").read_text())


class Stencil(unittest.TestCase):
    def test_heat_stencil_prints_its_line_and_saves_the_same_file(self):
        runs = ((1, EXAMPLES / "heat_stencil"), (3, BUILD / "tests" / "heat_stencil_native"))
        files = set()
        for ranks, program in runs:
            with self.subTest(ranks=ranks), tempfile.TemporaryDirectory() as folder:
                self.assertEqual(launch(ranks, program, cwd=folder).stdout, "total 1, peak 0.00025098864078236527\n")
                files.add((Path(folder) / "heat.npy").read_bytes())
        self.assertEqual(len(files), 1)
        saved = files.pop()
        header = {"descr": "<f8", "fortran_order": False, "shape": (128, 128, 128)}
        self.assertEqual((ast.literal_eval(saved[10:128].decode()), len(saved)), (header, 128 + 8 * 128**3))
        self.assertEqual(struct.unpack_from("<d", saved, 128 + 8 * 64 * (128**2 + 128 + 1)), (0.00025098864078236527,))

    def test_conjugate_gradients_take_the_same_path_on_any_ranks(self):
        alone = launch(None, EXAMPLES / "conjugate_gradient", env={"PARTERRE_BACKEND": "host"}).stdout
        self.assertEqual(launch(5, EXAMPLES / "conjugate_gradient").stdout, alone)
        self.assertAlmostEqual(float(alone.split()[-1]), 1 / 16, 12)
