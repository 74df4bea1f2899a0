"""The pieces of work that a job is made of. Any worker can do any of them."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import ceil, inf
from typing import Any, Literal

from gpu_pipeline.analysis.chunks import Chunk, Extraction
from gpu_pipeline.analysis.jobs import Job
from gpu_pipeline.analysis.parts import PARTS, Part, Step
from gpu_pipeline.core.games import PartResult, Signature
from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.timecode import format_hms
from gpu_pipeline.decoding.routes import Route
from gpu_pipeline.media.probe import MediaInfo

LOOKS_PER_WORKER = 4  # closer looks need no overlap, and are spread unevenly over a game


@dataclass(frozen=True)
class Division:
    """How finely a game is divided."""

    workers: int = 1
    longest_s: float = 3600.0  # even for one worker, whose heap would grow all through a long read
    shortest_s: float = 15.0  # or the overlaps would cost more than another core gains

    def count(self, length_s: float) -> int:
        """The number of chunks for that much footage: if it allows, the same for each worker."""
        turns = max(1, ceil(length_s / (self.workers * self.longest_s)))
        return max(1, min(self.workers * turns, int(length_s / self.shortest_s)))

    def look_spans(self, part: Part, start_s: float, end_s: float) -> list[Span]:
        """Divide that stretch for a closer look. The last span is open-ended."""
        length_s, workers = end_s - start_s, self.workers
        if workers > 1:
            workers *= max(1, min(int(length_s / workers / part.shortest_span_s), LOOKS_PER_WORKER))
        count = replace(self, workers=workers).count(length_s)
        return list(pairwise([*(start_s + length_s * n / count for n in range(count)), inf]))


WHOLE: Division = Division()


@dataclass(frozen=True, kw_only=True)
class Piece:
    """One step of a job, for one span. The job holds the record so far, and the parts to read."""

    job: Job
    step: Step | Literal["plan", "signature"]
    parts: tuple[str, ...] = ()
    chunk: Chunk = field(default_factory=Chunk)
    info: MediaInfo | None = None  # None: the source is still to be probed
    division: Division = WHOLE  # for the plan
    all_references: bool = False  # no frame that others lean on may be dropped

    @property
    def holds_up_others(self) -> bool:
        """Whether it is an undivided look, for which its game's other workers soon have to wait."""
        is_look = self.step in ("first look", "closer look")
        return is_look and not any(PARTS[name].is_divisible for name in self.parts)

    @property
    def id(self) -> str:
        """Names it in messages."""
        start_s = self.chunk.span[0]
        return f"{self.job.id}, {self.step}{f' from {format_hms(round(start_s))}' * bool(start_s)}"


@dataclass(kw_only=True)
class PieceResult:
    """What a worker returns for a piece. It holds no pixels."""

    problem: str | None = None  # why the source cannot be read
    # Both hold fields of the game's record.
    found: dict[str, Any] = field(default_factory=dict)
    decoded_with: dict[str, Any] = field(default_factory=dict)
    parts: dict[str, PartResult] = field(default_factory=dict)
    info: MediaInfo | None = None
    chunks: list[Chunk] = field(default_factory=list)  # of the plan
    extraction: Extraction | None = None  # of the general pass
    track_names: dict[str, list[str]] = field(default_factory=dict)  # of the extraction, by part
    signature: Signature | None = None
    route: Route | None = None
    all_references: bool = False
    stage_seconds: dict[str, float] = field(default_factory=dict)
