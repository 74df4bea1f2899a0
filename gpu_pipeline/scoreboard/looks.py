"""Which pictures are decoded to find and read the box.

A score hardly ever returns, so a keyframe now and then shows whether it has changed. Only where
it has is the time in between bisected, to find when.
"""

from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from math import inf

import numpy as np

from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.tracks import Track
from gpu_pipeline.decoding.sampler import FrameSampler
from gpu_pipeline.scoreboard.fields import Place
from gpu_pipeline.scoreboard.follower import Follower
from gpu_pipeline.scoreboard.layouts import Layout
from gpu_pipeline.scoreboard.readings import Reading, json_rows, json_track, to_track
from gpu_pipeline.scoreboard.survey import survey
from gpu_pipeline.scoreboard.words import Box, Luma
from gpu_pipeline.sports.score_rules import Score, ScoreRules

FEWEST_LINES = 200  # in a smaller picture no box can be read
MOST_LINES = 540  # a larger picture is shrunk to this height
SURVEY_PICTURES = (16, 64)  # the fewest and the most
SURVEY_EVERY_S = 60.0
STRIDE_S = 16.0  # shorter than the two points that lead from deuce to deuce
REACH_S = 64.0  # beyond a span, for the score that stood before or after it
GONE_S = 1.5  # longer than a score takes to roll over
FINE_S = 0.5  # between pictures that are not keyframes
# Where the score has changed, the longest time between two looks:
TIMED_S = 3.1  # just before the new score
LEAVING_S = 0.9  # as the box goes, since an animation or a replay soon hides a new score
HIDDEN_S = 6.5  # while it is away, since it may come back between two replays,
REPLAYS_S = 45.0  # which go on for about so long


class Pictures:
    """A game's pictures as luma in host memory, at the size at which they are read."""

    def __init__(self, sampler: FrameSampler, keyframes: Track) -> None:
        self._sampler, self.keyframes_s = sampler, keyframes.times_s
        left, top, right, bottom = sampler.window
        width, height = map(float, sampler.info.display_size)
        self.lines = min(width, height)
        scale = MOST_LINES / max(MOST_LINES, self.lines)
        lengths = (width * (right - left), height * (bottom - top))
        self._size = (
            max(2, round(lengths[0] * scale / 2) * 2),
            max(2, round(lengths[1] * scale / 2) * 2),
        )

    def at(self, time_s: float) -> Luma | None:
        if time_s not in self.keyframes_s:
            return next((luma for _, luma in self.between(time_s, time_s + FINE_S, 0.0)), None)
        batch = self._sampler.keyframe(time_s, self._size)
        return None if batch is None else batch.luma[0].cpu().numpy()

    def between(self, start_s: float, end_s: float, every_s: float) -> Iterator[tuple[float, Luma]]:
        for batch in self._sampler.one_by_one(start_s, end_s, self._size, every_s):
            yield float(batch.times_s[0]), batch.luma[0].cpu().numpy()


def find_box(pictures: Pictures, duration_s: float, rules: ScoreRules) -> Track:
    """Make the track "score_layouts": each layout's rank, names, places and merit."""
    if pictures.lines < FEWEST_LINES:
        return json_track([])
    count = int(np.clip(duration_s / SURVEY_EVERY_S, *SURVEY_PICTURES))
    seen = _scattered(pictures, duration_s, count)
    found, is_glimpsed = survey([luma for _, luma in seen], rules)
    if is_glimpsed and not found and count < SURVEY_PICTURES[1]:
        seen = _scattered(pictures, duration_s, SURVEY_PICTURES[1])
        found, _ = survey([luma for _, luma in seen], rules)
    records = (
        (seen[picture][0], (rank, one.names, np.round(one.places, 2).tolist(), one.merit))
        for rank, (picture, one) in enumerate(found)
    )
    return json_track(sorted(records))


def _scattered(pictures: Pictures, duration_s: float, count: int) -> list[tuple[float, Luma]]:
    """About so many pictures, spread over time: keyframes crowd where cuts do, as in adverts."""
    keyframes_s = pictures.keyframes_s
    if len(keyframes_s) < SURVEY_PICTURES[0] // 2:
        return list(pictures.between(0, duration_s, max(FINE_S, duration_s / count)))
    # Evenly spaced pictures could fall in step with a programme's own rhythm.
    wanted_s = (np.arange(count) + np.random.default_rng(0).random(count)) * duration_s / count
    rows = np.unique(np.searchsorted(keyframes_s[1:], wanted_s))
    looked = ((time_s, pictures.at(time_s)) for time_s in keyframes_s[rows].tolist())
    return [(time_s, luma) for time_s, luma in looked if luma is not None]


def read_box(
    pictures: Pictures, found: Track, span: Span, duration_s: float, rules: ScoreRules
) -> Track:
    """Make the track "score_readings" for a span, given the track of `find_box`."""
    layouts = _layouts(pictures, found, rules)
    if not layouts:
        return to_track([])
    scan = _Scan(pictures, Follower(layouts, rules), duration_s)
    scan.run(span)
    return to_track([scan.readings[time_s] for time_s in sorted(scan.readings)]).between(*span)


