"""Files as NumPy and h5py write and read them, through parterre-heat."""

from launch import report, run_app
from packages import InFolder, need, need_library


class Files(InFolder):
    def setUp(self):
        super().setUp()
        self.np = need("numpy")
        self.values = self.np.random.default_rng(1).integers(-100, 100, (5, 7, 6))

    def expect_loaded(self, ranks, path, values):
        output = self.folder / "out.npy"
        report(ranks, "heat", "--input", path, "--output", output, "--steps", 0)
        self.assertTrue(self.np.array_equal(self.np.load(output), values))

    def expect_refused(self, path, *phrases):
        result = run_app(None, "heat", "--input", path)
        self.assertIn(result.returncode, (1, 2))
        for phrase in (path.name, *phrases):
            self.assertIn(phrase, result.stderr)

    def test_npy_in_any_order_type_and_version(self):
        for ranks, dtype, order, version in ((3, ">f4", "F", 1), (4, "<f2", "C", 2), (None, ">i4", "F", 3)):
            with self.subTest(dtype), (self.folder / "é.npy").open("wb") as file:
                self.np.lib.format.write_array(file, self.values.astype(dtype, order=order), (version, 0))
                file.flush()
                self.expect_loaded(ranks, file.name, self.values)

    def test_several_rounds_in_fortran_order_below_a_long_path(self):
        values = self.np.asfortranarray(self.np.arange(1500 * 1601, dtype="f4").reshape(1500, 1601))
        self.folder /= "long " * 50
        self.folder.mkdir()
        self.np.save(self.folder / "a.npy", values)
        self.expect_loaded(2, self.folder / "a.npy", values)

    def test_npy_that_cannot_serve(self):
        path = self.folder / "a.npy"
        for values, phrase in (
            (self.values, "int64, which would lose values"),
            (self.np.zeros((2, 2), "f8,i4"), "records"),
            (self.np.array([["a"]]), '"<U1"'),
            (self.np.zeros(4), "2 or 3 dimensions"),
        ):
            self.np.save(path, values)
            self.expect_refused(path, phrase)

    def test_hdf5_however_it_is_stored(self):
        need_library("HDF5")
        h5py = need("h5py")
        path = self.folder / "a.h5"
        for ranks, dtype, options in ((3, ">f4", {}), (4, "f2", {"chunks": (2, 3, 4), "compression": "gzip"})):
            with self.subTest(dtype):
                with h5py.File(path, "w", userblock_size=512) as file:
                    file.create_dataset("group/u", data=self.values.astype(dtype), **options)
                    file["dangling"] = h5py.SoftLink("/nowhere")
                    file.attrs.update(flag=True, text="é", fixed=self.np.bytes_("ab"), table=self.np.eye(2))
                self.expect_loaded(ranks, path, self.values)

        with h5py.File(path) as file:
            place = file["group/u"].id.get_chunk_info(3).byte_offset
        damaged = bytearray(path.read_bytes())
        damaged[place + 4 : place + 12] = damaged[place + 516 : place + 524] = b"damaged!"
        path.write_bytes(damaged)
        self.expect_refused(path, "HDF5 reports")

    def test_h5py_and_numpy_read_the_result(self):
        need_library("HDF5")
        self.np.save(self.folder / "a.npy", self.values.astype("f8"))
        for name in ("b.h5", "b.raw"):
            report(3, "heat", "--input", self.folder / "a.npy", "--output", self.folder / name, "--steps", 0)
        with need("h5py").File(self.folder / "b.h5") as file:
            self.assertTrue(self.np.array_equal(file["u"], self.values))
        self.assertTrue(self.np.array_equal(self.np.fromfile(self.folder / "b.raw"), self.values.ravel()))


class Restart(InFolder):
    def test_hard_case_ten_steps_on_four_ranks_and_ten_more_on_three(self):
        half, restarted, unbroken = (self.folder / f"{name}.npy" for name in "abc")
        report(4, "heat", "--size", "13x11x9", "--steps", 10, "--output", half)
        report(3, "heat", "--input", half, "--steps", 10, "--output", restarted)
        report(None, "heat", "--size", "13x11x9", "--steps", 20, "--output", unbroken)
        self.assertEqual(restarted.read_bytes(), unbroken.read_bytes())
        self.assertNotEqual(half.read_bytes(), unbroken.read_bytes())
