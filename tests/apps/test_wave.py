import math
import shutil
import signal
import time
import xml.etree.ElementTree as ET
from pathlib import Path

from launch import kill_one_rank, report, run_app, start_app
from packages import InFolder, need, need_library

SMALL = ("--size", "10x11x12", "--sponge", 2, "--frequency", 40)


class Physics(InFolder):
    def traces(self, *flags):
        result = report(2, "wave", *flags, "--traces", self.folder / "t.npy")
        return result, need("numpy").load(self.folder / "t.npy")

    def test_the_traces_approach_the_analytic_ones_at_second_order_in_time(self):
        np = need("numpy")
        np.save(self.folder / "r.npy", [[36, 41, 44]])
        distance = 10 * math.hypot(5, 8)
        errors = []
        for steps in (120, 240):
            flags = ("--size", "72x72x72", "--sponge", 6, "--frequency", 15, "--receivers", self.folder / "r.npy")
            result, traces = self.traces(*flags, "--steps", steps, "--time-step", 0.24 / steps)
            phase = (np.pi * (15 * (np.arange(1, steps + 1) * 0.24 / steps - distance / 1500) - 1.5)) ** 2
            exact = (1 - 2 * phase) * np.exp(-phase) / (4 * np.pi * distance)
            errors.append(np.linalg.norm(traces[:, 0] - exact) / np.linalg.norm(exact))
            self.assertAlmostEqual(result["error"], errors[-1], 5)
        self.assertLess(errors[1], 0.005)
        self.assertGreater(errors[0] / errors[1], 3.5)

    def test_the_sponge_takes_the_wave_away(self):
        late = {}
        for sponge in (0, 14):
            _, traces = self.traces("--size", "45x45x45", "--sponge", sponge, "--frequency", 15, "--steps", 500)
            late[sponge] = abs(traces[300:]).max()
        self.assertLess(late[14], 0.03 * late[0])

    def test_a_model_sets_the_speed(self):
        np = need("numpy")
        model = np.full((40, 40, 90), 1500.0, order="F")
        model[:, :, 45:] = 3000
        np.save(self.folder / "m.npy", model)
        np.save(self.folder / "r.npy", [[20, 20, 15], [20, 20, 75]])
        flags = ("--model", self.folder / "m.npy", "--receivers", self.folder / "r.npy", "--sponge", 10)
        result, traces = self.traces(*flags, "--frequency", 15, "--steps", 500)
        self.assertIsNone(result["verified"])
        for column, speed in enumerate((1500, 3000)):
            self.assertAlmostEqual(traces[:, column].argmax() * result["time_step"], 0.1 + 300 / speed, delta=0.012)

        model[3, 4, 5] = np.nan
        np.save(self.folder / "m.npy", model)
        self.assertIn("not a finite number", run_app(None, "wave", *flags).stderr)


class Receivers(InFolder):
    def test_hard_case_receivers_as_people_type_them_and_a_source_at_cell_0(self):
        np = need("numpy")
        np.save(self.folder / "r.npy", [[1.0, 6, 7], [0, 4, 3]])
        (self.folder / "r.csv").write_text("z,y,x\n1,6,7\n0,4,3\n")
        (self.folder / "r.txt").write_text("Name; X (cell); Y (cell); Z (cell)\nfar; 7; 6; 1\nnear; 3; 4; 0\n")
        (self.folder / "far.csv").write_text("1,11,7\n")
        flags = (*SMALL, "--steps", 30, "--source", "0x5x5", "--traces", self.folder / "t.npy", "--receivers")
        traces = []
        for name in ("r.npy", "r.csv", "r.txt"):
            report(None, "wave", *flags, self.folder / name)
            traces.append(np.load(self.folder / "t.npy"))
        self.assertTrue(traces[0][-1].all() and traces[0][-1, 0] != traces[0][-1, 1])
        self.assertTrue(np.array_equal(traces[0], traces[1]) and np.array_equal(traces[0], traces[2]))
        self.assertIn("receiver at 1x11x7, outside", run_app(None, "wave", *flags, self.folder / "far.csv").stderr)


