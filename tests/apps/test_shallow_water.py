from launch import report, run_app
from packages import InFolder, need


class Conservation(InFolder):
    def test_a_steep_hump_keeps_its_mass_and_its_bits_on_any_ranks(self):
        for ranks in (1, 6):
            flags = ("--size", "23x31", "--height", 3, "--time", 6, "--output", self.folder / f"{ranks}.npy")
            result = report(ranks, "shallow-water", *flags)
            self.assertTrue(result["verified"] and abs(result["mass_change"]) < 1e-15)
        self.assertEqual((self.folder / "1.npy").read_bytes(), (self.folder / "6.npy").read_bytes())


class HardCase(InFolder):
    def test_a_run_without_end_is_refused_with_its_steps(self):
        for flags, steps in (
            # 40 s at the speed of a wave in 1 m of water.
            (("--spacing", 1e-9, "--height", 1e-9), 40 * 9.81**0.5 / 0.5e-9),
            (("--cfl", 1e-12, "--height", 1e-9), 40 * 9.81**0.5 / 1e-12),
        ):
            result = run_app(None, "shallow-water", "--size", "20x20", *flags)
            self.assertEqual(result.returncode, 2)
            self.assertIn(f"{steps:.3g} steps, and the limit is 1e+09; use a shorter --time", result.stderr)


class Physics(InFolder):
    def test_a_low_hump_follows_the_modes_of_the_basin(self):
        np = need("numpy")
        rows, columns, height, time = 120, 160, 1e-4, 30
        flags = ("--size", f"{rows}x{columns}", "--height", height, "--time", time)
        result = report(2, "shallow-water", *flags, "--output", self.folder / "h.npy")
        self.assertAlmostEqual(result["steps"], time * 9.81**0.5 / 0.5, delta=20)

        x, y = np.meshgrid(np.arange(rows) + 0.5, np.arange(columns) + 0.5, indexing="ij")
        hump = np.maximum(1 - ((x - rows / 3) ** 2 + (y - columns / 3) ** 2) / (rows / 4) ** 2, 0) ** 4
        mirrored = np.pad(hump, ((0, rows), (0, columns)), "symmetric")
        waves = 2 * np.pi * np.hypot(np.fft.fftfreq(2 * rows)[:, None], np.fft.fftfreq(2 * columns))
        exact = np.fft.ifft2(np.fft.fft2(mirrored) * np.cos(9.81**0.5 * waves * time)).real[:rows, :columns]
        computed = (np.load(self.folder / "h.npy") - 1) / height
        self.assertLess(np.linalg.norm(computed - exact) / np.linalg.norm(exact), 0.04)
