"""Runs the test modules named on the command line, or skips them if their back end has no device."""

import os
import sys
import unittest

from launch import run_app

SKIPPED = 77

if os.environ.get("SKIP_WITHOUT_DEVICE"):
    probe = run_app(None, "info")
    if "has no device" in probe.stderr:
        print("skipped:", probe.stderr)
        sys.exit(SKIPPED)
unittest.main(module=None, verbosity=2)
