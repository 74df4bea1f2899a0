"""The pool of workers on a backend's nodes, as nodes come and go."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from gpu_pipeline import __version__
from gpu_pipeline.analysis.jobs import GpuStatus
from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.games import DeviceChoice
from gpu_pipeline.scheduling.backlog import Task
from gpu_pipeline.scheduling.divided import DividedJob
from gpu_pipeline.scheduling.hardware import (
    SESSION_CORES,
    SESSIONS_PER_ENGINE,
    Machine,
    Slot,
    are_gpus_hidden,
    gpu_share,
    has_room,
)
from gpu_pipeline.scheduling.worker import Backend, Heartbeat, MakeAnalyser, WorkerProcess

MAX_FAILED_STARTS = 8  # in a row, beyond one for each of the node's cores
START_OVERDUE_S = 60.0  # another job may hold what a worker waits for, so others take its work


@dataclass(eq=False)
class Node:
    id: str
    machine: Machine
    has_nvdec: bool
    gpu_worker_limit: float = math.inf  # lowered when a worker cannot use the GPU
    failed_starts: int = 0
    problem: str | None = None  # why it gets no more workers
    notices: set[str] = field(default_factory=set)


@dataclass(eq=False)
class WorkerHandle:
    """The driver's view of one worker."""

    node: Node
    slot: Slot
    process: WorkerProcess
    pending: str | None = None  # the Worker method that it is busy with
    task: Task | None = None
    heartbeat: Heartbeat = field(default_factory=Heartbeat)
    silent_s: float = 0.0
    fetched: set[tuple[DividedJob, float]] = field(default_factory=set)  # see `Task.fetches`

    @property
    def is_overdue(self) -> bool:
        return self.pending == "start" and self.silent_s > START_OVERDUE_S

    @property
    def left_bytes(self) -> float:
        """About how much of its task is still to read."""
        if not self.task:
            return 0.0
        done = 0.5 if self.task.divided else self.heartbeat.done_s / (self.heartbeat.total_s or 1)
        return self.task.size_bytes * (1 - done)

    def call(self, method: str, *arguments: object) -> None:
        self.pending, self.silent_s = method, 0.0
        self.heartbeat = Heartbeat(self.heartbeat.beats)
        self.process.call(method, *arguments)


