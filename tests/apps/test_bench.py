import os
import tempfile
import unittest
from pathlib import Path

from launch import report, run_app

KEYS = {"name", "value", "unit", "baseline", "baseline_value", "ratio", "verified"}


class Bench(unittest.TestCase):
    def test_every_quick_row_is_right_and_has_a_baseline(self):
        with tempfile.TemporaryDirectory() as folder:
            result = report(2, "bench", "--quick", "--files", folder)
            self.assertEqual(list(Path(folder).iterdir()), [])
        self.assertTrue(result["verified"])
        for row in result["results"]:
            self.assertEqual(row.keys(), KEYS)
            faster = row["value"] / row["baseline_value"]
            self.assertAlmostEqual(row["ratio"], 1 / faster if row["unit"] == "us" else faster)
        names = " ".join(row["name"] for row in result["results"])
        for name in (
            "copy",
            "heat 2-D loop",
            "heat 3-D fused",
            "27-point",
            "eighth",
            "square root",
            "thin array",
            "FDTD 3-D",
            "weather",
            "Himeno",
            "column solve",
            "tracer step",
            "300 sources",
            "halo",
            "sum",
            "axis exact sum",
            "histogram",
            "NAS MG",
            "many frames",
        ):
            self.assertIn(name, names)

    def test_the_baselines_take_other_rank_counts(self):
        for ranks in map(int, os.environ.get("RANKS", "1 6").split()):
            self.assertTrue(report(ranks, "bench", "--quick", "--repeats", 1)["verified"])

    def test_a_table_of_some_rows(self):
        lines = run_app(2, "bench", "--quick", "--only", "transpose").stdout.splitlines()
        self.assertEqual([line.split()[0] for line in lines[-3:]], ["name", "transpose", "transpose"])
        self.assertEqual(run_app(None, "bench", "--only", "nothing").returncode, 2)
