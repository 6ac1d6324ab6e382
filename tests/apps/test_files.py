"""The flags for files, through parterre-heat."""

from pathlib import Path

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
            (self.np.full((2, 2), 2**53 + 1), "9007199254740993 at (0, 0)"),
            (self.np.zeros((2, 2), "f8,i4"), "records"),
            (self.np.full((2, 2), "a"), '"<U1"'),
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


class Flags(InFolder):
    def setUp(self):
        for library in ("HDF5", "NETCDF", "LIBZIP"):
            need_library(library)
        super().setUp()
        self.np = need("numpy")
        self.a = self.np.arange(12.0).reshape(3, 4)

    def heat(self, source, *flags, output="out.npy"):
        paths = ("--input", self.folder / source, "--output", self.folder / output)
        return run_app(None, "heat", *paths, "--steps", 0, *flags)

    def expect_loaded(self, values, source, *flags):
        self.assertEqual(self.heat(source, *flags).stderr, "")
        self.np.testing.assert_array_equal(self.np.load(self.folder / "out.npy"), values, strict=True)

    def expect_advice(self, advice, source, *flags, output="out.npy"):
        result = self.heat(source, *flags, output=output)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(advice, result.stderr)
        self.assertNotRegex(result.stderr, r"pt::|[ {]\.(format|frame|dtype|offset|verify|missing)")

    def test_hard_case_a_flag_names_the_dataset_and_the_time(self):
        xarray = need("xarray")
        holed = self.np.where(self.a == 5, self.np.nan, self.a)
        data = xarray.Dataset({"t": (("time", "y", "x"), [-self.a, holed])}, {"time": [0, 1], "y": [1, 2, 3]})
        data.isel(time=[0]).to_netcdf(self.folder / "one.nc")
        data.assign(p=data.t + 1).to_netcdf(self.folder / "two.nc", engine="scipy")
        self.expect_loaded(-self.a, "one.nc")
        self.expect_advice('--input-dataset: "', "two.nc")
        self.expect_advice("--input-frame", "two.nc", "--input-dataset", "t")
        self.expect_advice("--input-frame one that it has", "two.nc", "--input-dataset", "t", "--input-frame", 2)
        self.expect_loaded(self.a, "two.nc", "--input-dataset", "t", "--input-frame", -1, "--input-missing", 5)
        self.expect_advice("would replace the file of --input", "one.nc", output="one.nc")

    def test_hard_case_a_name_means_its_format(self):
        self.np.save(self.folder / "a.npy", self.a.astype("i8").reshape(1, 3, 4))
        for name, start in (("x.nc", b"CDF\2"), ("x.npz", b"PK\3\4"), ("x.csv", b"0,1,2,3\n"), ("x.raw", bytes(8))):
            self.assertEqual(self.heat("a.npy", "--size", "3x4", output=name).stderr, "")
            self.assertTrue((self.folder / name).read_bytes().startswith(start))
            self.expect_loaded(self.a, name, *(("--size", "3x4") if name == "x.raw" else ()))
        self.assertEqual(self.heat("x.nc", output="x.nc").returncode, 0)
        warned = run_app(2, "heat", "--size", "3x4", "--output", self.folder / "x.mat")
        self.assertEqual((warned.returncode, warned.stderr.count("is written as .npy")), (0, 1))
        self.assertEqual(self.np.load(self.folder / "x.mat").shape, (3, 4))

    def test_bare_numbers_need_a_size(self):
        self.expect_loaded(self.a, Path(__file__).parent / "data" / "0.1" / "a.raw", "--size", "3x4")
        self.a.astype(">i2").tofile(self.folder / "a.dat")
        self.expect_advice("give --size and --input-dtype", "a.dat")
        self.expect_advice("check --size and --input-dtype", "a.dat", "--size", "3x4", "--input-dtype", "f4")
        self.expect_loaded(self.a, "a.dat", "--size", "3x4", "--input-dtype", ">i2")


class Restart(InFolder):
    def test_hard_case_ten_steps_on_four_ranks_and_ten_more_on_three(self):
        half, restarted, unbroken = (self.folder / f"{name}.npy" for name in "abc")
        report(4, "heat", "--size", "13x11x9", "--steps", 10, "--output", half)
        report(3, "heat", "--input", half, "--steps", 10, "--output", restarted)
        report(None, "heat", "--size", "13x11x9", "--steps", 20, "--output", unbroken)
        self.assertEqual(restarted.read_bytes(), unbroken.read_bytes())
        self.assertNotEqual(half.read_bytes(), unbroken.read_bytes())
