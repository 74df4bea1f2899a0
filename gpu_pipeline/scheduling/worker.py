"""The long-lived process that analyses games, and how the driver talks to one."""

import gc
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from gpu_pipeline import __version__
from gpu_pipeline.analysis.jobs import GameAnalyser, GpuStatus, Job
from gpu_pipeline.analysis.pieces import Piece, PieceResult
from gpu_pipeline.core.games import JobResult
from gpu_pipeline.decoding.routes import has_library
from gpu_pipeline.scheduling.hardware import Machine, Slot, installed_gpus

MakeAnalyser = Callable[[], GameAnalyser]


@dataclass(frozen=True)
class Heartbeat:
    """A worker's progress. A job hangs when `beats` stops rising, however long the job is."""

    beats: int = 0
    done_s: float = 0.0
    total_s: float = 0.0


class Worker:
    """Analyses games. A second thread answers `heartbeat` while another method is busy."""

    def __init__(self) -> None:
        self._heartbeat = Heartbeat()

    def start(
        self, make_analyser: MakeAnalyser, uses_gpu: bool, environment: Mapping[str, str]
    ) -> tuple[str, GpuStatus]:
        """Set the worker up. Returns its machine's release of highlights and its GPU's state."""
        os.environ.update(environment)
        if not uses_gpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""  # so it makes no CUDA context
        gc.disable()  # importing torch makes many objects and no garbage
        self._analyser = make_analyser()
        gc.freeze()
        gc.enable()
        return __version__, self._analyser.check_gpu() if uses_gpu else _unlisted_gpu()

    def probe(self, job: Job) -> str | None:
        return self._analyser.why_not_nvdec(job)

    def analyse(self, work: Job | Piece, nvdec: bool, threads: int) -> JobResult | PieceResult:
        self._beat(0.0, 0.0)
        if isinstance(work, Piece):
            return self._analyser.analyse_piece(work, self._beat, nvdec=nvdec, threads=threads)
        return self._analyser.analyse(work, self._beat, nvdec=nvdec, threads=threads)

    def heartbeat(self) -> Heartbeat:
        return self._heartbeat

    def _beat(self, done_s: float, total_s: float) -> None:
        self._heartbeat = Heartbeat(self._heartbeat.beats + 1, done_s, total_s)


def _unlisted_gpu() -> GpuStatus:
    """Say why a card in this machine is unused, should the backend list none."""
    if not installed_gpus():
        return GpuStatus()
    if has_library("libcuda.so.1"):
        return GpuStatus(problem="Ray does not list it among the node's resources")
    return GpuStatus(problem="libcuda.so.1 cannot be loaded; add its folder to LD_LIBRARY_PATH")


class WorkerError(Exception):
    """A worker's method raised an exception."""


class WorkerLostError(WorkerError):
    """A worker's process is gone. The message says how: "died", "ran out of memory"."""


class WorkerProcess(Protocol):
    """The driver's end of a Worker, with one call at a time. No method waits for the worker."""

    def call(self, method: str, *arguments: object) -> None: ...

    def reply(self) -> Any:
        """The result of a call that has ended, or its WorkerError."""

    def heartbeat(self) -> Heartbeat:
        """The latest to have arrived."""

    def kill(self) -> None: ...


class Backend(Protocol):
    """Where workers run."""

    def machines(self) -> dict[str, Machine]:
        """The live nodes, by id."""

    def spawn(self, node_id: str, slot: Slot) -> WorkerProcess: ...

    def wait(self, processes: Sequence[Any], timeout_s: float) -> list[Any]:
        """Those of its processes whose call has ended, as soon as there is one."""

    def request_room(self, workers: int, *, needs_gpu: bool) -> None:
        """Say how many more workers there is work for than the nodes have room for."""
