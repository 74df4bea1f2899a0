"""What a whole process costs, start-up included."""

import compileall
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import gpu_pipeline


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float


def program(name: str) -> Path:
    """A command installed beside this Python."""
    return Path(sys.executable).with_name(name)


def all_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def cache_in_memory(path: Path) -> None:
    """Read a file through, so that whichever tool comes first does not pay for the disk."""
    with path.open("rb") as file:
        while file.read(1 << 22):
            pass


def cost_of(*command: object, cores: Sequence[int] = ()) -> Cost:
    """Run a command to its end, held to those cores if any are given."""
    # As an installation does, even where Python is told to write no bytecode.
    compileall.compile_dir(Path(gpu_pipeline.__file__).parent, quiet=1)
    held = ["taskset", "--cpu-list", ",".join(map(str, cores))] if cores else []
    started = time.perf_counter()
    process = subprocess.Popen(
        [*held, *map(str, command)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    messages = process.stderr.read().decode(errors="replace")
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed:\n{messages}")
    wall_s = time.perf_counter() - started
    return Cost(usage.ru_utime + usage.ru_stime, wall_s, usage.ru_maxrss / 1024)


def cost_of_run(source: Path | str, *options: str, cores: Sequence[int] = ()) -> Cost:
    """`highlights run` on the CPU, into a new archive."""
    with tempfile.TemporaryDirectory() as archive:
        run = (program("highlights"), "run", source, "--out", archive, "--device", "cpu")
        return cost_of(*run, *options, cores=cores)


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(":")[1] for line in lines if "model name" in line), platform.machine())
    return f"{len(all_cores())} cores of {model.strip()}"