@dataclass(kw_only=True)
class WorkerPool:
    backend: Backend
    make_analyser: MakeAnalyser
    device: DeviceChoice
    jobs: int  # or pieces of them: the most that the run could have in hand at once
    notice: Callable[[str], None]
    nvdec: bool = True
    limit: int | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    workers: list[WorkerHandle] = field(default_factory=list)
    nodes: dict[str, Node] = field(default_factory=dict)

    def refresh_nodes(self) -> None:
        machines = self.backend.machines()
        for lost in self.nodes.keys() - machines.keys():
            self.notice(f"lost the node {self.nodes.pop(lost).machine.host}")
        for key, machine in machines.items():
            if key not in self.nodes and machine.cores and (machine.gpus or self.device != "cuda"):
                usable = replace(machine, gpus=0) if self.device == "cpu" else machine
                self.nodes[key] = Node(key, usable, self.nvdec)

    @property
    def engines(self) -> int:
        """The decode engines that the pool's NVDEC sessions can keep busy."""
        sessions = Counter(
            one.node for one in self.workers if one.slot.nvdec and not one.is_overdue
        )
        return sum(min(node.machine.nvdec_engines, count) for node, count in sessions.items())

    def capacity(self, *, nvdec: bool) -> int:
        """How many workers of one kind the nodes have room for."""
        room = (
            min(
                node.machine.max_sessions * node.has_nvdec if nvdec else node.machine.cores,
                node.machine.max_workers,
            )
            for node in self.nodes.values()
            if not node.problem
        )
        return min(sum(room), self.limit or self.jobs)

    def threads(self, worker: WorkerHandle, tasks: int) -> int:
        """A task's share of its node's cores: with fewer at work than cores, each gets several."""
        return max(1, round(worker.node.machine.cores / min(tasks, len(self._on(worker.node)))))

    def grow(self, waiting: int, *, nvdec: bool) -> int:
        """Start workers of one kind until that many are free. Returns how many found no room."""
        missing = waiting - sum(
            one.slot.nvdec == nvdec and one.pending != "analyse" and not one.is_overdue
            for one in self.workers
        )
        missing = min(missing, (self.limit or self.jobs + len(self.nodes)) - len(self.workers))
        while missing > 0 and (free := self.free_slots(nvdec=nvdec)):
            node = min(free, key=lambda node: len(self._on(node)) / node.machine.cores)
            worker = WorkerHandle(node, free[node], self.backend.spawn(node.id, free[node]))
            self.workers.append(worker)
            worker.call("start", self.make_analyser, bool(worker.slot.gpu_share), self.environment)
            missing -= 1
        return max(0, missing)

    def free_slots(self, *, nvdec: bool) -> dict[Node, Slot]:
        """The next slot of that kind on each node that has room for it."""
        return {
            node: slot
            for node in self.nodes.values()
            if not node.problem
            and (slot := self._next_slot(node, nvdec))
            and has_room(node.machine, [one.slot for one in self._on(node)], slot)
        }

    def on_ready(self, worker: WorkerHandle, release: str, gpu: GpuStatus) -> None:
        node = worker.node
        if release != __version__:
            self.stop(worker)
            self._leave_out(node, f"it has highlights {release}, not {__version__}")
        elif not worker.slot.gpu_share:
            node.failed_starts = 0
            is_wanted = self.device != "cpu" and not are_gpus_hidden()
            if gpu.problem and is_wanted and not node.machine.gpus:
                self._give_up_gpu(node, gpu.problem)
        elif gpu.problem:
            self.stop(worker)
            self._give_up_gpu(node, gpu.problem)
        else:
            node.failed_starts = 0
            node.machine = replace(node.machine, gpu_model=gpu.model)
            node.gpu_worker_limit = max(node.gpu_worker_limit, self._working_on_gpu(node))
            if gpu.nvdec_problem and worker.slot.nvdec:
                self.stop(worker)
                node.has_nvdec = False
                self._say_once(node, "nvdec", f"has no NVDEC, so cores decode: {gpu.nvdec_problem}")

    def on_failed_start(self, worker: WorkerHandle, problem: str, *, is_certain: bool) -> None:
        """Give up the worker's GPU, or else its node, if the failure is likely to repeat."""
        self.stop(worker)
        node = worker.node
        node.failed_starts += 1
        if is_certain or node.failed_starts >= node.machine.cores + MAX_FAILED_STARTS:
            node.failed_starts = 0
            if worker.slot.gpu_share and not is_certain:
                self._give_up_gpu(node, problem)
            else:
                self._leave_out(node, problem)

    def on_overdue(self, worker: WorkerHandle) -> None:
        if worker.slot.gpu_share:
            late = f"has not started a worker in {START_OVERDUE_S:g} s; is another job holding it?"
            self._say_once(worker.node, "overdue", late)

    def stop(self, worker: WorkerHandle) -> None:
        self.workers.remove(worker)
        worker.process.kill()

    def _on(self, node: Node) -> list[WorkerHandle]:
        return [one for one in self.workers if one.node is node]

    def _working_on_gpu(self, node: Node) -> int:
        return sum(bool(one.slot.gpu_share) and one.pending != "start" for one in self._on(node))

    def _next_slot(self, node: Node, nvdec: bool) -> Slot | None:
        """Size the next slot. A worker on a core gets CUDA only if asked to or without NVDEC."""
        machine = node.machine
        if machine.gpus and (node.has_nvdec if nvdec else self._uploads(node)):
            most = machine.max_sessions if node.has_nvdec else 0
            if self._uploads(node):
                spare_cores = int(machine.cores - most * SESSION_CORES)
                most += min(spare_cores, machine.nvdec_engines * SESSIONS_PER_ENGINE)
            share = gpu_share(machine, min(most, self.jobs, self.limit or most))
            taken = [one.slot.gpu_share for one in self._on(node) if one.slot.gpu_share]
            if len(taken) < node.gpu_worker_limit and sum(taken) + share <= machine.gpus + 1e-9:
                return Slot(nvdec, share)
        return None if nvdec or self.device == "cuda" else Slot()

    def _uploads(self, node: Node) -> bool:
        return self.device == "cuda" or not node.has_nvdec

    def _give_up_gpu(self, node: Node, problem: str) -> None:
        """Start no more workers on a GPU. Those on it go on: it may only be out of memory."""
        node.gpu_worker_limit = self._working_on_gpu(node)
        if node.gpu_worker_limit:
            self._say_once(node, "full", f"takes no more workers: {problem}")
        elif self.device == "cuda":
            self._leave_out(node, f"its GPU cannot be used: {problem}")
        else:
            self._say_once(node, "broken", f"cannot be used, so cores do its work: {problem}")

    def _say_once(self, node: Node, subject: str, message: str) -> None:
        if subject not in node.notices:
            node.notices.add(subject)
            self.notice(f"the GPU of {node.machine.host} {message}")

    def _leave_out(self, node: Node, problem: str) -> None:
        if node.problem is None and node.id in self.nodes:
            node.problem = f"workers cannot start on {node.machine.host}: {problem}"
            if all(other.problem for other in self.nodes.values()):
                raise UsageError(node.problem)
            self.notice(node.problem)
