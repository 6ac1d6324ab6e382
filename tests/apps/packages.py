"""Other people's readers and writers. Tests skip without them, unless DEMAND_PACKAGES is set."""

import importlib
import os
import tempfile
import unittest
from pathlib import Path


def need(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        if os.environ.get("DEMAND_PACKAGES"):
            raise
        raise unittest.SkipTest(f"needs the Python package {name}") from None


def need_library(name):
    if name not in os.environ["PARTERRE_LIBRARIES"] and not os.environ.get("DEMAND_PACKAGES"):
        raise unittest.SkipTest(f"built without {name}")


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="données & essai: ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
