"""Starts the programs of the build that CTest names in the environment."""

import json
import os
import shlex
import subprocess
from pathlib import Path

BUILD = Path(os.environ["BUILD_DIR"])
MPIEXEC = shlex.split(os.environ["MPIEXEC"])
APPS = BUILD / os.environ.get("APP_DIR", "bin")


def launch(ranks, program, *arguments, env=None, timeout=300, cwd=None):
    """Runs under mpirun, or alone if ranks is None."""
    prefix = [] if ranks is None else [*MPIEXEC, str(ranks)]
    return subprocess.run(
        [*prefix, str(program), *map(str, arguments)],
        env={**os.environ, **(env or {})},
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )


def run_app(ranks, name, *arguments, env=None):
    return launch(ranks, APPS / f"parterre-{name}", *arguments, env=env)


def report(ranks, name, *arguments, env=None):
    result = run_app(ranks, name, *arguments, "--json", env=env)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
