import unittest

from launch import report, run_app

# With the arguments that each needs.
APPS = {
    "cavity": ["--size", 4],
    "conduction": ["--size", 10],
    "ft": ["--size", "4x4x4"],
    "himeno": [],
    "heat": [],
    "info": [],
    "lbm": ["--steps", 1],
    "mg": [],
    "prk": ["transpose"],
    "shallow-water": ["--time", 1],
    "wave": ["--steps", 1],
    "weather": ["--time", 1],
}


class CommandLine(unittest.TestCase):
    def expect_error(self, status, ranks, app, arguments, *phrases, env=None):
        with self.subTest(app=app, arguments=arguments, env=env):
            result = run_app(ranks, app, *arguments.split(), env=env)
            self.assertEqual(result.returncode, status, result.stderr)
            self.assertEqual(result.stdout, "")
            self.assertEqual(result.stderr.count(f"parterre-{app}: "), 1, result.stderr)
            for phrase in phrases:
                self.assertIn(phrase, result.stderr)

    def test_help_and_version_are_printed_once(self):
        for app in APPS:
            result = run_app(2, app, "--help")
            self.assertEqual((result.returncode, result.stdout.count("--backend")), (0, 1))
            self.assertRegex(run_app(None, app, "--version").stdout, rf"^parterre-{app} \d+\.\d+\.\d+\n$")

    def test_every_report_has_the_common_keys(self):
        for app, arguments in APPS.items():
            keys = report(None, app, *arguments).keys()
            self.assertLessEqual({"backend", "device", "ranks", "nodes", "transport", "seconds", "verified"}, keys)

    def test_bad_usage(self):
        self.expect_error(2, 3, "himeno", "--sise M", '"--sise"', "--help")
        self.expect_error(2, None, "himeno", "--size XXL", "XS|S|M|L|XL")
        self.expect_error(2, None, "himeno", "--size", "--size")
        self.expect_error(2, None, "himeno", "--iterations 0", "from 1")
        self.expect_error(2, None, "info", "--backend vulkan", "auto|cuda|hip|opencl|host")
        self.expect_error(2, 2, "heat", "--size 0x8", "at least 1")
        self.expect_error(2, None, "heat", "--size=8x-8", "at least 1")
        self.expect_error(2, None, "heat", "--size 8", "2 or 3 whole numbers")
        self.expect_error(2, None, "heat", "--size 8x8 --nodes 1x1x1", "node grid 1x1x1")
        self.expect_error(2, None, "heat", "--fuse 0", "auto, or a whole number")
        self.expect_error(2, None, "heat", "--fuse 2 --engine loop", "--engine stencil")
        self.expect_error(2, None, "wave", "--spacing nan", "above 0")
        self.expect_error(2, None, "wave", "--time-step 1", "unstable", "0.003")
        self.expect_error(2, None, "wave", "--size 30x30x30", "thinner --sponge")
        self.expect_error(1, 2, "heat", "--output /no/such/a.npy", "/no/such/a.npy")
        self.expect_error(2, None, "prk", "--size 8", "kernel is required")
        self.expect_error(2, 2, "prk", "stencil --size 8 --radius 4", "no interior", "twice the --radius")
        self.expect_error(2, 3, "himeno", "--nodes 2x2x1", "4 nodes", "3 ranks", "mpirun -n 4")

    def test_bad_variables(self):
        self.expect_error(2, 2, "info", "", "PARTERRE_BACKEND", "auto, cuda", env={"PARTERRE_BACKEND": "gpu"})
        self.expect_error(2, None, "info", "", "auto, direct, staged", env={"PARTERRE_TRANSPORT": "rdma"})

    def test_requests_that_cannot_be_served(self):
        self.expect_error(1, 2, "heat", "--size 100000x100000x1000", 'array "u"', "too big", "smaller size")
        refusals = [run_app(None, "info", "--backend", name) for name in ("cuda", "hip")]
        self.assertTrue(any(each.returncode == 1 and "not in this build" in each.stderr for each in refusals))

    def test_info_lists_the_attributes_of_every_device(self):
        devices = report(2, "info", "--devices")["devices"]
        self.assertEqual((devices[-1]["backend"], devices[-1]["memory_clock"]), ("host", None))
        for device in devices:
            self.assertEqual(len(device), 7 + 43)
            self.assertGreaterEqual(device["max_threads_per_block"], 256)
        self.assertRegex(run_app(None, "info", "--devices").stdout, r"\nmax texture 3d depth +n/a\n")

    def test_info_describes_every_rank(self):
        places = report(3, "info", env={"PARTERRE_TRANSPORT": "staged"})["placements"]
        self.assertEqual([place["rank"] for place in places], [0, 1, 2])
        for place in places:
            self.assertRegex(place["cpus"], r"^\d")
            self.assertEqual((place["transport"], place["transport_reason"]), ("staged", "set by PARTERRE_TRANSPORT"))
            self.assertTrue(place["host"] and place["device"] and place["device_reason"] and place["backend_reason"])
