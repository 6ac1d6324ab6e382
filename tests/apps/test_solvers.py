"""parterre-ft, parterre-conduction and parterre-cavity."""

from launch import report, run_app
from packages import InFolder, need, need_library

RANKS = (1, 2, 3, 6)


class WithPicture(InFolder):
    def on_all_rank_counts(self, app, keys, *flags):
        results = [report(ranks, app, *flags) for ranks in RANKS]
        for result in results:
            self.assertTrue(result["verified"])
            self.assertEqual([result[key] for key in keys], [results[0][key] for key in keys])
        return results[0]

    def picture(self, app, *flags):
        need_library("PNG")
        result = report(2, app, *flags, "--png", self.folder / "p.png")
        return result, need("numpy").asarray(need("PIL.Image").open(self.folder / "p.png").convert("L"))


class Ft(WithPicture):
    def test_the_official_checksums_on_any_ranks(self):
        result = self.on_all_rank_counts("ft", ["checksums"], "--class", "S")
        self.assertAlmostEqual(complex(*result["checksums"][5]), 554.2683411902 + 493.2597244941j, 9)
        self.assertTrue(report(4, "ft", "--class", "W", "--nodes", "1x2x2")["verified"])

    def test_another_size_matches_numpy(self):
        np = need("numpy")
        result, picture = self.picture("ft", "--size", "5x17x12", "--steps", 3)
        terms = np.array([314159265 * pow(5, 13 * k, 2**46) % 2**46 for k in range(1, 2041)]) / 2**46
        squares = sum(k**2 for k in np.meshgrid(*(np.fft.fftfreq(n, 1 / n) for n in (5, 17, 12)), indexing="ij"))
        field = np.fft.ifftn(np.fft.fftn(terms.view(complex).reshape(5, 17, 12)) * np.exp(-12e-6 * np.pi**2 * squares))
        q = np.arange(1, 1025)
        self.assertAlmostEqual(complex(*result["checksums"][2]), field[5 * q % 5, 3 * q % 17, q % 12].sum(), 10)
        self.assertEqual((result["verified"], picture.shape), (None, (17, 12)))
        self.assertEqual(run_app(None, "ft", "--class", "S", "--size", "4x4x4").returncode, 2)


class Conduction(WithPicture):
    def test_the_published_temperatures_on_any_ranks(self):
        keys = ["temperature", "iterations", "checksum"]
        small = self.on_all_rank_counts("conduction", keys, "--size", 10, "--solver", "cg")
        self.assertAlmostEqual(small["temperature"], 157.55084183279294, 5)
        large = self.on_all_rank_counts("conduction", keys, "--size", 250, "--solver", "multigrid")
        self.assertAlmostEqual(large["temperature"], 106.27221178646569, 5)

    def test_multigrid_takes_few_more_iterations_on_a_finer_grid(self):
        coarse, picture = self.picture("conduction", "--size", 250)
        self.assertGreater(picture[212, 10], picture[20, 10])
        self.assertLessEqual(report(2, "conduction", "--size", 2000)["iterations"], 1.5 * coarse["iterations"])


class Cavity(WithPicture):
    def test_the_published_centre_line_on_any_ranks(self):
        result = self.on_all_rank_counts(
            "cavity", ["centre_line", "steps", "checksum"], "--size", 64, "--reynolds", 100
        )
        self.assertLess(result["divergence"], 1e-10)
        for found, published in zip(result["centre_line"], (-0.03717, -0.1015, -0.2109, -0.20581, 0.00332, 0.68717)):
            self.assertAlmostEqual(found, published, delta=0.01)

    def test_a_picture_has_the_lid_on_top(self):
        result, picture = self.picture("cavity", "--size", 9, "--reynolds", 10)
        self.assertIsNone(result["verified"])
        self.assertGreater(picture[0, 126], picture[-1, 126])
