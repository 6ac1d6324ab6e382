import os
import unittest

from launch import report, run_app

BACKEND = os.environ["PARTERRE_BACKEND"]


class SelfTest(unittest.TestCase):
    def test_checks_and_times_each_transport_that_is_available(self):
        for ranks in (None, 5):
            found = report(ranks, "info", "--self-test", "--backend", BACKEND)
            self.assertEqual((found["verified"], found["backend"]), (True, BACKEND))
            self.assertTrue(found["rounding_verified"])
            direct, staged = found["transports"]
            self.assertEqual((direct["transport"], staged["transport"]), ("direct", "staged"))
            self.assertTrue(staged["available"])
            self.assertEqual(direct["available"], found["transport"] == "direct")
            for row in (direct, staged):
                if row["available"]:
                    self.assertTrue(row["halos_verified"] and row["reductions_verified"])
                    self.assertGreater(min(row["latency_microseconds"], row["bandwidth_gigabytes_per_second"]), 0)
                else:
                    self.assertIn("PARTERRE_TRANSPORT=staged", row["reason"])
            own = {"host": "shared_memory", "opencl": "mpi"}.get(BACKEND, "ipc")
            self.assertEqual([row["channel"] for row in found["host_channels"]], ["shared_memory", "ipc"])
            for row in found["host_channels"]:
                self.assertEqual(row["available"], ranks is not None and row["channel"] == own)
                self.assertTrue(row["halos_verified"] if row["available"] else row["reason"])
            shown = [(row["rank"], row["peers"], row["channel"]) for row in found["channels"]]
            self.assertEqual(shown[1:2], [(1, "0,2,3,4", own)] if ranks else [])

    def test_fails_when_mpi_damages_a_message(self):
        env = {"LD_PRELOAD": os.environ["BUILD_DIR"] + "/tests/libfaulty_mpi.so", "PARTERRE_TRANSPORT": "staged"}
        if BACKEND in ("cuda", "hip"):
            env["PARTERRE_GPU_AWARE_MPI"] = "no"
        result = run_app(2, "info", "--self-test", env=env)
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertRegex(result.stdout, r"\nverified +no\n")
        self.assertRegex(result.stdout, r"\nhalos verified +no\nreductions verified +yes\n")
