"""Each planted bug is named with its array, index and rank, and the applications have none."""

import os
import unittest

from launch import APPS, BUILD, launch, run_app

BUGS = BUILD / os.environ.get("BUGS", "tests/bugs")
CHECK = {"PARTERRE_CHECK": "1"}


class PlantedBugs(unittest.TestCase):
    def expect(self, bug, message, env=CHECK):
        with self.subTest(bug):
            result = launch(2, BUGS, bug, env=env, timeout=60)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(f"parterre: rank 1: {message}", result.stderr)

    def test_an_access_outside_the_cells_and_shadow(self):
        stored = "outside this rank's cells and shadow, which are {3, 9} x {-1, 7}"
        self.expect("outside", f'the loop "shift" accesses array "u" at (2, 1), {stored}')
        self.expect("far-outside", f'the loop "shift" accesses array "u" at ({2**40 + 4}, 0)')
        self.expect("not-its-turn", 'the loop "shift" accesses array "dealt" at (6, 0)')

    def test_a_stale_shadow(self):
        for bug in ("stale", "stale-in-a-plain-view", "stale-after-stencil"):
            self.expect(bug, 'the loop "shift" reads array "u" at (3, 0), a stale shadow cell; call pt::reflect')
        self.expect("stale-corner", 'the loop "shift" reads array "u" at (3, -1), a stale')

    def test_an_array_in_flight(self):
        self.expect("flight-written", 'the loop "u" writes array "u" at (4, 2) while reflect_async has it in flight')
        self.expect("flight-read", 'the loop "shift" accesses array "u" at (3, 0) while reflect_async')
        self.expect("flight-of-gmove", 'the program writes array "u" at (6, 3) while gmove_async')

    def test_a_rank_that_waits_elsewhere(self):
        self.expect("absent", "has waited 1 s in barrier", env={**CHECK, "PARTERRE_CHECK_TIMEOUT": "1"})

    def test_what_programs_do_on_purpose_passes(self):
        result = launch(2, BUGS, "none", env=CHECK)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertNotIn("parterre: rank", result.stderr)


class Applications(unittest.TestCase):
    def test_they_run_clean(self):
        for command in (
            "heat --size 9x8x7 --steps 3 --engine loop --border wrap",
            "heat --size 19x18 --steps 3 --engine loop --border src-zero",
            "heat --size 19x18 --steps 9 --fuse 3",
            "himeno --size XS --engine loop",
            "himeno --size XS",
            "lbm --size 6x5x4 --steps 3",
            "mg",
            "ft --size 6x5x4",
            "conduction --size 10",
            "cavity --size 5 --reynolds 1",
            "prk stencil --size 21 --iterations 2 --shape square",
            "prk transpose --size 21 --iterations 2",
            "wave --size 12x12x12 --sponge 2 --steps 5",
            "shallow-water --size 12x12 --time 1",
            "weather --size 8x9 --time 5",
        ):
            with self.subTest(command):
                result = run_app(3, *command.split(), env=CHECK)
                self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_the_examples_run_clean(self):
        for name in ("overlap", "redistribute", "conjugate_gradient"):
            with self.subTest(name):
                result = launch(2, APPS / "examples" / name, env=CHECK)
                self.assertEqual((result.returncode, result.stderr), (0, ""))


class UncheckedBuild(unittest.TestCase):
    def test_it_says_what_it_cannot_see(self):
        result = run_app(2, "prk", "transpose", "--size", 8, env=CHECK)
        self.assertEqual((result.returncode, result.stderr.count("parterre_checked(target)")), (0, 1))

    def test_the_programs_that_take_minutes_with_checked_views_run_clean(self):
        for program, *arguments in (
            ("parterre-info", "--self-test"),
            ("parterre-bench", "--quick", "--repeats", 1, "--only", "MG"),
            ("examples/laplace_loops",),
        ):
            with self.subTest(program):
                result = launch(2, APPS / program, *arguments, env=CHECK)
                self.assertEqual(result.returncode, 0, result.stderr)
