"""What VTK and Pillow make of the applications' pictures."""

from launch import report
from packages import InFolder, need, need_library


class Pictures(InFolder):
    def read_series(self, path, name):
        """Gives the times, the last grid, and its values."""
        reader = need("vtkmodules.vtkIOXdmf2").vtkXdmfReader()
        reader.SetFileName(str(path))
        reader.UpdateInformation()
        pipeline = need("vtkmodules.vtkCommonExecutionModel").vtkStreamingDemandDrivenPipeline
        times = reader.GetOutputInformation(0).Get(pipeline.TIME_STEPS())
        reader.UpdateTimeStep(times[-1])
        grid = reader.GetOutputDataObject(0)
        return times, grid, need("vtkmodules.util.numpy_support").vtk_to_numpy(grid.GetPointData().GetArray(name))

    def test_vtk_reads_a_series_of_planes(self):
        np = need("numpy")
        series, last = self.folder / "é & b.xdmf", self.folder / "last.npy"
        flags = ("--size", "12x17", "--spacing", 0.5, "--time", 1, "--frames", 4)
        report(3, "shallow-water", *flags, "--series", series, "--output", last)
        times, grid, values = self.read_series(series, "depth")
        self.assertEqual(times, (0, 0.25, 0.5, 0.75, 1))
        self.assertEqual((grid.GetDimensions(), grid.GetBounds()), ((17, 12, 1), (0.25, 8.25, 0.25, 5.75, 0, 0)))
        self.assertTrue(np.array_equal(values, np.load(last).ravel()))

    def test_a_restart_goes_on_with_its_series(self):
        need_library("HDF5")
        series, early, late = self.folder / "p.xdmf", self.folder / "early.h5", self.folder / "late.h5"
        flags = ("--size", "10x11x12", "--sponge", 2, "--interval", 8, "--time-step", 2**-10, "--series", series)
        report(2, "wave", *flags, "--steps", 16, "--checkpoint", early)
        report(None, "wave", *flags, "--steps", 40, "--restart", early)
        report(3, "wave", *flags, "--steps", 32, "--restart", early, "--checkpoint", late)
        times, grid, values = self.read_series(series, "pressure")
        self.assertEqual((times, grid.GetDimensions()), (tuple(n / 128 for n in (1, 2, 3, 4)), (12, 11, 10)))
        with need("h5py").File(late) as file:
            self.assertTrue(values.any() and (values == file["now"][:].ravel()).all())
            self.assertEqual((file.attrs["step"], file.attrs["time"]), (32, 1 / 32))

    def test_a_png_shows_each_value_in_a_uniform_map(self):
        need_library("PNG")
        np = need("numpy")
        png, last = self.folder / "a.png", self.folder / "last.npy"
        report(3, "shallow-water", "--size", "20x31", "--time", 1, "--png", png, "--output", last)
        depth = np.load(last)
        with need("PIL.Image").open(png) as image:
            shades, palette = np.array(image), np.array(image.getpalette()).reshape(-1, 3)[:255] / 255
        self.assertLessEqual(abs(shades - 254 * (depth - depth.min()) / np.ptp(depth)).max(), 0.5001)

        # CIE's lightness, which the map was not built from, rises evenly.
        linear = np.where(palette <= 0.04045, palette / 12.92, ((palette + 0.055) / 1.055) ** 2.4)
        rises = np.diff(116 * np.cbrt(linear @ (0.2126, 0.7152, 0.0722))[::23])
        self.assertLess(abs(rises / rises.mean() - 1).max(), 0.25)
