"""Spreading games over Ray workers, and surviving the ones that crash, hang or vanish."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.games import GameResult
from gpu_pipeline.season.crew import Crew, Member
from gpu_pipeline.season.jobs import Job, set_aside, stalled
from gpu_pipeline.season.watcher import Watcher

MAX_ATTEMPTS = 3
TICK_S = 1.0
WAIT_FOR_WORKERS_S = 900.0  # a cluster may be starting nodes, or busy with another job
REMIND_EVERY_S = 60.0


class Scheduler:
    """Each worker has one game in hand, so a fault costs that game's time and nothing else."""

    def __init__(
        self, crew: Crew, load: Callable[[Job], Job], watcher: Watcher, hang_timeout_s: float
    ) -> None:
        self._crew = crew
        self._load = load
        self._watcher = watcher
        self._hang_timeout_s = hang_timeout_s
        self._waiting: deque[Job] = deque()
        self._finished: deque[GameResult] = deque()
        self._faults: defaultdict[str, list[str]] = defaultdict(list)
        self._off_nvdec: set[str] = set()
        self._unstaffed_s = 0.0

    def results(self, jobs: Sequence[Job]) -> Iterator[GameResult]:
        """Exactly one result for each job. Jobs start in the order given."""
        self._waiting.extend(jobs)
        last_tick = time.monotonic() - TICK_S
        try:
            while self._waiting or self._busy():
                if (elapsed_s := time.monotonic() - last_tick) >= TICK_S:
                    last_tick = time.monotonic()
                    # A driver that was itself held up must not blame its workers.
                    self._tick(min(elapsed_s, 3 * TICK_S))
                self._collect()
                self._hand_out()
                while self._finished:
                    yield self._finished.popleft()
        finally:
            for member in list(self._crew.members):
                self._crew.dismiss(member)

    def _busy(self) -> list[Member]:
        return [member for member in self._crew.members if member.job]

    def _tick(self, elapsed_s: float) -> None:
        if self._waiting:
            self._crew.survey(len(self._waiting) + len(self._busy()))
            self._crew.hire(len(self._waiting))
        for member in self._busy():
            self._take_pulse(member, elapsed_s)
        self._watcher.working(
            {
                m.job.game.name: (m.pulse.done_s, m.pulse.total_s)
                for m in self._crew.members
                if m.job
            }
        )
        self._mind_the_wait(elapsed_s)

    def _mind_the_wait(self, elapsed_s: float) -> None:
        before_s = self._unstaffed_s
        self._unstaffed_s = 0.0 if self._busy() or not self._waiting else before_s + elapsed_s
        if self._unstaffed_s > WAIT_FOR_WORKERS_S:
            raise UsageError(
                f"Ray has had no room for a worker for {WAIT_FOR_WORKERS_S:g} s; see `ray status`"
            )
        if self._unstaffed_s // REMIND_EVERY_S > before_s // REMIND_EVERY_S:
            self._watcher.notice("still waiting for Ray to start a worker")

    def _take_pulse(self, member: Member, elapsed_s: float) -> None:
        """Never waits: a worker stuck in native code may not answer at all."""
        import ray

        member.silent_s += elapsed_s
        if member.pulse_call and ray.wait([member.pulse_call], timeout=0)[0]:
            try:
                pulse = ray.get(member.pulse_call)
            except ray.exceptions.RayError:
                pulse = member.pulse  # its job fails too, and is dealt with there
            if pulse.beats != member.pulse.beats:
                member.pulse, member.silent_s = pulse, 0.0
            member.pulse_call = None
        if member.silent_s > self._hang_timeout_s:
            self._fault(member, stalled(self._hang_timeout_s))
        elif member.pulse_call is None:
            member.pulse_call = member.actor.pulse.remote()

    def _collect(self) -> None:
        import ray

        calls = {member.call: member for member in self._crew.members if member.call}
        if not calls:
            time.sleep(TICK_S / 4)
            return
        for call in ray.wait(list(calls), timeout=TICK_S / 4)[0]:
            member = calls[call]
            member.call = None
            try:
                answer = ray.get(call)
            except ray.exceptions.RayError as error:
                if member.job:
                    self._fault(member, _describe(error, member))
                else:
                    is_certain = isinstance(error, ray.exceptions.RayTaskError)
                    self._crew.reject(member, _describe(error, member), for_good=is_certain)
            else:
                if member.job:
                    self._finish(member, answer)
                else:
                    self._crew.welcome(member, *answer)

    def _hand_out(self) -> None:
        for member in [member for member in self._crew.members if member.call is None]:
            if not self._waiting:
                self._crew.dismiss(member)
                continue
            job = self._waiting.popleft()
            member.is_nvdec = job.game.name not in self._off_nvdec and self._crew.has_free_nvdec(
                member
            )
            member.job, member.silent_s, member.pulse_call = job, 0.0, None
            member.pulse = replace(member.pulse, done_s=0.0, total_s=0.0)
            member.call = member.actor.work.remote(self._load(job), nvdec=member.is_nvdec)
            self._unstaffed_s = 0.0

    def _finish(self, member: Member, result: GameResult) -> None:
        record = result.record
        if record.game in self._off_nvdec:
            reason = f"an attempt on NVDEC failed: {self._faults[record.game][0]}"
            result = replace(result, record=replace(record, route_reason=reason))
        self._finished.append(result)
        member.job = None
        if record.status == "failed" and member.slot.gpu_share:
            self._crew.dismiss(member)  # a CUDA error would fail every later game of this process

    def _fault(self, member: Member, cause: str) -> None:
        job = member.job
        assert job is not None
        self._crew.dismiss(member)
        faults = self._faults[job.game.name]
        faults.append(cause)
        if len(faults) >= MAX_ATTEMPTS:
            self._finished.append(set_aside(job.game, faults))
            return
        if member.is_nvdec:
            self._off_nvdec.add(job.game.name)
        how = " with decoding on the CPU" if member.is_nvdec else ""
        self._watcher.notice(f"{job.game.name}: {cause}; trying again{how}")
        self._waiting.appendleft(job)


def _describe(error: Exception, member: Member) -> str:
    from ray.exceptions import OutOfMemoryError, RayTaskError

    if isinstance(error, RayTaskError):
        return f"{type(error.cause).__name__}: {error.cause}"
    if isinstance(error, OutOfMemoryError):
        return f"{member.node.host} ran out of memory"
    return f"the worker on {member.node.host} died"