class Sources(InFolder):
    def test_many_between_cells_add_up_to_the_analytic_wave(self):
        np = need("numpy")
        sources = np.array([[30.5, 31.25, 29.7, 1, 0], [33.1, 27.6, 30.5, -2, 0.02], [28, 30, 33.9, 0.5, 0.01]])
        receiver = np.array([32.4, 35.5, 36.25])
        rows = "".join(f"{x},{y},{z},{amplitude},{delay}\n" for z, y, x, amplitude, delay in sources)
        (self.folder / "s.csv").write_text("X,Y,Z,Amplitude,Delay (s)\n" + rows)
        np.save(self.folder / "r.npy", receiver)
        flags = (
            "--size",
            "64x64x64",
            "--sponge",
            4,
            "--frequency",
            12,
            "--steps",
            180,
            "--traces",
            self.folder / "t.npy",
        )
        result = report(2, "wave", *flags, "--sources", self.folder / "s.csv", "--receivers", self.folder / "r.npy")
        distances = 10 * np.linalg.norm(sources[:, :3] - receiver, axis=1)
        times = np.arange(1, 181)[:, None] * result["time_step"] - sources[:, 4] - distances / 1500
        phase = (np.pi * (12 * times - 1.5)) ** 2
        exact = (sources[:, 3] * (1 - 2 * phase) * np.exp(-phase) / (4 * np.pi * distances)).sum(axis=1)
        error = np.linalg.norm(np.load(self.folder / "t.npy")[:, 0] - exact) / np.linalg.norm(exact)
        self.assertLess(error, 0.02)
        self.assertAlmostEqual(result["error"], error, 5)

    def test_a_restart_needs_the_same_and_a_doubtful_table_is_refused(self):
        need_library("HDF5")
        table, state = self.folder / "s.csv", self.folder / "state.h5"
        report(None, "wave", *SMALL, "--steps", 2, "--source", "5x5.5x5", "--checkpoint", state)
        flags = (*SMALL, "--steps", 3, "--restart", state, "--sources", table)
        table.write_text("5 5.5 5\n")
        self.assertEqual(report(None, "wave", *flags)["first_step"], 2)
        for text, phrase in (
            ("5 5.25 5", "other sources"),
            ("5 10.5 5", "source at 5x10.5x5, outside"),
            ("z,y,x,delay_ms\n5,5,5,1", 'column "delay_ms"'),
            ("z,y,x,delay\n5,5,5,-1", "delays of 0 or more"),
        ):
            table.write_text(text)
            self.assertIn(phrase, run_app(None, "wave", *flags).stderr)


class WithCheckpoints(InFolder):
    def setUp(self):
        need_library("HDF5")
        super().setUp()
        self.state, self.unbroken = self.folder / "state.h5", self.folder / "unbroken.h5"


class Restart(WithCheckpoints):
    def test_other_ranks_go_on_with_the_same_bits(self):
        report(None, "wave", *SMALL, "--steps", 40, "--checkpoint", self.unbroken, "--backend", "host")
        report(4, "wave", *SMALL, "--steps", 17, "--interval", 5, "--checkpoint", self.state)
        result = report(3, "wave", *SMALL, "--steps", 40, "--restart", self.state, "--checkpoint", self.state)
        self.assertEqual(result["first_step"], 17)
        self.assertEqual(self.state.read_bytes(), self.unbroken.read_bytes())


