"""How many cores this process may use."""

import os
from contextlib import suppress
from pathlib import Path


def usable_cores() -> int:
    """The cores that affinity (taskset, Slurm) and a container's quota leave to this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return max(1, min(cores or 1, int(quota) // int(period)))
    return cores or 1
