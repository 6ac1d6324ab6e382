import os
import unittest

from launch import report

NORMS = {"S": 0.5307707005734e-04, "W": 0.6467329375339e-05}
CLASSES = os.environ.get("MG_CLASSES", "S W").split()
RANKS = [int(count) for count in os.environ.get("RANKS", "1 2 3 6 8 11").split()]


class Mg(unittest.TestCase):
    def test_gives_the_official_norm_with_the_same_bits_on_any_rank_count(self):
        for name in CLASSES:
            with self.subTest(name):
                results = [report(ranks, "mg", "--class", name) for ranks in RANKS]
                self.assertAlmostEqual(results[0]["norm"] / NORMS[name], 1, delta=1e-8)
                self.assertEqual({(each["norm"], each["verified"]) for each in results}, {(results[0]["norm"], True)})
                operations = 58e-6 * 4 * {"S": 32, "W": 128}[name] ** 3
                self.assertAlmostEqual(results[0]["mops"] * results[0]["seconds"], operations)