class Checkpoints(WithCheckpoints):
    def test_version_1_still_restarts(self):
        old = Path(__file__).parent / "data" / "wave_checkpoint_1.h5"
        report(2, "wave", *SMALL, "--steps", 40, "--restart", old, "--checkpoint", self.state)
        report(None, "wave", *SMALL, "--steps", 40, "--checkpoint", self.unbroken)
        self.assertEqual(self.state.read_bytes(), self.unbroken.read_bytes())
        for flags, phrase in ((("--spacing", 11), "another spacing"), (("--steps", 3), "at step 25")):
            result = run_app(None, "wave", *SMALL, *flags, "--restart", old)
            self.assertEqual(result.returncode, 2)
            self.assertIn(phrase, result.stderr)

    def model(self, name, shift=0):
        np = need("numpy")
        model = np.full((6, 7, 8), 1500.0)
        model[2:4, 2:4, 2 + shift : 4 + shift] = 2000
        np.save(self.folder / name, model)
        return ("--model", self.folder / name, "--sponge", 1, "--frequency", 40, "--interval", 4)

    def test_the_first_release_goes_on_with_its_series_whatever_its_names(self):
        need_library("NETCDF")
        shutil.copytree(Path(__file__).parent / "data" / "0.1", self.folder, dirs_exist_ok=True)
        flags, old, series = (*self.model("m.npy"), "--steps", 12), self.folder / "checkpoint.nc", self.folder / "s.nc"
        (self.folder / "series.xdmf").rename(series)
        result = run_app(2, "wave", *flags, "--restart", old, "--checkpoint", old, "--series", series)
        self.assertEqual((result.returncode, result.stderr.count("version 1")), (0, 1))
        report(None, "wave", *flags, "--checkpoint", self.folder / "unbroken.nc")
        self.assertEqual(old.read_bytes(), (self.folder / "unbroken.nc").read_bytes())
        files = [item.text for item in ET.parse(series).iter("DataItem") if item.get("Format") == "Binary"]
        self.assertEqual([(self.folder / file).exists() for file in files], [True] * 3)

    def test_hard_case_another_model_or_a_flipped_bit_is_refused(self):
        report(None, "wave", *self.model("m.npy"), "--steps", 8, "--checkpoint", self.state)
        moved = run_app(None, "wave", *self.model("moved.npy", 2), "--restart", self.state)
        self.assertEqual(moved.returncode, 2)
        self.assertIn("another model (--model", moved.stderr)
        with need("h5py").File(self.state) as file:
            place = file["now"].id.get_offset() + 700
        damaged = bytearray(self.state.read_bytes())
        damaged[place] ^= 1
        self.state.write_bytes(damaged)
        flags = (*self.model("m.npy"), "--steps", 9, "--restart", self.state)
        self.assertRegex(run_app(2, "wave", *flags).stderr, 'state.h5.*"now".*checksum.*--ignore-checksums')
        self.assertEqual(report(None, "wave", *flags, "--ignore-checksums")["first_step"], 8)

    def test_hard_case_no_output_replaces_an_input(self):
        flags = self.model("m.npy")
        before = (self.folder / "m.npy").read_bytes()
        (self.folder / "link.npy").symlink_to("m.npy")
        for outputs in (
            ("--traces", self.folder / "m.npy"),
            ("--checkpoint", self.folder / "link.npy"),
            ("--traces", self.state, "--checkpoint", self.folder / "." / "state.h5"),
        ):
            result = run_app(None, "wave", *flags, *outputs)
            self.assertEqual(result.returncode, 2)
            self.assertIn("would replace the file of", result.stderr)
        self.assertEqual((self.folder / "m.npy").read_bytes(), before)

    def test_a_kill_leaves_series_and_checkpoints_of_each_format_whole(self):
        need_library("NETCDF")
        need_library("LIBZIP")
        for state, series in (("c.nc", "s.nc"), ("c.npz", "s.xdmf")):
            state, series = self.folder / state, self.folder / series
            flags = (*self.model("m.npy"), "--checkpoint", state, "--series", series)
            with start_app(2, "wave", *flags, "--steps", 100000) as job:
                try:
                    deadline = time.monotonic() + 60
                    while not state.exists() and time.monotonic() < deadline:
                        time.sleep(0.2)
                    kill_one_rank(job, "parterre-wave", signal.SIGKILL)
                    job.wait(20)
                finally:
                    job.terminate()
            if series.suffix == ".nc":
                steps = need("xarray").load_dataset(state).attrs["step"] + 8
            else:
                steps = need("numpy").load(state)["attributes/step"] + 8
                self.assertGreaterEqual(len(list(ET.parse(series).iter("Time"))), steps // 4 - 2)
            report(None, "wave", *flags, "--steps", steps, "--restart", state)
            if series.suffix == ".nc":
                report(None, "wave", *self.model("m.npy"), "--steps", steps, "--series", self.folder / "unbroken.nc")
                self.assertEqual(series.read_bytes(), (self.folder / "unbroken.nc").read_bytes())
            else:
                self.assertEqual(len(list(ET.parse(series).iter("Time"))), steps // 4)

    def test_killing_one_rank_ends_the_job_and_leaves_a_whole_checkpoint(self):
        with start_app(3, "wave", *SMALL, "--steps", 100000, "--interval", 2, "--checkpoint", self.state) as job:
            try:
                deadline = time.monotonic() + 60
                while not self.state.exists() and time.monotonic() < deadline:
                    time.sleep(0.2)
                kill_one_rank(job, "parterre-wave", signal.SIGKILL)
                self.assertNotEqual(job.wait(20), 0)
            finally:
                job.terminate()
        with need("h5py").File(self.state) as file:
            steps = file.attrs["step"] + 5
        report(2, "wave", *SMALL, "--steps", steps, "--restart", self.state, "--checkpoint", self.state)
        report(None, "wave", *SMALL, "--steps", steps, "--checkpoint", self.unbroken)
        self.assertEqual(self.state.read_bytes(), self.unbroken.read_bytes())
        self.assertEqual(len(list(self.folder.iterdir())), 2)
