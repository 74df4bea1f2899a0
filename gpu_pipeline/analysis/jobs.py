"""A unit of work, and the analysis that a worker does with it."""

import hashlib
import socket
from collections.abc import Mapping
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import av

from gpu_pipeline import __version__
from gpu_pipeline.analysis.parts import PARTS, part_inputs
from gpu_pipeline.core.errors import MediaError
from gpu_pipeline.core.games import Game, GameRecord, Inputs, JobResult, PartResult, Settings
from gpu_pipeline.core.progress import Progress
from gpu_pipeline.core.weights import SHIPPED_MODELS
from gpu_pipeline.decoding.routes import has_library, nvdec_can_decode
from gpu_pipeline.media.probe import probe
from gpu_pipeline.media.sources import hold_source, source_state
from gpu_pipeline.scoreboard.makers import ocr_version

if TYPE_CHECKING:
    from gpu_pipeline.analysis.pieces import Piece, PieceResult

HELD_SOURCES = 3  # a worker may have pieces of several games in turn


@dataclass(frozen=True)
class Job:
    """Making those parts of a game that the archive lacks, or that have other inputs now."""

    game: Game
    settings: Settings
    models: dict[str, str] = field(default_factory=dict)  # see `model_hashes`
    stored: GameRecord | None = None  # what is already known of this source
    stored_inputs: dict[str, Inputs] = field(default_factory=dict)  # by part
    loaded: dict[str, PartResult] = field(default_factory=dict)  # the parts that `needs` names
    resumes: bool = False  # the source has only grown since the stored parts were made
    is_growing: bool = False  # it is known to be still being written

    @property
    def id(self) -> str:
        """Tells it from the run's other jobs, and names it in messages."""
        return self.game.name

    @cached_property
    def inputs(self) -> dict[str, Inputs]:
        """By part, for all that the game should have."""
        return part_inputs(self.game, self.settings, self.models, self.stored, self.stored_inputs)

    @property
    def stale(self) -> list[str]:
        """The parts to make, in order. A new first look may add others."""
        return [
            name
            for name, now in self.inputs.items()
            if self.stored_inputs.get(name) != now
            or (self.resumes and PARTS[name].step != "command")
        ]

    def stale_as_stored(self, record: GameRecord) -> set[str]:
        """The parts that would be stale even if the source had not grown."""
        game = replace(self.game, fingerprint=record.fingerprint)
        return set(replace(self, game=game, stored=record, resumes=False).stale)

    @property
    def decodes(self) -> bool:
        return any(PARTS[name].step != "detectors" for name in self.stale)

    @property
    def needs(self) -> list[str]:
        """The stored parts that those to be made are made from."""
        if self.resumes:
            decoded = ("general pass", "closer look")
            known = (name for name in self.stored_inputs if name in PARTS)
            return [name for name in known if PARTS[name].step in (*decoded, "command")]
        stale = self.stale
        readers = PARTS if "first_look" in stale else stale
        read = {one for name in readers for one in PARTS[name].reads}
        return [name for name in self.inputs if name in read and name not in stale]

    @property
    def asked(self) -> dict[str, Any]:
        """All that was asked for, as `status` shows it."""
        return vars(self.settings) | {
            "sport": self.game.sport or "auto",
            "audio_tracks": list(self.game.audio_tracks or ()),
            "programme": self.game.programme,
            "breaks": [list(span) for span in self.game.breaks],
        }

    def stamped(self, record: GameRecord) -> GameRecord:
        """The record, saying which game it is of and what produced it."""
        return replace(
            record.describing(self.game),
            fingerprint=self.game.fingerprint,
            methods=self.settings.methods,
            version=__version__,
            tracks_version=PARTS["picture"].version,
            events_version=PARTS["plays"].version,
            settings=self.asked,
        )

    def result(self, record: GameRecord, made: Mapping[str, PartResult]) -> JobResult:
        """The job's answer, in which each new part carries its version and inputs."""
        kept = {name: old for name, old in self.stored_inputs.items() if name not in made}
        inputs = replace(self, stored=record, stored_inputs=kept).inputs
        parts = {
            name: replace(made[name], version=PARTS[name].version, inputs=inputs[name])
            for name in inputs
            if name in made
        }
        return JobResult(self.stamped(record), parts)


@dataclass(frozen=True)
class GpuStatus:
    model: str = ""
    problem: str | None = None  # why it cannot run a kernel
    nvdec_problem: str | None = None  # why it can run kernels but not decode


