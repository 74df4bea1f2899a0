"""Where jobs are done: one in the calling process, several on Ray."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

from gpu_pipeline.core.cores import usable_cores
from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.games import GameResult
from gpu_pipeline.season.crew import Crew
from gpu_pipeline.season.in_process import analyse_here
from gpu_pipeline.season.jobs import Analyst, Job
from gpu_pipeline.season.ray_session import ray_session
from gpu_pipeline.season.scheduler import Scheduler
from gpu_pipeline.season.watcher import Watcher


@dataclass(frozen=True, kw_only=True)
class Placement:
    address: str | None
    workers: int | None
    hang_timeout_s: float


def dispatch(
    jobs: Sequence[Job], load: Callable[[Job], Job], placement: Placement, watcher: Watcher
) -> Generator[GameResult, None, None]:
    """One result for each job. `load` completes a job just before it starts."""
    if len(jobs) == 1 and not placement.address:
        yield analyse_here(load(jobs[0]), Analyst, watcher, placement.hang_timeout_s)
    elif jobs:
        settings = jobs[0].settings
        asked_for = min(placement.workers or 0, len(jobs))
        with ray_session(placement.address, cores=max(usable_cores(), asked_for)) as environment:
            crew = Crew(settings, Analyst, environment, placement.workers, watcher.notice)
            crew.survey(len(jobs))
            if settings.device == "cuda" and not crew.nodes:
                raise UsageError("--device cuda needs a GPU, and no node of this Ray has one")
            # The largest go first, or one of them would run on alone at the end.
            ordered = sorted(jobs, key=lambda job: -job.game.size_bytes)
            yield from Scheduler(crew, load, watcher, placement.hang_timeout_s).results(ordered)
