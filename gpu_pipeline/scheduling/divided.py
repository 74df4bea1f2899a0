"""A job whose pieces are spread over several workers."""

from collections.abc import Iterable
from math import ceil, inf

from gpu_pipeline.analysis.jobs import Job
from gpu_pipeline.analysis.pieces import Division, Piece, PieceResult
from gpu_pipeline.analysis.steps import steps
from gpu_pipeline.core.games import JobResult
from gpu_pipeline.media.sources import is_remote

MIN_PIECE_BYTES = 500_000  # less is read before another worker has started
# From S3, scattered pictures and the chunks' edges are fetched twice. These bound their share.
S3_BYTES_FOR_SAMPLES, S3_BYTES_PER_PIECE = 800_000_000, 400_000_000
LONGEST_CHUNK_S = 600.0  # the most footage that a fault costs a divided game
LONGEST_CHUNK_WHILE_FOLLOWING_S = 60.0  # a growing game waits for a worker to end one


def most_pieces(job: Job) -> int:
    """How many workers a job could keep busy, as far as can be told without opening its source."""
    if not job.decodes or job.settings.decoder == "decord":
        return 1
    if is_remote(job.game.source):
        return max(1, (job.game.size_bytes - S3_BYTES_FOR_SAMPLES) // S3_BYTES_PER_PIECE)
    return max(1, job.game.size_bytes // MIN_PIECE_BYTES)


def divide(job: Job, workers: int, left_bytes: float, *, is_following: bool) -> Division | None:
    """How to divide a job that is more than one worker's share of all that is left."""
    shares = job.game.size_bytes * workers / max(left_bytes, 1)
    if is_remote(job.game.source):
        # A worker keeps what it has fetched for its closer looks, so each should have few chunks.
        count = min(ceil(shares), most_pieces(job))
        return Division(count) if count > 1 and not is_following else None
    if is_following:
        return Division(workers, LONGEST_CHUNK_WHILE_FOLLOWING_S)
    return Division(workers, LONGEST_CHUNK_S) if shares > 1 else None


class DividedJob:
    """Takes a job through its steps. `pieces` are the current step's, and none at the end."""

    def __init__(self, job: Job, division: Division) -> None:
        self.pieces: list[Piece] = []
        self.result: JobResult | None = None
        self._steps = steps(job, division)
        self._results: dict[int, PieceResult] = {}
        self._read_s = self._total_s = 0.0
        self._advance(None)

    def finish(self, number: int, result: PieceResult) -> bool:
        """Take a piece's result, and say whether that has ended the step."""
        self._results[number] = result
        if result.info:
            self._total_s = max(self._total_s, result.info.duration_s)
        if result.extraction:
            self._read_s += max(0.0, result.extraction.duration_s - result.extraction.log.span[0])
        if result.problem:
            self._advance([result])
        elif len(self._results) == len(self.pieces):
            self._advance([self._results[at] for at in range(len(self.pieces))])
        else:
            return False
        return True

    def progress(self, in_hand: Iterable[tuple[int, float]]) -> tuple[float, float]:
        """The seconds read and in all, given the time that each piece in hand has reached."""
        done_s = self._read_s
        for number, reached_s in in_hand:
            if (piece := self.pieces[number]).step == "general pass":
                start_s, end_s = piece.chunk.span
                done_s += max(0.0, min(reached_s, end_s) - start_s)
        ends_s = (piece.chunk.span[1] for piece in self.pieces)
        return done_s, max([done_s, self._total_s, *(end_s for end_s in ends_s if end_s < inf)])

    def _advance(self, results: list[PieceResult] | None) -> None:
        self._results = {}
        try:
            self.pieces = next(self._steps) if results is None else self._steps.send(results)
        except StopIteration as end:
            self.pieces, self.result = [], end.value
