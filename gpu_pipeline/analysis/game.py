"""Making a game's parts, from its source and from the parts that are already stored."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, cast

import av
import torch

from gpu_pipeline.analysis import makers
from gpu_pipeline.analysis.chunk_plans import plan_chunks
from gpu_pipeline.analysis.extract import extract, first_look
from gpu_pipeline.analysis.jobs import Job, Progress, model_hashes
from gpu_pipeline.analysis.parts import PARTS
from gpu_pipeline.analysis.pieces import WHOLE, Division, Piece, PieceResult
from gpu_pipeline.analysis.steps import steps
from gpu_pipeline.core.errors import HardwareDecodeError, MediaError
from gpu_pipeline.core.games import Game, GameResult, JobResult, PartResult, Settings
from gpu_pipeline.core.system import Stopwatch
from gpu_pipeline.core.tracks import Tracks
from gpu_pipeline.decoding.backends.pyav import NeedsAllReferences
from gpu_pipeline.decoding.nvdec import sleep_while_waiting
from gpu_pipeline.decoding.reader import BATCH_FRAMES
from gpu_pipeline.decoding.routes import Route, choose_route, uses_gpu
from gpu_pipeline.decoding.sampler import FrameSampler
from gpu_pipeline.media.packets import DecodeOptions
from gpu_pipeline.media.probe import MediaInfo, probe
from gpu_pipeline.media.signature import take_signature
from gpu_pipeline.media.text.collector import TEXT_TRACKS
from gpu_pipeline.sports.registry import choose_sport, declaration_of

SMALLEST_BATCH_FRAMES = 8


def analyse_game(
    game: Game,
    settings: Settings,
    progress: Progress | None = None,
    *,
    nvdec: bool = True,
    threads: int | None = None,
) -> GameResult:
    """Make all of a game's parts, as `make_parts` does, and merge them."""
    if not game.sport and settings.sport != "auto":
        game = replace(game, sport=settings.sport)
    job = Job(game, settings, model_hashes(settings.models))
    result = make_parts(job, progress, nvdec=nvdec, threads=threads)
    whole = PartResult.merge(result.parts.values())
    return GameResult(result.record, whole.tracks, whole.events, whole.segments)


def make_parts(
    job: Job,
    progress: Progress | None = None,
    *,
    nvdec: bool = True,
    threads: int | None = None,
    division: Division = WHOLE,
) -> JobResult:
    """Make a job's stale parts here, piece by piece. See `PieceAnalyser` for the options."""
    analyser = PieceAnalyser(progress, nvdec=nvdec, threads=threads)
    plan = steps(job, division)
    try:
        pieces = next(plan)
        while True:
            pieces = plan.send([analyser.analyse(piece) for piece in pieces])
    except StopIteration as end:
        return cast(JobResult, end.value)


