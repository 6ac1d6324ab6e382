import math
import os
import unittest
from pathlib import Path

from launch import BUILD, launch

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
    def test_own_kernel(self):
        self.assertEqual(launch(2, EXAMPLES / "own_kernel").stdout, "the last cell holds 299499\n")

    def test_the_readme_shows_the_overlap_example(self):
        shown = (ROOT / "README.md").read_text().split("```cpp\n")[1].split("```")[0]
        self.assertIn(shown, (ROOT / "apps" / "examples" / "overlap.cpp").read_text())