def _layouts(pictures: Pictures, found: Track, rules: ScoreRules) -> list[Layout]:
    """Make the survey's layouts again, with the pictures in which it found them."""
    layouts = []
    for time_s, (_, names, edges, merit) in sorted(json_rows(found), key=lambda row: row[1][0]):
        if (luma := pictures.at(time_s)) is not None:
            places = [Place(*(Box(*box) for box in side)) for side in edges]
            layouts.append(Layout(luma, tuple(names), places, merit, rules))
            layouts[-1].read(luma)  # a grid learns where its columns begin
    return layouts


class _Scan:
    """Chooses the pictures to read, in the same way wherever a span begins and ends."""

    def __init__(self, pictures: Pictures, follower: Follower, end_s: float) -> None:
        self._pictures, self._follower, self._end_s = pictures, follower, end_s
        self.readings: dict[float, Reading] = {}
        self._scores: dict[float, list[Score]] = {}  # also of pictures that are lost
        self._times_s: list[float] = []  # those of `_scores`, in order
        self._decoded: set[float] = set()  # times after which nothing more is to be seen

    def run(self, span: Span) -> None:
        for stretch in pairwise(self._sightings_s(span)):
            self._refine(*stretch)
        # A score in only one picture may be a misreading or a rolling counter, or it may be real.
        counts = Counter(map(str, self._scores.values()))
        times_s = self._times_s.copy()
        for before_s, time_s, after_s in zip(times_s, times_s[1:], times_s[2:], strict=False):
            if (scores := self._look(time_s)) and counts[str(scores)] == 1:
                self._decode(before_s, time_s, scores)
                self._decode(time_s, after_s, self._look(after_s))

    def _sightings_s(self, span: Span) -> Iterator[float]:
        """Look once a stride, and yield the times that show a score, and the first and last.

        It goes on beyond the span until a score shows on either side.
        """
        keyframes_s = self._pictures.keyframes_s
        firsts = np.flatnonzero(np.diff(keyframes_s // STRIDE_S, prepend=-1))
        times_s = sorted({*keyframes_s[firsts].tolist(), *keyframes_s[-1:].tolist(), self._end_s})
        first = max(bisect_right(times_s, span[0]) - 1, 0)
        while first and times_s[first] > span[0] - REACH_S and not self._look(times_s[first]):
            first -= 1
        for time_s in times_s[first:]:
            is_shown = bool(self._look(time_s))
            is_last = time_s >= min(span[1] + (0 if is_shown else REACH_S), self._end_s)
            if is_shown or is_last or time_s == times_s[first]:
                yield time_s
            if is_last:
                return

    def _refine(self, start_s: float, end_s: float) -> None:
        """Halve the gaps at keyframes, the earliest first, and decode those still too long."""
        while gaps := list(self._gaps(start_s, end_s)):
            middles_s = (self._middle_s(from_s, to_s) for from_s, to_s, _ in gaps)
            if middle_s := next(filter(None, middles_s), None):
                self._look(middle_s)
            else:
                self._decode(*gaps[0])

    def _middle_s(self, from_s: float, to_s: float) -> float | None:
        keyframes_s = self._pictures.keyframes_s
        inner_s = keyframes_s[(keyframes_s > from_s) & (keyframes_s < to_s)].tolist()
        return min(inner_s, key=lambda time_s: abs(2 * time_s - from_s - to_s), default=None)

    def _gaps(self, start_s: float, end_s: float) -> Iterator[tuple[float, float, list[Score]]]:
        """The times between looks that are too long, each with the score that comes next."""
        times_s = self._times_s[bisect_left(self._times_s, start_s) :]
        times_s = times_s[: bisect_right(times_s, end_s)]
        ends = [at for at, t in enumerate(times_s) if self._look(t) or t in (start_s, end_s)]
        for first, last in pairwise(ends):
            old, new = self._look(times_s[first]), self._look(times_s[last])
            if old and old == new:
                continue
            for from_s, to_s in pairwise(times_s[first : last + 1]):
                if self._look(to_s):
                    longest_s = TIMED_S
                elif self._look(from_s) or to_s == self._end_s:
                    longest_s = LEAVING_S
                elif from_s < times_s[first] + REPLAYS_S and self._middle_s(from_s, to_s):
                    longest_s = HIDDEN_S
                else:
                    longest_s = 2 * STRIDE_S
                if to_s - from_s > longest_s and from_s not in self._decoded:
                    yield from_s, to_s, new

    def _decode(self, start_s: float, end_s: float, wanted: list[Score]) -> None:
        """Read the pictures between two looks, until the wanted score shows or the box has gone."""
        if start_s in self._decoded:
            return
        self._decoded.add(start_s)
        shown_s = start_s if self._look(start_s) else inf
        for time_s, luma in self._pictures.between(start_s + FINE_S, end_s, FINE_S):
            scores = self._read(time_s, luma)
            shown_s = time_s if scores else shown_s
            if (scores and scores == wanted) or time_s > shown_s + GONE_S:
                return
            self._decoded.add(time_s)

    def _look(self, time_s: float) -> list[Score]:
        if time_s in self._scores:
            return self._scores[time_s]
        return self._read(time_s, self._pictures.at(time_s) if time_s < self._end_s else None)

    def _read(self, time_s: float, luma: Luma | None) -> list[Score]:
        if time_s not in self._scores:
            insort(self._times_s, time_s)
            self._scores[time_s] = []
            if luma is not None:
                self.readings[time_s] = reading = self._follower.read(time_s, luma)
                self._scores[time_s] = [shown.score for shown in reading.scores]
        return self._scores[time_s]
