"""The workers on a Ray cluster's nodes, as nodes come and go."""

import math
import os
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gpu_pipeline import __version__
from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.games import Settings
from gpu_pipeline.season.hardware import Machine, Slot, plan_slots
from gpu_pipeline.season.jobs import Job
from gpu_pipeline.season.worker import MakeAnalyst, Pulse, Worker

MAX_FAILED_STARTS = 8  # in a row, beyond one for each of the node's slots


@dataclass(eq=False)
class Node:
    id: str
    host: str
    machine: Machine
    vacancies: list[Slot]
    starts_left: int = 0
    problem: str | None = None  # why it gets no more workers


@dataclass(eq=False)
class Member:
    """The driver's view of one worker."""

    node: Node
    slot: Slot
    actor: Any
    call: Any  # the reference to its start or its job, or None while it is idle
    job: Job | None = None
    gpu: str = ""
    is_nvdec: bool = False
    pulse: Pulse = field(default_factory=Pulse)
    pulse_call: Any = None
    silent_s: float = 0.0


@dataclass
class Crew:
    settings: Settings
    make_analyst: MakeAnalyst
    environment: Mapping[str, str]
    limit: int | None
    notice: Callable[[str], None]
    members: list[Member] = field(default_factory=list)
    nodes: dict[str, Node] = field(default_factory=dict)

    def __post_init__(self) -> None:
        import ray

        self._actor_class: Any = ray.remote(Worker)

    def survey(self, games: int) -> None:
        """Forget lost nodes, and give each new one its share of the games that are left."""
        import ray

        alive = {node["NodeID"]: node for node in ray.nodes() if node["Alive"]}
        for lost in self.nodes.keys() - alive.keys():
            self.notice(f"lost the node {self.nodes.pop(lost).host}")
        machines = {key: _machine(node["Resources"]) for key, node in alive.items()}
        usable = {
            key: one for key, one in machines.items() if plan_slots(one, 1, self.settings.device)
        }
        cores = sum(machine.cores for machine in usable.values())
        for key in usable.keys() - self.nodes.keys():
            share = math.ceil(min(games, self.limit or games) * usable[key].cores / cores)
            slots = plan_slots(usable[key], share, self.settings.device)
            host = alive[key]["NodeManagerHostname"]
            self.nodes[key] = Node(key, host, usable[key], slots, len(slots) + MAX_FAILED_STARTS)

    def hire(self, waiting: int) -> None:
        """Fill vacancies for that many games, GPUs first, and node by node in turn."""
        while len(self.members) < (self.limit or math.inf):
            staffed = Counter(member.node for member in self.members)
            spare = Counter(member.node for member in self.members if not member.job)
            hiring = [
                node
                for node in self.nodes.values()
                if node.vacancies and not node.problem and spare[node] < waiting
            ]
            if not hiring:
                return
            node = min(hiring, key=lambda node: (not node.vacancies[0].gpu_share, staffed[node]))
            self.members.append(self._start(node, node.vacancies.pop(0)))

    def welcome(self, member: Member, release: str, gpu: str) -> None:
        if release != __version__:
            self.reject(member, f"it has highlights {release}, not {__version__}", for_good=True)
        else:
            member.gpu = gpu
            member.node.starts_left = member.node.machine.cores + MAX_FAILED_STARTS

    def reject(self, member: Member, problem: str, *, for_good: bool = False) -> None:
        """A worker did not start. Its node is given up if that is likely to go on."""
        self.dismiss(member)
        node = member.node
        node.starts_left -= 1
        if node.problem is None and (for_good or node.starts_left <= 0):
            node.problem = f"workers cannot start on {node.host}: {problem}"
            if all(other.problem for other in self.nodes.values()) and self.nodes:
                raise UsageError(node.problem)
            self.notice(node.problem)

    def dismiss(self, member: Member) -> None:
        import ray

        ray.kill(member.actor)
        self.members.remove(member)
        member.node.vacancies.insert(0, member.slot)

    def has_free_nvdec(self, member: Member) -> bool:
        """Workers beyond what a GPU's engines can serve decode on their cores instead."""
        if not member.slot.gpu_share or os.environ.get("HIGHLIGHTS_NVDEC") == "0":
            return False
        streams = sum(
            other.is_nvdec
            for other in self.members
            if other.job and (other.node, other.gpu) == (member.node, member.gpu)
        )
        return streams < member.node.machine.nvdec_streams

    def _start(self, node: Node, slot: Slot) -> Member:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        actor = self._actor_class.options(
            num_cpus=1,  # not all its threads, or one core held by another job would block it
            num_gpus=slot.gpu_share,
            max_concurrency=2,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False),
        ).remote()
        environment = {**self.environment} | (
            {} if slot.gpu_share else {"CUDA_VISIBLE_DEVICES": ""}
        )
        call = actor.start.remote(self.make_analyst, self.settings, slot.cores, environment)
        return Member(node, slot, actor, call)


def _machine(resources: Mapping[str, float]) -> Machine:
    models = [name.partition(":")[2] for name in resources if name.startswith("accelerator_type:")]
    return Machine(
        cores=int(resources.get("CPU", 0)),
        memory_bytes=resources.get("memory", 0),
        gpus=int(resources.get("GPU", 0)),
        gpu_model=models[0] if models else "",
    )
