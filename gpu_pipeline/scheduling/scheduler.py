"""Spreading jobs over workers, and surviving the ones that crash, hang or vanish."""

import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace

from gpu_pipeline.analysis.jobs import Job, set_aside, stalled
from gpu_pipeline.analysis.pieces import Division, PieceResult
from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.games import JobResult
from gpu_pipeline.core.progress import Watcher
from gpu_pipeline.scheduling.backlog import Queues, Task, split
from gpu_pipeline.scheduling.divided import DividedJob, divide, most_pieces
from gpu_pipeline.scheduling.pool import WorkerHandle, WorkerPool
from gpu_pipeline.scheduling.worker import WorkerError, WorkerLostError

MAX_ATTEMPTS = 3
TICK_S = 1.0
WAIT_FOR_WORKERS_S = 900.0  # a cluster may be starting nodes, or busy with another job
REMIND_EVERY_S = 60.0


class Scheduler:
    """Hands each worker one job or piece at a time, so a fault costs that time and nothing else.

    A job that would run on alone after all others is divided into pieces.
    """

    def __init__(
        self, pool: WorkerPool, load: Callable[[Job], Job], watcher: Watcher, hang_timeout_s: float
    ) -> None:
        self._pool = pool
        self._load = load
        self._watcher = watcher
        self._hang_timeout_s = hang_timeout_s
        self._waiting: list[Task] = []
        self._divided: dict[DividedJob, Task] = {}  # each with the task that it replaces
        self._finished: deque[tuple[str, JobResult]] = deque()
        self._is_following = False
        self._starved_s = 0.0

    def results(
        self, jobs: Sequence[Job], more: Callable[[], Sequence[Job]] | None = None
    ) -> Generator[tuple[str, JobResult], None, None]:
        """Run the jobs, and yield exactly one result for each, with the job's id.

        With `more`, it asks for further jobs about once a second, and never ends.
        """
        self._is_following = more is not None
        self._add(jobs, is_alone=len(jobs) == 1 and most_pieces(jobs[0]) == 1)
        last_tick = time.monotonic() - TICK_S
        try:
            while self._waiting or self._busy() or more:
                if (elapsed_s := time.monotonic() - last_tick) >= TICK_S:
                    last_tick = time.monotonic()
                    self._add(more() if more else ())
                    # A driver that was itself held up or suspended must not blame its workers.
                    self._tick(min(elapsed_s, 3 * TICK_S))
                self._collect()
                self._hand_out()
                while self._finished:
                    yield self._finished.popleft()
            self._pool.backend.request_room(0, needs_gpu=False)
        finally:
            for worker in list(self._pool.workers):
                self._pool.stop(worker)

    def _add(self, jobs: Sequence[Job], *, is_alone: bool = False) -> None:
        for job in jobs:
            # A lone job competes with none for an engine, so its codec need not be known.
            no_decoding = None if job.decodes else "nothing is decoded"
            self._waiting.append(Task(job, is_alone or not job.decodes, no_decoding))
        if jobs:
            self._sort()

    def _sort(self) -> None:
        """Put growing games first, then pieces, then the largest, which would run on alone."""
        self._waiting.sort(
            key=lambda task: (not task.job.is_growing, not task.divided, -task.size_bytes)
        )

    def _busy(self) -> list[WorkerHandle]:
        return [worker for worker in self._pool.workers if worker.task]

    def _queues(self, *, with_probing: bool = False) -> Queues:
        decoding_bytes, waiting = 0.0, list(self._waiting)
        for worker in self._pool.workers:
            if worker.task and worker.pending == "probe" and with_probing:
                waiting.append(worker.task)
            elif worker.task and worker.slot.nvdec:
                decoding_bytes += worker.left_bytes
        return split(waiting, self._pool.engines, decoding_bytes)

    def _tick(self, elapsed_s: float) -> None:
        self._pool.refresh_nodes()
        for worker in list(self._pool.workers):
            if worker.pending and worker in self._pool.workers:
                self._check_heartbeat(worker, elapsed_s)
        self._grow_pool()
        self._watcher.working(self._progress())
        self._check_starvation(elapsed_s)

    def _progress(self) -> dict[str, tuple[float, float]]:
        at_work = [(w.task, w.heartbeat) for w in self._busy() if w.task and w.pending == "analyse"]
        progress = {task.job.id: (beat.done_s, beat.total_s) for task, beat in at_work}
        for divided, whole in self._divided.items():
            in_hand = ((t.number, beat.done_s) for t, beat in at_work if t.divided is divided)
            progress[whole.job.id] = divided.progress(in_hand)
        return progress

    def _grow_pool(self) -> None:
        pool = self._pool
        probing = sum(worker.pending == "probe" for worker in pool.workers)
        for_nvdec = probing + sum(not task.why_not_nvdec for task in self._waiting)
        pool.grow(max(for_nvdec, self._foreseen(nvdec=True)), nvdec=True)
        unplaced = pool.grow(len(self._queues(with_probing=True).cores), nvdec=False)
        pool.grow(self._foreseen(nvdec=False), nvdec=False)
        pool.backend.request_room(unplaced, needs_gpu=pool.device == "cuda")

    def _foreseen(self, *, nvdec: bool) -> int:
        """The free workers that pieces will soon need. They start now, as that takes seconds."""
        pool = self._pool
        probed = [one.task for one in pool.workers if one.task and one.pending == "probe"]
        room = pool.capacity(nvdec=nvdec)
        wholes = [task for task in (*self._waiting[:room], *probed) if not task.divided]
        pieces = sum(
            most_pieces(task.job)
            for task in (*wholes, *self._divided.values())
            if self._suits_nvdec(task) == nvdec and most_pieces(task.job) > 1
        )
        at_work = sum(one.slot.nvdec == nvdec and one.pending == "analyse" for one in pool.workers)
        return min(pieces, room) - at_work

    def _suits_nvdec(self, task: Task) -> bool:
        return bool(self._pool.engines) and not task.why_not_nvdec

    def _check_starvation(self, elapsed_s: float) -> None:
        before_s = self._starved_s
        self._starved_s = 0.0 if self._busy() or not self._waiting else before_s + elapsed_s
        if self._starved_s > WAIT_FOR_WORKERS_S:
            raise UsageError(
                f"no worker has started for {WAIT_FOR_WORKERS_S:g} s; "
                "on a cluster, `ray status` shows what holds its nodes"
            )
        if self._starved_s // REMIND_EVERY_S > before_s // REMIND_EVERY_S:
            self._watcher.notice("still waiting for a worker to start")

    def _check_heartbeat(self, worker: WorkerHandle, elapsed_s: float) -> None:
        worker.silent_s += elapsed_s
        if worker.is_overdue:
            self._pool.on_overdue(worker)
        if worker.task:
            heartbeat = worker.process.heartbeat()
            if heartbeat.beats != worker.heartbeat.beats:
                worker.heartbeat, worker.silent_s = heartbeat, 0.0
            if worker.silent_s > self._hang_timeout_s:
                self._fault(worker, worker.task, stalled(self._hang_timeout_s))

    def _collect(self) -> None:
        pending = {worker.process: worker for worker in self._pool.workers if worker.pending}
        if not pending:
            time.sleep(TICK_S / 4)
            return
        for process in self._pool.backend.wait(list(pending), TICK_S / 4):
            worker = pending[process]
            if worker not in self._pool.workers:  # its game has just failed
                continue
            try:
                reply = process.reply()
            except WorkerError as error:
                self._on_error(worker, error)
                continue
            method, task = worker.pending, worker.task
            worker.pending = worker.task = None
            if task is None:
                self._pool.on_ready(worker, *reply)
            elif method == "probe":
                task.is_probed, task.why_not_nvdec = True, reply
                self._waiting.append(task)
                self._sort()
            elif task.divided:
                self._finish_piece(worker, task.divided, task.number, reply)
            else:
                self._finish(task, reply)
                if reply.record.status == "failed":
                    self._distrust(worker)

    def _hand_out(self) -> None:
        """Give each idle worker a task of its kind, or else a codec to read, or else stop it."""
        idle = [worker for worker in self._pool.workers if not worker.pending]
        for worker in sorted(idle, key=lambda worker: not worker.slot.nvdec):
            while (task := self._next_task(worker)) and (division := self._division(task)):
                self._waiting.remove(task)
                divided = DividedJob(self._load(task.job), division)
                self._divided[divided] = replace(task, faults=[])
                self._next_step(divided)
            if task:
                threads = self._pool.threads(worker, self._rivals(task))
                work = task.piece or self._load(task.job)
                worker.call("analyse", work, worker.slot.nvdec, threads)
            elif task := next((task for task in self._waiting if not task.is_probed), None):
                worker.call("probe", task.job)
            else:
                if not self._may_need(worker):
                    self._pool.stop(worker)
                continue
            self._waiting.remove(task)
            worker.task, self._starved_s = task, 0.0
            if task.fetches:
                worker.fetched.add(task.fetches)

    def _rivals(self, task: Task) -> int:
        """How many tasks want cores while this one does, itself included."""
        tasks = [*self._waiting, *filter(None, (worker.task for worker in self._pool.workers))]
        if task.piece and task.piece.holds_up_others:
            return 1 + sum(other.divided is not task.divided for other in tasks)
        return len(tasks)

    def _next_task(self, worker: WorkerHandle) -> Task | None:
        """The first task that suits a worker. A span on S3 stays with the one that fetched it."""
        pieces = (task for task in self._waiting if task.divided)
        if own := next((task for task in pieces if task.fetches in worker.fetched), None):
            return own
        if worker.slot.nvdec:
            suited = [task for task in self._waiting if not task.why_not_nvdec]
        else:
            suited = self._queues().cores
        has_engines = bool(self._pool.engines)
        taken = {span for other in self._pool.workers for span in other.fetched}
        free = (task for task in suited if task.fetches not in taken)
        return next((task for task in free if task.is_probed or not has_engines), None)

    def _may_need(self, worker: WorkerHandle) -> bool:
        """Whether to keep an idle worker. It gives way to any of the other kind that are needed."""
        if any(other.pending == "probe" for other in self._pool.workers):
            return True
        if any(divided in self._divided for divided, _ in worker.fetched):
            return True
        kinds = {self._suits_nvdec(task) for task in self._divided.values()}
        return worker.slot.nvdec in kinds or (self._is_following and not self._waiting)

    def _division(self, task: Task) -> Division | None:
        if task.divided or most_pieces(task.job) == 1:
            return None
        workers = max(1, self._pool.capacity(nvdec=self._suits_nvdec(task)))
        left_bytes = sum(one.size_bytes for one in self._waiting)
        left_bytes += sum(int(worker.left_bytes) for worker in self._pool.workers)
        return divide(task.job, workers, left_bytes, is_following=self._is_following)

    def _next_step(self, divided: DividedJob) -> None:
        whole = self._divided[divided]
        if divided.result:
            self._drop(divided)
            whole.why_not_nvdec = whole.why_not_nvdec or next(iter(whole.faults), None)
            self._finish(whole, divided.result)
            return
        self._waiting += (
            Task(whole.job, True, whole.why_not_nvdec, divided=divided, number=number)
            for number in range(len(divided.pieces))
        )
        self._sort()

    def _drop(self, divided: DividedJob) -> None:
        del self._divided[divided]
        self._waiting = [task for task in self._waiting if task.divided is not divided]
        for worker in self._busy():
            if worker.task and worker.task.divided is divided:
                self._pool.stop(worker)

    def _finish_piece(
        self, worker: WorkerHandle, divided: DividedJob, number: int, result: PieceResult
    ) -> None:
        if result.problem:
            self._distrust(worker)
        if divided.finish(number, result):
            self._next_step(divided)

    def _finish(self, task: Task, result: JobResult) -> None:
        record = result.record
        if task.why_not_nvdec and record.route and task.job.decodes:
            reasons = dict.fromkeys(filter(None, [task.why_not_nvdec, record.route_reason]))
            result = replace(result, record=replace(record, route_reason="; ".join(reasons)))
        self._finished.append((task.job.id, result))

    def _distrust(self, worker: WorkerHandle) -> None:
        if worker.slot.gpu_share:
            self._pool.stop(worker)  # a CUDA error would fail every later game of this process

    def _on_error(self, worker: WorkerHandle, error: WorkerError) -> None:
        is_lost = isinstance(error, WorkerLostError)
        cause = f"the worker on {worker.node.machine.host} {error}" if is_lost else str(error)
        if worker.task:
            self._fault(worker, worker.task, cause)
        else:
            self._pool.on_failed_start(worker, cause, is_certain=not is_lost)

    def _fault(self, worker: WorkerHandle, task: Task, cause: str) -> None:
        self._pool.stop(worker)
        task.faults.append(cause)
        if len(task.faults) >= MAX_ATTEMPTS:
            if task.divided:
                self._drop(task.divided)
            self._finished.append((task.job.id, set_aside(task.job.game, task.faults)))
            return
        how = ""
        if worker.slot.nvdec and worker.pending == "analyse":
            task.why_not_nvdec = f"an attempt on NVDEC failed: {cause}"
            how = " with decoding on the CPU"
            if task.divided:  # so that the record says so
                self._divided[task.divided].faults.append(task.why_not_nvdec)
        self._watcher.notice(f"{task.id}: {cause}; trying again{how}")
        self._waiting.append(task)
        self._sort()
