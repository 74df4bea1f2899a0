"""The jobs that wait, and which of them go to NVDEC and which to cores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gpu_pipeline.analysis.jobs import Job
from gpu_pipeline.analysis.pieces import Piece
from gpu_pipeline.media.sources import is_remote
from gpu_pipeline.scheduling.divided import DividedJob

# An estimate: on 1080p H.264 an engine is rated at 40 times real time, and a core does about 10.
CORES_PER_ENGINE = 4


@dataclass(eq=False)
class Task:
    """A job or one piece of it, with what the run has learnt about it."""

    job: Job
    is_probed: bool = False
    why_not_nvdec: str | None = None
    faults: list[str] = field(default_factory=list)
    divided: DividedJob | None = None
    number: int = 0  # among the pieces of `divided`

    @property
    def piece(self) -> Piece | None:
        return self.divided.pieces[self.number] if self.divided else None

    @property
    def id(self) -> str:
        return self.piece.id if self.piece else self.job.id

    @property
    def fetches(self) -> tuple[DividedJob, float] | None:
        """For a piece of a game on S3, the game and the start of the span that it reads."""
        if not self.divided or not is_remote(self.job.game.source):
            return None
        return self.divided, self.divided.pieces[self.number].chunk.span[0]

    @property
    def size_bytes(self) -> int:
        return self.job.game.size_bytes // (len(self.divided.pieces) if self.divided else 1)


class Queues(NamedTuple):
    """The tasks for NVDEC and for cores, in starting order. Unprobed ones count as NVDEC's."""

    nvdec: list[Task]
    cores: list[Task]


def split(waiting: Sequence[Task], engines: int, decoding_bytes: float) -> Queues:
    """Share out the waiting tasks, given the engines and the bytes left of the games on them.

    Cores get what NVDEC cannot decode, and then the smallest games, as long as a core would
    finish one before the engines finish all. So near a run's end NVDEC gets all that it can take.
    """
    if not engines:
        return Queues([], list(waiting))
    nvdec = [task for task in waiting if not task.why_not_nvdec]
    cores = [task for task in waiting if task.why_not_nvdec]
    left_bytes = decoding_bytes + sum(task.size_bytes for task in nvdec)
    while nvdec and CORES_PER_ENGINE * nvdec[-1].size_bytes < left_bytes / engines:
        left_bytes -= nvdec[-1].size_bytes
        cores.append(nvdec.pop())
    return Queues(nvdec, cores)
