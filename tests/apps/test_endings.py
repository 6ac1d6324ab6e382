"""However one rank fails, the job ends soon and says why; ranks that merely finish late are waited for."""

import unittest
from pathlib import Path

from launch import BUILD, launch

PROGRAM = BUILD / "tests" / "endings"
# The promise is 5 s from the throw; this also covers starting the job.
LIMIT_SECONDS = 6


class Endings(unittest.TestCase):
    def expect_failure(self, ending, *phrases, ranks=3):
        result = launch(ranks, PROGRAM, ending, timeout=LIMIT_SECONDS)
        self.assertNotEqual(result.returncode, 0)
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)
        return result

    def test_an_escaping_exception(self):
        self.expect_failure("uncaught", "parterre: rank 2: the boiler burst")
        self.expect_failure("uncaught", "parterre: rank 0: the boiler burst", ranks=1)

    def test_an_exception_that_main_catches(self):
        for ending in ("outside", "outside-status-0", "inside", "inside-status-0", "with-own-mpi", "and-finalised"):
            with self.subTest(ending):
                self.expect_failure(f"caught-{ending}", "caught: the boiler burst", "parterre: rank 2: ")

    def test_an_error_that_main_swallows(self):
        self.expect_failure(
            "swallowed-error", "parterre: rank 2: ", 'the index -7 is out of range in dimension 0 of array "u"'
        )

    def test_an_exception_from_a_loop_body(self):
        self.expect_failure("thrown-by-a-body", "parterre: rank 2: the boiler burst")

    def test_abort(self):
        self.expect_failure("abort", "parterre: rank 2: the boiler burst")

    def test_exit(self):
        self.expect_failure("exit", "parterre: rank 2: ")

    def test_a_killed_rank_leaves_no_shared_memory_behind(self):
        before = set(Path("/dev/shm").glob("parterre-*"))
        self.expect_failure("killed")
        self.assertLessEqual(set(Path("/dev/shm").glob("parterre-*")), before)

    def test_ranks_that_start_different_exchanges(self):
        self.expect_failure("another-exchange", "have started different exchanges", "PARTERRE_CHECK=1")

    def test_a_member_that_never_joins_its_section_of_nodes(self):
        self.expect_failure("missing-from-a-section", "parterre: rank 2: left the job while other ranks wait")

    def test_a_departure_whose_witness_waits_in_a_section_of_nodes(self):
        self.expect_failure("missed-beside-a-section", "parterre: rank 0: left the job while other ranks wait")

    def test_an_array_outlives_the_runtime_and_mpi(self):
        result = launch(2, PROGRAM, "outlive-mpi")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("after MPI_Finalize", result.stderr)

    def test_a_late_rank_is_waited_for(self):
        for ending in ("finish-late", "recover"):
            with self.subTest(ending):
                result = launch(4, PROGRAM, ending)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertNotIn("parterre:", result.stderr)
