"""The order of a job's steps, and the joining of their pieces. It needs no torch and no pixels.

One worker can go through the steps alone, or the driver can hand each step's pieces to many.
"""

from collections import Counter
from collections.abc import Generator
from dataclasses import replace
from math import inf, log
from typing import Any, TypeVar

from gpu_pipeline.analysis.chunks import (
    Chunk,
    Extraction,
    join,
    join_looks,
    resume_time_s,
    resumed,
    settled_plays,
    starts_right,
)
from gpu_pipeline.analysis.jobs import Job, failure
from gpu_pipeline.analysis.parts import PARTS, Step
from gpu_pipeline.analysis.pieces import WHOLE, Division, Piece, PieceResult
from gpu_pipeline.core.errors import MediaError
from gpu_pipeline.core.games import JobResult, PartResult, Signature
from gpu_pipeline.core.spans import Span
from gpu_pipeline.decoding.routes import Route
from gpu_pipeline.media.damage import describe_gaps, gap_events, is_read_whole
from gpu_pipeline.media.probe import MediaInfo
from gpu_pipeline.media.sources import is_remote, source_state
from gpu_pipeline.scoreboard.makers import why_no_score
from gpu_pipeline.sports.registry import sport_by_structure

T = TypeVar("T")
Steps = Generator[list[Piece], list[PieceResult], T]

LOOK_BACK_S = 5.0  # the detectors could not yet judge what lay at the end of a growing game
LOOK_AGAIN_GROWTH = 1.25  # what is learnt from a whole game is learnt again at each such growth
SHORTEST_RESUMED_S = 10.0
EARLY_S = 120.0
NOTHING_NEW = "too little has been written to it"


def steps(job: Job, division: Division = WHOLE) -> Steps[JobResult]:
    """Yield lists of pieces, be sent their results in the same order, and return the job's result.

    A source that cannot be read gives a failed record with the reason.
    """
    analysis = _Analysis(job, division)
    try:
        return (yield from analysis.steps())
    except MediaError as error:
        record = job.stamped(failure(job.game, str(error)).record)
        return JobResult(replace(record, **analysis.decoded_with))


