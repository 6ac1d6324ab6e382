import os
import unittest

from launch import report, run_app
from packages import InFolder, need, need_library

RANKS = [int(count) for count in os.environ.get("RANKS", "1 2 3 6").split()]
# The time, and the original program's energy_change and max_vertical_momentum.
REFERENCES = {"collision": (200, 2.270329565e-04, 31.92286004), "thermal": (400, -4.141518811e-05, 12.19753130)}
CASES = os.environ.get("WEATHER_CASES", "collision thermal").split()


class Bubbles(unittest.TestCase):
    def test_give_the_original_values_with_the_same_bits_on_any_rank_count(self):
        for name in CASES:
            time, energy_change, momentum = REFERENCES[name]
            with self.subTest(name):
                results = [report(ranks, "weather", "--case", name, "--time", time) for ranks in RANKS]
                self.assertAlmostEqual(results[0]["energy_change"] / energy_change, 1, delta=1e-7)
                self.assertAlmostEqual(results[0]["max_vertical_momentum"] / momentum, 1, delta=1e-7)
                self.assertLess(abs(results[0]["mass_change"]), 1e-13)
                outcomes = {(each["checksum"], each["energy_change"], each["verified"]) for each in results}
                self.assertEqual(outcomes, {(results[0]["checksum"], results[0]["energy_change"], True)})


class HardCase(unittest.TestCase):
    def test_a_run_without_end_is_refused_with_its_steps(self):
        result = run_app(2, "weather", "--time", 1e12)
        self.assertEqual(result.returncode, 2)
        # A step is the time in which 300 m/s crosses 200 m.
        self.assertIn("1.5e+12 steps, and the limit is 1e+09; use a shorter --time", result.stderr)


class Output(InFolder):
    def test_the_picture_is_upright_and_frames_change_no_result(self):
        need_library("PNG")
        np = need("numpy")
        flags = ("--size", "21x40", "--time", 10, "--case", "collision")
        files = ("--png", self.folder / "a.png", "--series", self.folder / "a.xdmf", "--output", self.folder / "q.npy")
        result = report(3, "weather", *flags, *files, "--frames", 3)
        self.assertEqual(result["checksum"], report(None, "weather", *flags, "--frames", 50)["checksum"])
        self.assertEqual((self.folder / "a.xdmf").read_text().count("<Time "), 4)
        state = np.load(self.folder / "q.npy")
        self.assertEqual((state.shape, state[..., 2].max()), ((21, 40, 4), result["max_vertical_momentum"]))
        with need("PIL.Image").open(self.folder / "a.png") as image:
            shades = np.array(image)
        self.assertTrue(shades[4, 20] < 30 and shades[16, 20] > 220, "the cold bubble is at the top")
