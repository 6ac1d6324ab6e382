import math
import signal
import time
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