class PieceAnalyser:
    """Does pieces of one job. A fallback that one of them needs holds for those after it.

    `nvdec` allows the use of a decode engine. `threads` limits the cores that decoding may use.
    """

    def __init__(
        self, progress: Progress | None = None, *, nvdec: bool = True, threads: int | None = None
    ) -> None:
        self._progress = progress or (lambda done_s, total_s: None)
        self._options = DecodeOptions(nvdec=nvdec, threads=threads)
        self._route: Route | None = None
        self._probed: MediaInfo | None = None
        self._done_s = 0.0

    def analyse(self, piece: Piece) -> PieceResult:
        """Do a piece. A source that cannot be read gives a result with that problem."""
        result, self._stopwatch = PieceResult(), Stopwatch()
        if piece.step == "detectors":
            with self._stopwatch.step("detectors"):
                result.parts = {name: _maker(name)(_given(piece, name)) for name in piece.parts}
        else:
            settings = piece.job.settings
            self._options = replace(
                self._options,
                device="cuda" if uses_gpu(settings.device) else "cpu",
                decoder="decord" if settings.decoder == "decord" else "pyav",
                every_frame=settings.every_frame,
            )
            result.decoded_with = {"decoder": self._options.decoder, "device": self._options.device}
            try:
                with _kernel_settings():
                    self._decode(piece, result)
            except (MediaError, OSError, av.FFmpegError) as error:
                result.problem = str(error)
        result.stage_seconds |= self._stopwatch.seconds
        return result

    def _decode(self, piece: Piece, result: PieceResult) -> None:
        """Do a piece that reads the source, with fallbacks for NVDEC, memory and shortcuts."""
        job, options = piece.job, self._options
        with self._stopwatch.stage("first look"):
            source = (job.game.source, job.game.audio_tracks, job.game.programme)
            self._info = self._probed = piece.info or self._probed or probe(*source)
        if piece.step == "signature" and job.stored:
            with self._stopwatch.stage("read"):
                result.signature = take_signature(
                    self._info,
                    piece.chunk.keyframes,
                    job.stored.duration_s or 0.0,
                    is_growing=job.stored.is_growing,
                )
            return
        if piece.step == "plan":
            result.info = self._info
            with self._stopwatch.stage("read"):
                result.chunks = plan_chunks(
                    self._info,
                    replace(options, device="cpu", nvdec=False),
                    piece.division,
                    piece.chunk,
                    is_growing=job.is_growing,
                    on_progress=lambda reached_s: self._report(),
                )
            return
        if not (route := self._route):
            on_gpu = options.device == "cuda"
            route = choose_route(
                self._info, on_gpu=on_gpu, decoder=job.settings.decoder, nvdec=options.nvdec
            )
            options = replace(options, nvdec=route.name == "nvdec")
            if on_gpu:
                sleep_while_waiting()
        if piece.step != "first look" and job.stored and job.stored.window:
            options = replace(options, window=job.stored.window)
        if piece.all_references:
            options = replace(options, drop_reference_b_frames=False)
        step = {"first look": self._first_look, "general pass": self._general_pass}
        while True:
            try:
                step.get(piece.step, self._closer_look)(piece, options, result)
                break
            except HardwareDecodeError as error:
                options = replace(options, nvdec=False)
                route = Route("upload", f"decoded on the CPU after a failure: {error}")
            except NeedsAllReferences:
                options = replace(options, drop_reference_b_frames=False)
                route = route.noting("read again with all reference frames after a decoding error")
            except torch.OutOfMemoryError as error:
                frames = options.batch_frames or BATCH_FRAMES[options.device]
                if frames <= SMALLEST_BATCH_FRAMES:
                    message = "the GPU is out of memory even for the smallest batch"
                    raise MediaError(message) from error
                options = replace(options, batch_frames=frames // 4)
                route = route.noting(f"batches cut to {frames // 4} frames for lack of memory")
            torch.cuda.empty_cache()
        self._options, self._route = options, route
        result.route, result.all_references = route, not options.drop_reference_b_frames

    def _first_look(self, piece: Piece, options: DecodeOptions, result: PieceResult) -> None:
        job, sport = piece.job, piece.job.game.sport
        with self._stopwatch.step("first look"):
            window, samples = first_look(
                self._info, options, for_sport=not sport, on_progress=self._report
            )
            if samples is not None:
                sport = choose_sport(samples, job.settings.models).name
            del samples
        result.found = {"sport": declaration_of(sport).name, "window": window}
        result.parts = {name: PartResult() for name in piece.parts}

    def _general_pass(self, piece: Piece, options: DecodeOptions, result: PieceResult) -> None:
        video: list[Any] = []
        audio: list[Any] = []
        for name in piece.parts:
            track_names = result.track_names[name] = []
            own_video, own_audio = _maker(name)(_given(piece, name))
            video += [_Naming(extractor, track_names) for extractor in own_video]
            audio += [_Naming(extractor, track_names) for extractor in own_audio]
        if text := "text" in piece.parts:
            result.track_names["text"] = list(TEXT_TRACKS)
        found = extract(
            self._info, video, audio, options, *piece.chunk, text=text, on_progress=self._report
        )
        result.extraction = found
        for stage, spent_s in found.stage_seconds.items():
            self._stopwatch.seconds[stage] += spent_s

    def _closer_look(self, piece: Piece, options: DecodeOptions, result: PieceResult) -> None:
        for name in piece.parts:
            given = _given(piece, name)
            keyframes = given.tracks.get("keyframes")
            with (
                self._stopwatch.step("closer look"),
                FrameSampler(self._info, keyframes, options, self._report) as sampler,
            ):
                result.parts[name] = _maker(name)(given, sampler)

    def _report(self, reached_s: float = 0.0) -> None:
        self._done_s = max(self._done_s, reached_s)
        self._progress(self._done_s, max(self._done_s, self._info.duration_s))


class _Naming:
    """An extractor that also tells the part that it works for which tracks it has made."""

    def __init__(self, extractor: Any, track_names: list[str]) -> None:
        self._extractor, self._track_names = extractor, track_names

    def __getattr__(self, name: str) -> Any:
        return getattr(self._extractor, name)

    def finish(self) -> Tracks:
        tracks: Tracks = self._extractor.finish()
        self._track_names += tracks
        return tracks


def _given(piece: Piece, name: str) -> makers.Given:
    job, record = piece.job, piece.job.stored
    assert record
    read = PartResult.merge(job.loaded[one] for one in PARTS[name].reads if one in job.loaded)
    sport = declaration_of(record.sport).load()(job.settings.models)
    duration_s, span = record.duration_s or 0.0, piece.chunk.span
    return makers.Given(job.game, job.settings, sport, duration_s, read.tracks, read.events, span)


def _maker(name: str) -> Callable[..., Any]:
    make = PARTS[name].make
    return resolve_name(make) if ":" in make else getattr(makers, make)


@contextmanager
def _kernel_settings() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the kernels are small, and the cores are better spent on decoding
    try:
        # TF32's short mantissa would make a GPU's block matching differ from the CPU's.
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            yield
    finally:
        torch.set_num_threads(threads)
