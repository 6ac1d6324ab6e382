"""parterre-heat against a serial Python version, bit for bit, through the checksum."""

import itertools
import math
import struct
import unittest

from launch import report

WORD = 2**64


def scramble(seed, index):
    def stir(bits):
        bits = bits * 0x9E3779B97F4A7C15 % WORD
        return bits ^ (bits >> 32)

    for entry in index:
        seed = stir(seed + entry + 1)
    return stir(seed)


def updated(u, cell, size, border):
    total = 0.0
    for axis, extent in enumerate(size):
        pair = [cell[axis] - 1, cell[axis] + 1]
        if border == "wrap":
            pair = [index % extent for index in pair]
        elif border != "src-zero" and (pair[0] < 0 or pair[1] == extent):
            return u[cell] if border == "skip" else 0.0
        low, high = (u.get((*cell[:axis], index, *cell[axis + 1 :]), 0.0) for index in pair)
        total += low + high
    return 0.125 * total + (0.5 if len(size) == 2 else 0.25) * u[cell]


def serial_checksum(size, steps, border):
    u = {cell: (scramble(0, cell) >> 11) / 2**53 for cell in itertools.product(*map(range, size))}
    for _ in range(steps):
        u = {cell: updated(u, cell, size, border) for cell in u}
    total = sum(scramble(struct.unpack("Q", struct.pack("d", value))[0], cell) for cell, value in u.items())
    return f"{total % WORD:016x}"


class Case(unittest.TestCase):
    def check(self, ranks, size, steps, border, *flags):
        with self.subTest(ranks=ranks, size=size, border=border, flags=flags):
            text = "x".join(map(str, size))
            result = report(ranks, "heat", "--size", text, "--steps", steps, "--border", border, *flags)
            self.assertEqual(result["checksum"], serial_checksum(size, steps, border))
            self.assertEqual(result["fuse"], flags[flags.index("--fuse") + 1] if "--fuse" in flags else 1)
            self.assertAlmostEqual(result["gcells_per_second"] * result["seconds"], 1e-9 * math.prod(size) * steps)


class Stencil(Case):
    def test_every_border(self):
        self.check(1, (37, 150), 5, "skip", "--fuse", 4)
        self.check(2, (37, 150), 4, "dst-zero", "--fuse", 3, "--tile", 64)
        self.check(3, (11, 9, 14), 5, "src-zero", "--fuse", 2)
        self.check(2, (11, 9, 14), 3, "wrap")

    def test_more_ranks_than_cells(self):
        self.check(7, (2, 3), 3, "wrap", "--fuse", 2)


class Loops(Case):
    def test_every_border(self):
        for border in ("skip", "src-zero", "dst-zero", "wrap"):
            self.check(6, (11, 9, 14), 5, border, "--engine", "loop")

    def test_given_grids_and_loop_options(self):
        self.check(4, (21, 19), 3, "wrap", "--nodes", "1x4", "--engine", "loop", "--fuse", 1)
        options = ("--block-size", 64, "--iterations-per-thread", 5)
        self.check(2, (20, 5, 140), 3, "skip", "--engine", "loop", "--nodes", "2", *options)

    def test_more_ranks_than_cells(self):
        self.check(3, (1, 1, 2), 1, "dst-zero", "--engine", "loop")
