"""The long-lived process that analyses games: a Ray actor, here still a plain class."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from gpu_pipeline import __version__
from gpu_pipeline.core.games import GameResult, Settings
from gpu_pipeline.season.jobs import Job, Progress

MakeAnalyst = Callable[[Settings], Callable[[Job, Progress], GameResult]]


@dataclass
class Pulse:
    """Signs of life. A game hangs when `beats` stops rising, however long the game is."""

    beats: int = 0
    done_s: float = 0.0
    total_s: float = 0.0

    def beat(self, done_s: float, total_s: float) -> None:
        self.beats += 1
        self.done_s, self.total_s = done_s, total_s


class Worker:
    """`pulse` is answered by a second thread while `work` is busy."""

    def __init__(self) -> None:
        self._pulse = Pulse()

    def start(
        self,
        make_analyst: MakeAnalyst,
        settings: Settings,
        threads: int,
        environment: Mapping[str, str],
    ) -> tuple[str, str]:
        """Returns this machine's release of highlights and the GPU that Ray has given us."""
        os.environ.update(environment, OMP_NUM_THREADS=str(threads))
        self._analyst = make_analyst(settings)
        return __version__, os.environ.get("CUDA_VISIBLE_DEVICES", "")

    def work(self, job: Job, *, nvdec: bool) -> GameResult:
        os.environ["HIGHLIGHTS_NVDEC"] = str(int(nvdec))
        self._pulse.beat(0.0, 0.0)
        return self._analyst(job, self._pulse.beat)

    def pulse(self) -> Pulse:
        return self._pulse
