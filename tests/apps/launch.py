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


def start_app(ranks, name, *arguments, stderr=subprocess.DEVNULL):
    command = [*MPIEXEC, str(ranks), APPS / f"parterre-{name}", *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=stderr)


def descendants(process):
    for task in Path(f"/proc/{process}/task").iterdir():
        for child in (task / "children").read_text().split():
            yield int(child)
            yield from descendants(child)


def kill_one_rank(job, program, signal):
    ranks = [each for each in descendants(job.pid) if Path(f"/proc/{each}/comm").read_text().strip() == program]
    os.kill(ranks[-1], signal)
