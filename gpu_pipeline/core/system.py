"""What a process asks of the operating system: cores, memory, time and atomic writes."""

import ctypes
import os
import secrets
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import perf_counter

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def usable_cores() -> int:
    """The cores that affinity (taskset, Slurm) and a container's quota leave to this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return max(1, min(cores or 1, int(quota) // int(period)))
    return cores or 1


def usable_memory_bytes() -> int:
    """The machine's memory, or a container's limit if that is lower."""
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        return min(memory_bytes, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory_bytes


def release_freed_memory() -> None:
    """Give freed memory back. glibc would keep it for the thread that freed it."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def reuse_freed_memory() -> None:
    """Keep freed memory, in a short process. glibc would fault in each large array anew."""
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(M_TRIM_THRESHOLD, 1 << 30)
        set_option(M_MMAP_THRESHOLD, 1 << 25)


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a hidden sibling with the same suffix. It replaces `target` if all goes well."""
    unfinished = target.with_name(f".unfinished-{secrets.token_hex(6)}{target.suffix}")
    try:
        yield unfinished
        with unfinished.open("rb") as written:
            os.fsync(written.fileno())
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


class Stopwatch:
    """Adds up one thread's time by stage. A stage inside another is not counted twice."""

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self._running: str | None = None
        self._since_s = 0.0

    def switch(self, name: str | None) -> str | None:
        """Count time towards this stage from now on, and return the one that was running."""
        now_s, previous = perf_counter(), self._running
        if previous:
            self.seconds[previous] += now_s - self._since_s
        self._running, self._since_s = name, now_s
        return previous

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Time a long stage, and give back the memory that it has freed."""
        with self.stage(name):
            yield
            release_freed_memory()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        previous = self.switch(name)
        try:
            yield
        finally:
            self.switch(previous)


def decode_text(content: bytes) -> str:
    """Read UTF-8, UTF-16 or Western European text. Raises UnicodeDecodeError for broken UTF-16."""
    import ftfy  # listing needs none of it

    return ftfy.guess_bytes(content)[0].removeprefix("\ufeff")


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, so that a reader never sees half of it."""
    with atomic_path(path) as unfinished:
        unfinished.write_bytes(text.encode())
