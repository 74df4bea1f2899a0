"""How many workers a machine has room for, and each one's share of its cores and GPUs."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

WORKER_BYTES = 1.5e9

# Decode engines by the GPU's model. One session uses one engine at a time.
NVDEC_ENGINES = {"B200": 7, "H200": 7, "H100": 7, "A100": 5, "A30": 4, "L4": 4, "L40": 3, "L40S": 3}
USUAL_NVDEC_ENGINES = 2
SESSIONS_PER_ENGINE = 2  # a session leaves its engine idle while it reads, and handles sound
SESSION_CORES = 0.25


@dataclass(frozen=True, kw_only=True)
class Machine:
    host: str = ""
    cores: int
    memory_bytes: float
    gpus: int = 0
    gpu_model: str = ""

    @property
    def nvdec_engines(self) -> int:
        """The number of decode engines over all its GPUs."""
        words = re.findall(r"\w+", self.gpu_model)
        known = (NVDEC_ENGINES[word] for word in words if word in NVDEC_ENGINES)
        return self.gpus * next(known, USUAL_NVDEC_ENGINES)

    @property
    def max_workers(self) -> int:
        """The most workers that its memory holds."""
        return max(1, int(self.memory_bytes // WORKER_BYTES))

    @property
    def max_sessions(self) -> int:
        """The most NVDEC sessions at once. They leave a core for games that NVDEC cannot decode."""
        cores = self.cores - 1 if self.cores > 1 else self.cores
        return min(self.nvdec_engines * SESSIONS_PER_ENGINE, int(cores / SESSION_CORES))


@dataclass(frozen=True)
class Slot:
    """What one worker reserves. It decodes either in an NVDEC session or on a core."""

    nvdec: bool = False
    gpu_share: float = 0.0

    @property
    def cores(self) -> float:
        return SESSION_CORES if self.nvdec else 1.0


def installed_gpus() -> int:
    """The NVIDIA cards in this machine, whether or not they can be used."""
    return len(list(Path("/dev").glob("nvidia[0-9]*")))


def are_gpus_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")


def gpu_share(machine: Machine, workers: int) -> float:
    """The share with which that many workers spread evenly: Ray fills one GPU before the next."""
    # Ray counts in ten-thousandths and never splits a share over two GPUs.
    return 10_000 // math.ceil(workers / machine.gpus) / 10_000


def has_room(machine: Machine, taken: Sequence[Slot], slot: Slot) -> bool:
    """Whether the machine's cores, memory and decode engines allow one more worker."""
    slots = [*taken, slot]
    return (
        sum(one.cores for one in slots) <= machine.cores
        and len(slots) <= machine.max_workers
        and (not slot.nvdec or sum(one.nvdec for one in slots) <= machine.max_sessions)
    )