class _Analysis:
    """One job under way."""

    def __init__(self, job: Job, division: Division) -> None:
        self.decoded_with: dict[str, Any] = {}
        self._job, self._division = job, division
        self._record = job.stored or failure(job.game, "it has not been analysed").record
        self._made: dict[str, PartResult] = {}
        self._seconds: Counter[str] = Counter()
        self._routes: list[Route] = []
        self._info: MediaInfo | None = None
        self._relearnt: set[str] = set()  # parts whose readers start afresh
        self._aside: list[Piece] = []
        self._signature: Signature | None = None
        self._fetched: list[Span] = []  # from S3, each by a worker that should look closer there
        self._from_s = 0.0  # the stored tracks hold up to here
        self._learns_again = True  # what only the whole game teaches, such as its sport

    def steps(self) -> Steps[JobResult]:
        if self._job.decodes:
            chunks = yield from self._first_look_and_plan()
            if is_remote(self._job.game.source) and not self._from_s:
                self._fetched = [chunk.span for chunk in chunks]
            yield from self._general_pass(chunks)
            self._tell_sport_by_structure()
            if "reading" in self._made and self._learns_again and self._job.game.game_id:
                whole = Chunk(keyframes=self._made["reading"].tracks["keyframes"])
                self._aside = [replace(self._piece("signature"), chunk=whole)]
            while due := self._due("closer look"):
                yield from self._closer_looks([n for n in due if not {*PARTS[n].reads} & {*due}])
        if "reading" in self._made:
            remarks = (remark for route in self._routes for remark in route.reason.split("; "))
            self._note(route_reason="; ".join(dict.fromkeys(remarks)), **self.decoded_with)
        while due := self._due("detectors"):  # those that no other reads are made side by side
            read = [name for name in due if any(name in PARTS[other].reads for other in due)]
            pieces = [self._piece("detectors", name) for name in read[:1] or due]
            self._take((yield from self._do(pieces)))
        if "plays" in self._made:
            self._judge()
        self._note(stage_seconds={stage: round(s, 3) for stage, s in self._seconds.items()})
        return replace(self._job.result(self._record, self._made), signature=self._signature)

    def _first_look_and_plan(self) -> Steps[list[Chunk]]:
        job = self._job
        if not job.resumes and not job.is_growing:
            *looks, plan = yield from self._do([*self._first_looks(), self._plan()])
            self._info = plan.info
            self._take(looks)
            return plan.chunks
        if self._can_resume():
            gaps, was_growing = job.loaded["reading"].tracks["gaps"], self._record.is_growing
            from_s = resume_time_s(self._record.duration_s or 0.0, gaps, was_growing=was_growing)
            self._from_s = from_s if from_s >= SHORTEST_RESUMED_S else 0.0
        (plan,) = yield from self._do([self._plan()])
        assert plan.info
        edges_s = [edge_s for chunk in plan.chunks for edge_s in chunk.span if edge_s < inf]
        known_s = max([self._from_s, *edges_s])
        stored_s = (self._record.duration_s or 0.0) if self._from_s else 0.0
        if not plan.chunks or plan.chunks[-1].span[1] <= stored_s:
            raise MediaError(NOTHING_NEW)
        self._info = plan.info
        if (
            self._from_s
            and job.is_growing
            and "first_look" not in job.stale_as_stored(self._record)
        ):
            before, now = (int(log(s, LOOK_AGAIN_GROWTH)) for s in (self._from_s, known_s))
            self._learns_again = now > before
        if self._learns_again:
            # The header of a file that is being written may give no length.
            sized = replace(plan.info, duration_s=plan.info.duration_s or known_s)
            self._take((yield from self._do([replace(p, info=sized) for p in self._first_looks()])))
        self._made |= {name: PartResult() for name in self._due("first look")}
        if self._from_s and not self._can_resume():  # it has turned out to be another sport
            self._from_s = 0.0
            (plan,) = yield from self._do([self._plan()])
        return plan.chunks

    def _first_looks(self) -> list[Piece]:
        return [self._piece("first look", name) for name in self._due("first look")]

    def _take(self, results: list[PieceResult]) -> None:
        for result in results:
            self._note(**result.found)
            self._made |= result.parts

    def _can_resume(self) -> bool:
        if not self._job.resumes or self._job.settings.decoder == "decord":
            return False
        stale = self._job.stale_as_stored(self._record)
        return all(PARTS[name].step != "general pass" for name in stale)

    def _plan(self) -> Piece:
        rest = Chunk()
        if self._from_s:
            keyframes = self._job.loaded["reading"].tracks["keyframes"]
            rest = Chunk((self._from_s, inf), keyframes.between(0, self._from_s))
        may_read = bool(self._due("first look") or self._due("general pass"))
        return replace(
            self._piece("plan"), chunk=rest, division=self._division if may_read else WHOLE
        )

    def _general_pass(self, chunks: list[Chunk]) -> Steps[None]:
        job, names = self._job, self._due("general pass")
        if not names:
            return
        assert self._info
        extractions: list[Extraction] = []
        track_names = {name: list(job.loaded[name].tracks) for name in names if self._from_s}
        if self._from_s:
            stored = PartResult.merge(job.loaded[name] for name in names).tracks
            extractions.append(resumed(self._info, stored, self._from_s))
        for result in (yield from self._read(names, chunks, extractions)):
            assert result.extraction and result.route
            extractions.append(result.extraction)
            track_names = result.track_names
            self._note(route=result.route.name)
        found = join(extractions)
        if "reading" in names:
            is_growing = job.is_growing or self._has_grown()
            if is_growing and found.log.span[1] == inf and found.settled_s > 0:
                found = found.until(found.settled_s)
            self._note_reading(found, is_growing)
        for name in names:
            tracks = {
                track: found.tracks[track] for track in track_names[name] if name != "reading"
            }
            self._made[name] = PartResult(found.reading() if name == "reading" else tracks)

    def _read(
        self, names: list[str], chunks: list[Chunk], stored: list[Extraction]
    ) -> Steps[list[PieceResult]]:
        """Have the chunks read, and read again those that one piece would have read otherwise."""
        base = self._piece("general pass", *names)
        results = yield from self._do([replace(base, chunk=chunk) for chunk in chunks])
        for at, chunk in enumerate(chunks):
            earlier = [*stored, *(one.extraction for one in results[:at] if one.extraction)]
            if not starts_right(chunk, earlier):
                rest = Chunk((chunk.span[0], chunks[-1].span[1]), join(earlier).tracks["keyframes"])
                (plan,) = yield from self._do([replace(self._plan(), chunk=rest)])
                chunks = chunks[:at] + plan.chunks
                results[at:] = yield from self._do([replace(base, chunk=c) for c in plan.chunks])
                break
        if any(result.all_references for result in results):
            again = [at for at, result in enumerate(results) if not result.all_references]
            pieces = [replace(base, chunk=chunks[at], all_references=True) for at in again]
            for at, result in zip(again, (yield from self._do(pieces)), strict=True):
                results[at] = result
        return results

    def _tell_sport_by_structure(self) -> None:
        is_new = self._learns_again and self._made.keys() & {"first_look", "picture"}
        if is_new and not self._job.game.sport:
            thumbnails = (self._job.loaded | self._made)["picture"].tracks["thumbnail"]
            self._note(sport=sport_by_structure(self._record.sport, thumbnails))

    def _has_grown(self) -> bool:
        game = self._job.game
        is_watched = game.size_bytes > 0 and not is_remote(game.source)
        return is_watched and source_state(game.source).size_bytes > game.size_bytes

    def _note_reading(self, found: Extraction, is_growing: bool) -> None:
        self._note(
            is_growing=is_growing,
            duration_s=found.duration_s,
            start_timecode=found.info.start_timecode,
            frame_rate=str(found.info.rate) if found.frames else None,
            frames=found.frames,
            frames_decoded=found.frames_decoded,
            audio_tracks=found.info.audio_tracks,
            programme=found.info.programme,
            file_starts_s=found.info.file_starts_s,
            source_note="; ".join(found.info.remarks) or None,
        )

    def _closer_looks(self, names: list[str]) -> Steps[None]:
        """Make closer looks that do not read each other, side by side: undivided ones first."""
        stale = self._job.stale_as_stored(self._record)
        stored = {
            name: self._job.loaded[name]
            for name in names
            if self._from_s and name not in stale and self._relearnt.isdisjoint(PARTS[name].reads)
        }
        pieces, end_s = [], self._record.duration_s or 0.0
        for name in sorted(names, key=lambda name: PARTS[name].is_divisible):
            piece = self._piece("closer look", name)
            if PARTS[name].is_divisible:
                start_s = self._from_s - LOOK_BACK_S if name in stored else 0.0
                spans = self._fetched or self._division.look_spans(PARTS[name], start_s, end_s)
                pieces += [replace(piece, chunk=Chunk(span)) for span in spans]
            elif name not in stored or self._learns_again:
                pieces.append(piece)
        self._made |= stored
        is_early = self._from_s < max(EARLY_S, end_s / 2)
        for piece, result in zip(pieces, (yield from self._do(pieces)), strict=True):
            ((name, found),) = result.parts.items()
            if PARTS[name].is_divisible:
                before = self._made.get(name, PartResult()).tracks
                found = PartResult(join_looks(before, found.tracks, piece.chunk.span[0]))
            elif name in stored and _rows(found) and (is_early or not _rows(stored[name])):
                # What was read with the earlier result stays, unless that is little or empty.
                self._relearnt.add(name)
            self._made[name] = found

    def _judge(self) -> None:
        record, plays = self._record, self._made["plays"]
        lost = (self._job.loaded | self._made)["reading"].tracks["gaps"]
        gaps, read_whole = gap_events(lost), is_read_whole(lost)
        remarks = [describe_gaps(gaps)] if gaps else []
        if gaps and read_whole:
            remarks.append("the file is intact, and was recorded without that sound")
        remarks += filter(None, [record.source_note])
        if record.is_growing:
            listed = settled_plays(plays.segments, record.duration_s or 0.0)
            self._made["plays"] = replace(plays, segments=listed)
            remarks.append("the file is still growing")
        elif not record.frames:
            remarks.append("the file has sound but no picture, so there are no plays to rank")
        elif not plays.segments:
            remarks.append(f"no {record.sport} plays were found")
        read = (self._job.loaded | self._made)["score"].events
        if plays.segments and not read and not record.is_growing:
            remarks.append(why_no_score())
        self._note(status="partial" if gaps else "done", reason="; ".join(remarks) or None)
        self._note(read_whole=read_whole)

    def _do(self, pieces: list[Piece]) -> Steps[list[PieceResult]]:
        """Have the pieces done, and beside them any that were waiting for company."""
        aside, self._aside = self._aside, []
        results = (yield aside + pieces) if aside or pieces else []
        for result in results:
            self._signature = result.signature or self._signature
            self._seconds.update(result.stage_seconds)
            self._routes += filter(None, [result.route])
            self.decoded_with |= result.decoded_with
            if result.problem:
                raise MediaError(result.problem)
        return results[len(aside) :]

    def _piece(self, step: Any, *names: str) -> Piece:
        job = replace(self._job, stored=self._record)
        at_hand, reads = job.loaded | self._made, (r for n in names for r in PARTS[n].reads)
        loaded = {name: at_hand[name] for name in reads if name in job.inputs}
        return Piece(job=replace(job, loaded=loaded), step=step, parts=names, info=self._info)

    def _due(self, step: Step) -> list[str]:
        """The step's parts that are still to make. What the first look finds may add to them."""
        job = self._job if step == "first look" else replace(self._job, stored=self._record)
        return [name for name in job.stale if PARTS[name].step == step and name not in self._made]

    def _note(self, **facts: Any) -> None:
        self._record = replace(self._record, **facts)


def _rows(part: PartResult) -> int:
    return sum(map(len, part.tracks.values())) + len(part.events)
