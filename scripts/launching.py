"""What the measuring scripts share."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from pathlib import Path


def launch(ranks: int | None, folder: Path, command: str, *variables: str) -> str:
    """Gives the output. Each rank gets one thread, as the baselines have no more. None needs no launcher."""
    program, *arguments = command.split()
    launcher = [*shlex.split(os.environ.get("PARTERRE_LAUNCHER", "mpirun -n")), str(ranks)] if ranks else []
    line = [*launcher, "env", "OMP_NUM_THREADS=1", *variables, str(folder / program), *arguments]
    result = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{command} failed:\n{result.stderr}")
    return result.stdout
