"""Budgets for the machine code of generated stencils on sm_90. CTest sets WRITE_STENCILS."""

import os
import tempfile
import unittest
from pathlib import Path

from listings import output_of, sass_of


def count(code, opcode):
    return sum(each.opcode == opcode for each in code)


class GeneratedStencils(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.kernels, cls.depths, cls.cells = {}, {}, {}
        with tempfile.TemporaryDirectory() as folder:
            for line in output_of(os.environ["WRITE_STENCILS"], folder).splitlines():
                name, depth, cells = line.split()
                cls.depths[name], cls.cells[name] = int(depth), int(cells)
                # A plan's source has a whole program for each of its kernels, the chosen one first.
                text = Path(folder, name + ".txt").read_text()
                first_line = text.partition("\n")[0]
                source = Path(folder, name + ".cu")
                source.write_text(text.split(first_line)[1])
                kernels = sass_of(source, "--fmad=false", "-w")
                cls.kernels[name] = kernels["pt_pass" if int(depth) > 1 else "pt_stage0"]

    def test_a_wide_step_takes_few_instructions_and_loads(self):
        """All of the loop counts, the branches for edges too."""
        for name, most_instructions, most_loads in (
            ("wave", 85, 6),
            ("box", 85, 6),
            ("himeno", 85, 6),
            ("sources", 92, 6),
        ):
            with self.subTest(name):
                loop = max(self.kernels[name].loops(), key=len)
                instructions, loads = len(loop) / self.cells[name], count(loop, "LDG") / self.cells[name]
                print(f"{name}: {instructions:.1f} instructions and {loads:.2f} global loads per cell")
                self.assertEqual(self.depths[name], 1)
                self.assertGreater(count(loop, "STG"), 0)
                self.assertLessEqual(instructions, most_instructions)
                self.assertLessEqual(loads, most_loads)

    def test_heat_is_fused_and_takes_few_instructions(self):
        """In the loop away from the edges. An update has two multiplications."""
        for name, depth, most in (("heat2", 8, 8.3), ("heat3", 4, 13.5)):
            with self.subTest(name):
                loop = min((each for each in self.kernels[name].loops() if count(each, "DMUL")), key=len)
                instructions = len(loop) / (count(loop, "DMUL") / 2)
                print(f"{name}: {instructions:.2f} instructions per update")
                self.assertEqual(self.depths[name], depth)
                self.assertLessEqual(instructions, most)

    def test_fdtd_is_fused_in_place_without_tests_for_edges(self):
        """An update of the three fields has three multiplications and eight additions."""
        loop = min((each for each in self.kernels["fdtd"].loops() if count(each, "FMUL")), key=len)
        updates = count(loop, "FMUL") / 3
        instructions, accesses = len(loop) / updates, (count(loop, "LDG") + count(loop, "STG")) / updates
        print(f"fdtd: {instructions:.2f} instructions and {accesses:.2f} global accesses per update")
        self.assertEqual(self.depths["fdtd"], 8)
        self.assertEqual((count(loop, "FSEL"), count(loop, "BRA")), (0, 1))
        self.assertLessEqual(instructions, 14)
        # One load and one store for four cells of each field, in eight steps.
        self.assertLessEqual(accesses, 6 / 4 / 8)

    def test_lattice_boltzmann_moves_each_population_once(self):
        """Few registers leave room for many threads, whose loads hide the memory's latency."""
        loop = max(self.kernels["lbm"].loops(), key=len)
        print(f"lbm: {len(loop)} instructions per cell")
        accesses = [each.opcode for each in loop if each.opcode in ("LDG", "STG")]
        self.assertEqual(accesses, ["LDG"] * 19 + ["STG"] * 19)
        self.assertLessEqual(len(loop), 580)
        self.assertLessEqual(self.kernels["lbm"].registers, 64)

    def test_nothing_spills(self):
        for name, kernel in self.kernels.items():
            with self.subTest(name):
                print(f"{name}: {kernel.registers} registers")
                self.assertEqual((kernel.stack_bytes, count(kernel.code, "STL")), (0, 0))


if __name__ == "__main__":
    unittest.main()
