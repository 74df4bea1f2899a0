"""How many workers a machine gets, and each one's share of its cores and GPUs."""

import math
from dataclasses import dataclass

from gpu_pipeline.core.games import DeviceChoice

WORKER_BYTES = 1.5e9

# Decode engines by Ray's name for the GPU. One stream uses one engine.
NVDEC_ENGINES = {
    "B200": 7, "H200": 7, "H100": 7, "A100": 5, "A30": 4, "L4": 4, "L40": 3, "L40S": 3, "V100": 1,
}  # fmt: skip
USUAL_NVDEC_ENGINES = 2
WORKERS_PER_NVDEC_STREAM = 2  # one on an engine and one on a core; each needs GPU memory


@dataclass(frozen=True, kw_only=True)
class Machine:
    cores: int
    memory_bytes: float
    gpus: int = 0
    gpu_model: str = ""

    @property
    def nvdec_streams(self) -> int:
        """For each GPU: one more than its engines, since a game pauses between batches."""
        return NVDEC_ENGINES.get(self.gpu_model.split("-")[0], USUAL_NVDEC_ENGINES) + 1


@dataclass(frozen=True)
class Slot:
    """One worker's resources."""

    cores: int
    gpu_share: float = 0.0


def plan_slots(machine: Machine, games: int, device: DeviceChoice) -> list[Slot]:
    """One worker a core while games and memory last, GPU workers first. Fewer get more threads."""
    fitting = max(1, int(machine.memory_bytes // WORKER_BYTES))
    count = min(games, machine.cores, fitting)
    gpus = 0 if device == "cpu" else machine.gpus
    on_gpu = min(count, gpus * machine.nvdec_streams * WORKERS_PER_NVDEC_STREAM)
    if device == "cuda":
        count = on_gpu
    if not count:
        return []
    # Ray counts in ten-thousandths and never splits a share over two GPUs.
    share = 10_000 // math.ceil(on_gpu / gpus) / 10_000 if on_gpu else 0.0
    cores, spare = divmod(machine.cores, count)
    return [Slot(cores + (at < spare), share if at < on_gpu else 0.0) for at in range(count)]
