"""Files that other libraries write load with the values that those libraries read back, and they read ours."""

import bz2
import shutil
import subprocess
import xml.etree.ElementTree as ET
import zlib
from pathlib import Path

from launch import BUILD, launch
from packages import InFolder, need, need_library


class WithTool(InFolder):
    def setUp(self):
        super().setUp()
        self.np = need("numpy")
        self.a = self.np.arange(12.0).reshape(3, 4)
        self.cube = self.np.random.default_rng(1).uniform(250, 300, (4, 5, 7))
        self.expected = {}

    def tool(self, ranks, *arguments, env=None):
        result = launch(ranks, BUILD / "tests" / "file_tool", *arguments, env=env)
        self.assertEqual(result.returncode, 0, result.stderr)

    def expect(self, file, **arrays):
        """Each is the values, or a part of the error."""
        self.expected[file] = arrays

    def check_loads(self, counts=(1, 3), env=None):
        for ranks in counts:
            out = self.folder / f"out{ranks}"
            out.mkdir(exist_ok=True)
            self.tool(ranks, "read", out, *(self.folder / file for file in self.expected), env=env)
            for file, arrays in self.expected.items():
                errors = {path.stem: path.read_text() for path in (out / file).glob("*.txt")}
                for name, values in arrays.items():
                    with self.subTest(f"{file}, {name}, {ranks} ranks"):
                        if isinstance(values, str):
                            self.assertIn(values, errors.get(name, ""))
                            continue
                        self.assertFalse(errors.get(name) or errors.get("error"))
                        loaded = self.np.load(out / file / f"{name}.npy")
                        self.np.testing.assert_array_equal(loaded.squeeze(), self.np.squeeze(values))


