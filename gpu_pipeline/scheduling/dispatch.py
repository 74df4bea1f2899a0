"""Choosing the backend for a run: child processes for a few jobs, Ray for a season."""

import importlib.util
import os
import sys
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from gpu_pipeline.analysis.jobs import GameAnalyser, Job
from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.games import DeviceChoice, JobResult
from gpu_pipeline.core.progress import Watcher
from gpu_pipeline.core.system import usable_cores
from gpu_pipeline.scheduling.divided import most_pieces
from gpu_pipeline.scheduling.hardware import installed_gpus
from gpu_pipeline.scheduling.local import LocalBackend
from gpu_pipeline.scheduling.pool import WorkerPool
from gpu_pipeline.scheduling.scheduler import Scheduler
from gpu_pipeline.scheduling.worker import Backend

MAX_RAY_LOSSES = 3  # in a row, with no job finished in between
FOLLOWED_AT_ONCE = 1000  # no limit in practice


@dataclass(frozen=True, kw_only=True)
class Placement:
    address: str | None
    workers: int | None
    hang_timeout_s: float
    device: DeviceChoice


def dispatch(
    jobs: Sequence[Job],
    load: Callable[[Job], Job],
    placement: Placement,
    watcher: Watcher,
    more: Callable[[], Sequence[Job]] | None = None,
) -> Generator[JobResult, None, None]:
    """Run the jobs, yielding one result each. `load` completes a job just before it starts.

    With `more`, which is asked for further jobs about once a second, it never ends.
    """
    left, losses = {job.id: job for job in jobs}, 0
    cores = max(usable_cores(), min(placement.workers or 0, len(jobs)))

    def arrivals() -> Sequence[Job]:
        arrived = more() if more else ()
        left.update((job.id, job) for job in arrived)
        return arrived

    def run_on(backend: Backend, environment: Mapping[str, str]) -> Iterator[JobResult]:
        nonlocal losses
        pool = WorkerPool(
            backend=backend,
            make_analyser=GameAnalyser,
            device=placement.device,
            jobs=FOLLOWED_AT_ONCE if more else sum(map(most_pieces, left.values())),
            notice=watcher.notice,
            nvdec=os.environ.get("HIGHLIGHTS_NVDEC") != "0",
            limit=placement.workers,
            environment=environment,
        )
        pool.refresh_nodes()
        if pool.device == "cuda" and not pool.nodes:
            if not placement.address:
                raise UsageError('`device="cuda"` needs a GPU, and none is visible on this machine')
            watcher.notice("no node of this Ray has a GPU; waiting for its autoscaler to add one")
        scheduler = Scheduler(pool, load, watcher, placement.hang_timeout_s)
        with closing(scheduler.results(list(left.values()), more and arrivals)) as results:
            for job_id, result in results:
                del left[job_id]
                losses = 0
                yield result

    if not jobs and not more:
        return
    if not _needs_ray(len(jobs), placement, watcher):
        yield from run_on(LocalBackend(cores), {})
        return
    from gpu_pipeline.scheduling.ray_backend import RayBackend
    from gpu_pipeline.scheduling.ray_session import RayLostError, ray_session

    while left or more:
        try:
            with ray_session(placement.address, cores=cores, notice=watcher.notice) as session:
                yield from run_on(RayBackend(session), session.environment)
        except RayLostError as error:
            losses += 1
            if losses == MAX_RAY_LOSSES:
                raise RayLostError(
                    f"{error}, {losses} times in a row; is the machine out of memory? "
                    "Finished games are stored; repeat the command to go on"
                ) from error
            watcher.notice(f"{error}; starting it again")


def _needs_ray(jobs: int, placement: Placement, watcher: Watcher) -> bool:
    """Ray takes seconds to start, which jobs that can all begin at once on one GPU are spared."""
    is_running = (ray := sys.modules.get("ray")) and ray.is_initialized()
    at_once = 1 if is_running or installed_gpus() > 1 else placement.workers or usable_cores()
    if jobs <= at_once and not placement.address:
        return False
    if importlib.util.find_spec("ray"):
        return True
    if placement.address:
        raise UsageError("`address=` needs Ray, which is not installed")
    watcher.notice("Ray is not installed, so the games run in child processes, on one GPU at most")
    return False
