"""Starts programs under the MPI launcher, for the scripts that measure and check."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TextIO

GRACE_SECONDS = 2


class RunError(Exception):
    """A program failed, gave a wrong result or ran out of time. `status` is None unless it exited."""

    def __init__(self, reason: str, output: str = "", status: int | None = None) -> None:
        super().__init__(f"{reason}\n{output}".strip())
        self.reason, self.output, self.status = reason, output, status


def end_session(leader: subprocess.Popen[bytes]) -> None:
    """Lets a launcher end its remote ranks, then kills what is left here: each rank has its own process group."""
    with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
        os.killpg(leader.pid, signal.SIGTERM)
        leader.wait(GRACE_SECONDS)
    for process in (int(entry.name) for entry in Path("/proc").glob("[0-9]*")):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if os.getsid(process) == leader.pid:
                os.killpg(os.getpgid(process), signal.SIGKILL)
    # A process that hangs within a driver may outlast even that.
    with contextlib.suppress(subprocess.TimeoutExpired):
        leader.wait(GRACE_SECONDS)


@dataclass(frozen=True)
class Launcher:
    """With a `deadline`, on the monotonic clock, nothing that a program started outlives it."""

    deadline: float | None = None
    log: TextIO | None = None

    def run(self, ranks: int | None, words: list[str], *variables: str) -> str:
        """Gives the output. Each rank gets one thread, as the baselines have no more. None needs no launcher."""
        launcher = [*shlex.split(os.environ.get("PARTERRE_LAUNCHER", "mpirun -n")), str(ranks)] if ranks else []
        line = [*launcher, "env", "OMP_NUM_THREADS=1", *variables, *words]
        status, output, errors = self.execute(line)
        if self.log:
            print(f"$ {shlex.join(line)}\n{output}{errors}", file=self.log, flush=True)
        if status != 0:
            ending = "ran out of time" if status is None else f"ended with status {status}"
            raise RunError(f"{shlex.join([Path(words[0]).name, *words[1:]])} {ending}", output + errors, status)
        return output

    def launch(self, ranks: int | None, folder: Path, command: str, *variables: str) -> str:
        program, *arguments = command.split()
        return self.run(ranks, [str(folder / program), *arguments], *variables)

    def execute(self, line: list[str]) -> tuple[int | None, str, str]:
        # Files, because a pipe stays open for as long as any descendant lives.
        with tempfile.TemporaryDirectory() as folder:
            paths = Path(folder, "output"), Path(folder, "errors")
            with paths[0].open("w") as output, paths[1].open("w") as errors:
                # A signal waits until there is a `finally` that ends the program.
                mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
                unblock = partial(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
                try:
                    process = subprocess.Popen(
                        line,
                        stdin=subprocess.DEVNULL,
                        stdout=output,
                        stderr=errors,
                        start_new_session=self.is_timed,
                        preexec_fn=unblock,
                    )
                except OSError as error:
                    unblock()
                    raise RunError(f"cannot start {line[0]}: {error.strerror}; set PARTERRE_LAUNCHER") from error
            try:
                unblock()
                status = process.wait(None if self.deadline is None else self.deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                status = None
            finally:
                if self.is_timed:
                    end_session(process)
            return status, paths[0].read_text(errors="replace"), paths[1].read_text(errors="replace")

    @property
    def is_timed(self) -> bool:
        return self.deadline is not None


def launch(ranks: int | None, folder: Path, command: str, *variables: str) -> str:
    """For scripts that end at the first failure."""
    try:
        return Launcher().launch(ranks, folder, command, *variables)
    except RunError as error:
        sys.exit(str(error))
