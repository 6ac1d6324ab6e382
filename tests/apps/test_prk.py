import unittest

from launch import report


class Prk(unittest.TestCase):
    def test_stencil_on_sizes_that_the_ranks_do_not_divide(self):
        for ranks, radius, shape, points in ((3, 2, "star", 9), (6, 3, "square", 49), (7, 5, "star", 21)):
            with self.subTest(ranks=ranks):
                flags = ("--size", 29, "--iterations", 4, "--radius", radius, "--shape", shape)
                result = report(ranks, "prk", "stencil", *flags)
                self.assertAlmostEqual(result["norm"], 10, delta=1e-8)
                self.assertIs(result["verified"], True)
                flops = 4 * (2 * points + 1) * (29 - 2 * radius) ** 2
                self.assertAlmostEqual(result["rate"] * result["seconds"], 1e-6 * flops)

    def test_transpose_on_sizes_that_the_ranks_do_not_divide(self):
        for ranks, size in ((3, 200), (6, 131), (4, 1)):
            with self.subTest(ranks=ranks):
                result = report(ranks, "prk", "transpose", "--size", size, "--iterations", 3)
                self.assertEqual((result["error"], result["verified"]), (0, True))
                self.assertAlmostEqual(result["rate"] * result["seconds"], 3 * 16e-6 * size**2)