class Theirs(WithTool):
    def write_with_netcdf4(self, name, kind):
        np, netcdf4 = self.np, need("netCDF4")
        with netcdf4.Dataset(self.folder / name, "w", format=kind) as file:
            for dimension, size in (("time", None), ("y", 3), ("x", 4), ("odd", 3)):
                file.createDimension(dimension, size)

            def add(variable, dtype, stored, fill=None, dimensions=("y", "x"), **attributes):
                made = file.createVariable(variable, dtype, dimensions, fill_value=fill, zlib=variable == "masked")
                made.setncatts(attributes)
                made.set_auto_maskandscale(False)
                made[: len(stored)] = stored

            add("packed", "i2", self.a, scale_factor=0.25, add_offset=270.0)
            add("packed_single", "i2", self.a, 5, scale_factor=np.float32(0.1), add_offset=np.float32(273.15))
            add("masked", "f4", np.where(self.a == 5, -999, self.a), -999)
            add("missing", "f4", np.where(self.a == 2, 1e20, self.a), missing_value=np.float32([1e20, 7]))
            add("ranged", "i4", self.a, valid_range=np.int32([2, 9]))
            add("unsigned", "i1", -self.a, -1, _Unsigned="true", scale_factor=2.0)
            add("unwritten", "f8", self.a[:2])
            add("series", "f4", [self.a, -self.a], dimensions=("time", "y", "x"))
            add("shorts", "i2", [[1, 2, 3]], dimensions=("time", "odd"))
            if kind == "NETCDF4":
                add("group/large", "i8", self.a * 2**55)
                file.createVariable("big", ">f8", ("y", "x"), endian="big")[:] = self.a
                add("odd", "f8", self.a)
        with netcdf4.Dataset(self.folder / name) as file:
            variables = {**file.variables, **({"group.large": file["group/large"]} if file.groups else {})}
            self.expect(name, **{key: each[:].astype("f8").filled(np.nan) for key, each in variables.items()})

    def test_netcdf(self):
        need_library("NETCDF")
        need_library("HDF5")
        np, xarray = self.np, need("xarray")
        for kind in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4_CLASSIC", "NETCDF4"):
            self.write_with_netcdf4(f"{kind}.nc", kind)
        self.assertEqual(self.expected["NETCDF4.nc"]["packed"][0, 1], 270.25)
        (self.folder / "cut.nc").write_bytes((self.folder / "NETCDF3_CLASSIC.nc").read_bytes()[:-6])
        self.expect("cut.nc", shorts="truncated")

        self.cube[1, 2, 3] = np.nan
        data = xarray.Dataset(
            {"t": (("when", "lat", "lon"), self.cube), "land": (("lat", "lon"), self.cube[0] > 275)},
            {"when": np.arange(4).astype("datetime64[D]").astype("datetime64[ns]"), "lat": np.linspace(-60, 60, 5)},
        )
        data["turned"] = data.t.transpose("lat", "lon", "when")
        packed = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 275.0, "_FillValue": -32767}
        for name, options in (
            ("plain.nc", {"unlimited_dims": ["when"]}),
            ("scipy.nc", {"engine": "scipy", "encoding": {"t": packed}}),
            ("chunks.nc", {"encoding": {"t": {**packed, "zlib": True, "chunksizes": (3, 2, 4)}}}),
        ):
            data.to_netcdf(self.folder / name, **options)
            shutil.copy(self.folder / name, self.folder / f"last {name}")
            back = xarray.load_dataset(self.folder / name)
            self.expect(name, **{key: back[key].values for key in ("t", "land", "lat", "turned")})
            self.expect(f"last {name}", t=back.t.values[-1], turned=back.turned.values[..., -1])

        with need("scipy.io").netcdf_file(self.folder / "one.nc", "w") as file:
            file.createDimension("time", None)
            file.createDimension("x", 3)
            file.createVariable("unpadded", "i2", ("time", "x"))[:] = self.a.reshape(4, 3)
        self.expect("one.nc", unpadded=self.a.reshape(4, 3))
        self.check_loads()

    def test_numpy_and_pandas(self):
        need_library("LIBZIP")
        np = self.np
        large = np.arange(2_300_000).reshape(1000, -1) % 251
        arrays = {"a": self.a.astype("i8"), "turned": np.asfortranarray(self.cube), "z": self.a * 1j, "one": 2.5}
        np.savez(self.folder / "a.npz", **arrays, large=large.astype("u1"), text=np.array(["a"]), far=[2**53 + 1])
        np.savez_compressed(self.folder / "b.npz", **arrays, large=large.astype("u1"))
        self.expect("a.npz", **arrays, large=large, text='"<U1"', far="9007199254740993")
        self.expect("b.npz", **arrays, large=large)
        np.savetxt(self.folder / "a.txt", self.cube[0], header="a plane")
        need("pandas").DataFrame(self.cube[0]).to_csv(self.folder / "a.csv")
        need("pandas").DataFrame(self.cube[0], columns=[*"abcdefg"]).to_csv(self.folder / "b.csv", sep=";", decimal=",")
        for name in ("a.txt", "a.csv", "b.csv"):
            self.expect(name, table=self.cube[0])
        self.check_loads()

    def test_matlab(self):
        need_library("MATIO")
        need_library("HDF5")
        io = need("scipy.io")
        planes = {"A": self.a, "z": self.a + 2j}
        arrays = {**planes, "cube": self.cube.astype("f4"), "large": self.a.astype("i8"), "mask": self.a > 4}
        io.savemat(self.folder / "4.mat", planes, format="4")
        io.savemat(self.folder / "5.mat", {**arrays, "record": {"a": 1}})
        io.savemat(self.folder / "7.mat", arrays, do_compression=True)
        need("hdf5storage").savemat(str(self.folder / "7.3.mat"), {**arrays, "text": "ab"})
        self.expect("4.mat", **planes)
        self.expect("5.mat", **arrays, record="no full array")
        self.expect("7.mat", **arrays)
        self.expect("7.3.mat", **arrays, text="does not hold plain numbers")
        for name in ("5.mat", "7.mat"):
            (self.folder / f"cut {name}").write_bytes((self.folder / name).read_bytes()[:-9])
            self.expect(f"cut {name}", error="truncated")
        self.check_loads()

    def test_h5py(self):
        need_library("HDF5")
        with need("h5py").File(self.folder / "a.h5", "w") as file:
            file["large"] = self.a.astype("i8")
            file["large"].attrs["scale_factor"] = 2  # which means nothing outside NetCDF
            file.create_dataset("lzf", data=self.np.zeros((50, 50)) + 3, compression="lzf")
            plugged = file.create_dataset(
                "bz2", (3, 4), "f8", chunks=(3, 4), compression=307, allow_unknown_filter=True
            )
            plugged.id.write_direct_chunk((0, 0), bz2.compress(self.a.tobytes()))
            file["octave/value"] = self.a.T
            file["octave"].attrs["OCTAVE_NEW_FORMAT"] = 1
        self.expect("a.h5", large=self.a, lzf="filter lzf", bz2="307", **{"octave.value": self.a})
        self.check_loads(env={"HDF5_PLUGIN_PATH": "/nowhere"})
        if plugins := sorted(Path("/usr/lib").glob("*/hdf5/*/plugins/libh5bz2.so")):
            shutil.rmtree(self.folder / "out1")
            self.expect("a.h5", bz2=self.a)
            self.check_loads((1,), env={"HDF5_PLUGIN_PATH": str(plugins[0].parent)})

    def test_the_files_of_the_first_release_whatever_their_names(self):
        need_library("HDF5")
        shutil.copytree(Path(__file__).parent / "data" / "0.1", self.folder, dirs_exist_ok=True)
        for name in ("a.npy", "a.nc", "a.npz", "a.csv", "a.mat"):
            self.expect(name, table=self.a)
        self.expect("a.h5", u=self.a)
        with need("h5py").File(self.folder / "checkpoint.nc") as file:
            self.expect("checkpoint.nc", **{name: file[name][:] for name in ("past", "now", "traces")})
            self.expect("series.000001.pressure.npy", table=file["now"][:])
        self.check_loads()


