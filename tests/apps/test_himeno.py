import os
import unittest

from launch import report

GOSA = {"XS": 6.2297964145e-03, "S": 3.2967939308e-03, "M": 1.6934588088e-03}
SIZES = os.environ.get("HIMENO_SIZES", "XS S M").split()
RANKS = [int(count) for count in os.environ.get("RANKS", "1 2 3 4 7 8").split()]


class Case(unittest.TestCase):
    def check(self, size, ranks, *flags):
        with self.subTest(size=size, ranks=ranks):
            result = report(ranks, "himeno", "--size", size, "--iterations", 3, *flags)
            self.assertAlmostEqual(result["gosa"] / GOSA[size], 1, delta=1e-9)
            self.assertIs(result["verified"], True)
            self.assertEqual(result["ranks"], ranks)
            self.assertEqual(result["backend"], os.environ["PARTERRE_BACKEND"])
            self.assertEqual(result["engine"], flags[-1] if flags else "stencil")


class Loops(Case):
    def test_gives_the_reference_residual(self):
        for k, ranks in enumerate(RANKS):
            self.check(SIZES[k % len(SIZES)], ranks, "--engine", "loop")


class Stencil(Case):
    def test_gives_the_reference_residual(self):
        for size in SIZES:
            for ranks in RANKS:
                self.check(size, ranks)

    def test_carries_halos_over_many_sweeps_on_a_given_grid(self):
        result = report(4, "himeno", "--size", "XS", "--iterations", 100, "--nodes", "2x1x2")
        self.assertAlmostEqual(result["gosa"] / 2.3171589182e-03, 1, delta=1e-9)
        self.assertEqual(result["nodes"], [2, 1, 2])

    def test_claims_nothing_without_a_reference(self):
        result = report(None, "himeno", "--size", "xs", "--iterations", 2)
        self.assertIsNone(result["verified"])
        self.assertAlmostEqual(result["gflops"] * result["seconds"], 34e-9 * 30 * 30 * 62 * 2)