class GameAnalyser:
    """Does jobs one after another. Making one imports torch, which a run's driver never needs."""

    def __init__(self) -> None:
        from gpu_pipeline.analysis import game

        self._game = game
        self._held: dict[str, ExitStack] = {}

    def check_gpu(self) -> GpuStatus:
        """Run one kernel: torch can see a card that its build or the driver cannot drive."""
        import torch

        try:
            float(torch.ones(8, device="cuda").sum())
        except (RuntimeError, AssertionError) as error:  # the second from a build without CUDA
            cause = str(error).strip().partition("\n")[0]
            return GpuStatus(problem=f"torch {torch.__version__}: {cause}")
        missing = "libnvcuvid.so.1 is missing; containers need NVIDIA's video capability"
        nvdec_problem = None if has_library("libnvcuvid.so.1") else missing
        return GpuStatus(torch.cuda.get_device_name(), nvdec_problem=nvdec_problem)

    def why_not_nvdec(self, job: Job) -> str | None:
        """Read the game's codec. None if NVDEC decodes it, whether or not this node has one."""
        try:
            info = probe(job.game.source, job.game.audio_tracks, job.game.programme)
        except (MediaError, OSError, av.FFmpegError) as error:  # the analysis will report it
            return f"its codec could not be read: {error}"
        if not nvdec_can_decode(info):
            return f"NVDEC cannot decode {info.codec} {info.pixel_format}"
        if job.settings.decoder == "decord":
            from gpu_pipeline.decoding.backends.decord import has_cuda_build

            return None if has_cuda_build() else "this build of decord has no CUDA"
        return None

    def analyse(self, job: Job, progress: Progress, *, nvdec: bool, threads: int) -> JobResult:
        if problem := check_inputs_visible(job):
            return failure(job.game, problem)
        try:
            with hold_source(job.game.source) if job.decodes else nullcontext():
                return self._game.make_parts(job, progress, nvdec=nvdec, threads=threads)
        except MediaError as error:
            return failure(job.game, str(error))

    def analyse_piece(
        self, piece: "Piece", progress: Progress, *, nvdec: bool, threads: int
    ) -> "PieceResult":
        if problem := check_inputs_visible(piece.job) or self._hold(piece.job.game.source):
            return self._game.PieceResult(problem=problem)
        return self._game.PieceAnalyser(progress, nvdec=nvdec, threads=threads).analyse(piece)

    def _hold(self, source: str) -> str | None:
        """Keep what is fetched of a source for its later pieces, or say why it cannot be read."""
        if source not in self._held:
            if len(self._held) == HELD_SOURCES:
                self._held.pop(next(iter(self._held))).close()
            try:
                (held := ExitStack()).enter_context(hold_source(source))
            except MediaError as error:
                return str(error)
            self._held[source] = held
        return None


def failure(game: Game, reason: str) -> JobResult:
    return JobResult(
        GameRecord(
            game=game.name,
            source=game.source,
            fingerprint=game.fingerprint,
            status="failed",
            reason=reason,
        )
    )


def set_aside(game: Game, faults: list[str]) -> JobResult:
    attempts = f" after {len(faults)} attempts" if len(faults) > 1 else ""
    causes = "; ".join(dict.fromkeys(faults))
    failed = failure(game, f"set aside{attempts}: {causes} (--retry tries it again)")
    return JobResult(replace(failed.record, is_set_aside=True))


def stalled(hang_timeout_s: float) -> str:
    return f"the analysis hung, with no progress for {hang_timeout_s:g} s"


def model_hashes(folder: str | None) -> dict[str, str]:
    """By name, for the shipped models and those of `folder` that replace them."""
    paths = [*SHIPPED_MODELS.glob("*.npz"), *(Path(folder).glob("*.npz") if folder else ())]
    hashes = {path.stem: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
    return hashes | ({"ocr": release} if (release := ocr_version()) else {})


def check_inputs_visible(job: Job) -> str | None:
    """What this worker cannot see of the files that the driver has seen, if anything."""
    worker, game = f"the worker on {socket.gethostname()}", job.game
    if model_hashes(job.settings.models) != job.models:
        return f"{worker} cannot see the same models in {job.settings.models or 'its package'}"
    try:
        if job.decodes and source_state(game.source).size_bytes < game.size_bytes:
            return f"{worker} finds {game.source} shorter than when the run began"
    except MediaError as error:
        return f"{worker} cannot see the source ({error}); every node needs it at that path"
    return None