class Ours(WithTool):
    def setUp(self):
        for library in ("HDF5", "NETCDF", "LIBZIP"):
            need_library(library)
        super().setUp()

    def test_other_libraries_read_every_format(self):
        np, xarray, h5py, netcdf4 = self.np, need("xarray"), need("h5py"), need("netCDF4")
        same = np.testing.assert_array_equal
        theirs = xarray.Dataset({"old": (("time", "y", "x"), [self.a, -self.a])}, {"y": [1, 2, 3]}, {"title": "old"})
        theirs.to_netcdf(self.folder / "their3.nc", engine="scipy", unlimited_dims=["time"])
        theirs.to_netcdf(self.folder / "their4.nc", encoding={"old": {"zlib": True}})
        np.savez_compressed(self.folder / "their.npz", old=theirs.old)
        with h5py.File(self.folder / "their.h5", "w") as file:
            file.create_dataset("old", data=theirs.old, compression="gzip")
        self.tool(3, "write", self.folder)

        single = np.float32(0.1) + self.a.astype("f4")
        arrays = {"t": self.a + 0.1, "single": single, "edge": single[:, :3], "mask": self.a == 6}
        for name, engine in (("all.nc", "netcdf4"), ("all.nc", "scipy"), ("four.nc", "netcdf4")):
            data = xarray.load_dataset(self.folder / name, engine=engine)
            for key, values in arrays.items():
                same(data[key], values, strict=True)
            self.assertEqual((data.t.dims, data.edge.dims), (("lat", "lon"), ("lat", "lon_3")))
            self.assertEqual((data.t.sel(lat=30, lon=90), data.lon.units), (9.1, "degrees_east"))
            self.assertEqual((data.t.units, data.t.long_name, data.step, data.title), ("K", "temperature", 7, "café"))
            with netcdf4.Dataset(self.folder / name, auto_complex=True) as file:
                same(file["complex_cells"][:], self.a + 2j)
        with h5py.File(self.folder / "all.h5") as file, np.load(self.folder / "all.npz") as archive:
            for key, values in {**arrays, "complex_cells": self.a + 2j}.items():
                same(file[key][:], values, strict=True)
                same(archive[key], values, strict=True)
                self.assertEqual(int(file[key].attrs["parterre_checksum"][:8], 16), zlib.crc32(values.tobytes()))
            self.assertEqual((archive["attributes/step"], archive["attributes/title"].item()), (7, "café".encode()))
        large = 2**60 + self.a.astype("i8")
        same(xarray.load_dataarray(self.folder / "large.nc"), large, strict=True)
        same(xarray.load_dataarray(self.folder / "groups.nc", group="fields"), arrays["t"])
        for name, values in (("real", arrays["t"]), ("single", single), ("large", large)):
            same(np.loadtxt(self.folder / f"{name}.csv", values.dtype, delimiter=","), values)

        series = xarray.load_dataset(self.folder / "series.nc")
        self.assertEqual(
            (set(series.data_vars), series.encoding["unlimited_dims"]), ({"t", "mask", "height"}, {"time"})
        )
        same(series.t.sel(time="2000-01-01T12:00"), self.a + 200)
        same(series.t_crc32.astype("u4"), [zlib.crc32(frame.astype(">f8").tobytes()) for frame in series.t.values])
        if shutil.which("ncdump"):
            header = subprocess.run(["ncdump", "-h", "series.nc"], cwd=self.folder, capture_output=True, check=True)
            for line in (b"time = UNLIMITED ; // (3 currently)", b"double t(time, lat, lon)", b't:units = "K"'):
                self.assertIn(line, header.stdout)
        names = [each.get("Name") for each in ET.parse(self.folder / "names.xdmf").iter("Attribute")]
        self.assertEqual(names, ['a\r\t<&"?> éθ'] * 9)

        for name in ("their3.nc", "their4.nc"):
            both = xarray.load_dataset(self.folder / name)
            self.assertTrue(both.identical(theirs.assign(added=both.added)))
            same(both.added, arrays["t"])
        with h5py.File(self.folder / "their.h5") as file, np.load(self.folder / "their.npz") as archive:
            for both in (file, archive):
                same(both["old"][:], theirs.old)
                same(both["added"][:], arrays["t"])

        # What xarray changes and saves again keeps our attributes, and must not count as damaged.
        for name in ("all.nc", "four.nc", "series.nc"):
            changed = xarray.load_dataset(self.folder / name)
            changed.t.values[...] += 1
            for engine in ("netcdf4", "scipy"):
                changed.to_netcdf(self.folder / f"{engine} {name}", engine=engine)
                self.expect(f"{engine} {name}", t=changed.t.values)
        self.expect("series.nc", t=series.t.values, height=arrays["t"])
        self.check_loads((2,))
