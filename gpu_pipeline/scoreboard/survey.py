"""Learning where a game's score box is, from pictures scattered over it.

Much can look like a score in one picture: a bowler's figures, a table, another match's result.
The box is what keeps coming back, and changes as the sport's rules allow.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gpu_pipeline.scoreboard.arrangements import is_abbreviation
from gpu_pipeline.scoreboard.layouts import Layout, find_layouts
from gpu_pipeline.scoreboard.words import Box, Luma
from gpu_pipeline.sports.score_rules import UNNAMED, Score, ScoreRules

BANDS = ((0.66, 1.0), (0.0, 0.24))  # of the picture's height, where boxes are
MOST_SEARCHES = 8
STROKE_CONTRAST = 24  # grey levels from one pixel to the next
TEXT_DENSITY = 0.07  # the share of a word's pixels that are on a lasting stroke's edge
# Across and down, in heights of the picture.
WORD_SIZE = (0.06, 0.025)
BOX_REACH = (0.3, 0.07)  # from a name, which lasts, to the furthest score, which may not
PICTURES_FOR_A_SEARCH = 12  # once a box is known, others are sought this sparingly
# Shares of the pictures.
USUAL_SHARE = 0.25
LEAST_SHARE = 0.08  # enough for a score that is seen to rise
MOST_AGAINST_RULES = 0.34  # of the changes


class Found(NamedTuple):
    picture: int
    layout: Layout


@dataclass
class _Candidate:
    """The layouts that share their sides, and the score that they give in each picture."""

    found: list[Found]
    scores: dict[int, Score] = field(default_factory=dict)

    @property
    def layout(self) -> Layout:
        return self.found[0].layout

    def changes(self, rules: ScoreRules) -> list[bool]:
        """For each different change of score, whether the rules allow it."""
        scores = (tuple(score.items()) for _, score in sorted(self.scores.items()))
        steps = {(old, new) for old, new in pairwise(scores) if old != new}
        return [rules.can_follow(dict(old), dict(new)) for old, new in steps]

    def worth(self, pictures: int, rules: ScoreRules) -> float:
        """How likely it is to be the score box; 0 if it cannot be."""
        changes, share = self.changes(rules), len(self.scores) / pictures
        if len(self.scores) < 2 or changes.count(False) > max(1, MOST_AGAINST_RULES * len(changes)):
            return 0.0
        if share < (LEAST_SHARE if sum(changes) >= 2 else USUAL_SHARE):
            return 0.0
        return share**0.5 * self.layout.merit * (1.3 if any(changes) else 1.0)


def survey(pictures: Sequence[Luma], rules: ScoreRules) -> tuple[list[Found], bool]:
    """Find the layouts of the score box in pictures that are in order of time, the usual first.

    Also say whether something like a score was seen, but too seldom to judge it.
    """
    if len(pictures) < 2:
        return [], False
    candidates: list[_Candidate] = []
    bands, searches = list(BANDS), 0
    spare = 1 + len(pictures) // PICTURES_FOR_A_SEARCH
    chosen: list[_Candidate] = []
    votes = sum(_stroke_edges(luma).astype(np.uint16) for luma in pictures)
    lasting = votes >= np.clip(len(pictures) // 2, 2, max(3, LEAST_SHARE * len(pictures)))
    # A picture with few of the lasting edges hardly shows the box.
    counts = [int(np.count_nonzero(_stroke_edges(luma) & lasting)) for luma in pictures]
    for index in sorted(_spread(len(pictures)), key=lambda at: counts[at] < median(counts)):
        if searches == min(MOST_SEARCHES, (len(pictures) + 1) // 2) or spare == 0:
            break
        # Another picture may show the names that were missed in this one.
        if any(index in one.scores and one.layout.names != UNNAMED for one in chosen):
            continue
        luma, height = pictures[index], len(pictures[index])
        regions = _lasting_regions((_stroke_edges(luma) & lasting).any(0), bands)
        for region in regions:
            for layout in find_layouts(luma, region, rules, 0 if chosen else searches):
                _add(candidates, Found(index, layout), pictures)
        searches, spare = searches + bool(regions), spare - bool(regions and chosen)
        if chosen := _choose(candidates, len(pictures), rules):
            place = chosen[0].layout.box.y / height
            bands = [(top, bottom) for top, bottom in BANDS if top <= place <= bottom]
    sightings = max((len(candidate.scores) for candidate in candidates), default=0)
    is_glimpsed = 0 < sightings < USUAL_SHARE * len(pictures)
    return [found for candidate in chosen for found in candidate.found], is_glimpsed


def _stroke_edges(luma: Luma) -> NDArray[np.bool_]:
    """Where the picture turns sharply lighter to the right, and where darker."""
    steps = np.diff(luma.astype(np.int16), axis=1, prepend=luma[:, :1])
    return np.stack([steps > STROKE_CONTRAST, steps < -STROKE_CONTRAST])


def _lasting_regions(edges: NDArray[np.bool_], bands: Sequence[tuple[float, float]]) -> list[Box]:
    """The parts of the bands around edges that are as dense as in text."""
    height = len(edges)
    word = [max(1, round(share * height)) for share in WORD_SIZE]
    is_text = cv2.blur(edges.astype(np.float32), word) > TEXT_DENSITY
    reach = np.ones([round(2 * share * height) + 1 for share in BOX_REACH[::-1]], np.uint8)
    regions = []
    for top, bottom in ((round(top * height), round(bottom * height)) for top, bottom in bands):
        near = cv2.dilate(is_text[top:bottom].view(np.uint8), reach)
        for x, y, w, h, _ in cv2.connectedComponentsWithStats(near)[2][1:].tolist():
            regions.append(Box(x, top + y, x + w, top + y + h))
    return regions


def _spread(count: int) -> list[int]:
    """All indexes, ordered so that the first few already cover the range."""
    golden = (0.5 + np.arange(count) * (5**0.5 - 1) / 2) % 1
    return golden.argsort().argsort().tolist()


def _add(candidates: list[_Candidate], found: Found, pictures: Sequence[Luma]) -> None:
    layout = found.layout
    same = next((one for one in candidates if one.layout.is_named_like(layout)), None)
    if same is None:
        candidates.append(same := _Candidate([]))
    elif found.picture in same.scores:
        return
    same.found.append(found)
    layout.names = same.layout.names
    for index, luma in enumerate(pictures):
        if index not in same.scores and (shown := layout.read(luma)):
            same.scores[index] = shown.score


def _choose(candidates: Sequence[_Candidate], pictures: int, rules: ScoreRules) -> list[_Candidate]:
    """The best candidate, and those that are the same box in another innings or match."""
    worths = [candidate.worth(pictures, rules) for candidate in candidates]
    if not any(worths):
        return []
    best = candidates[int(np.argmax(worths))]
    if best.layout.names == UNNAMED:
        worthy = (one for one, worth in zip(candidates, worths, strict=True) if worth)
        best = next(
            (one for one in worthy if one is not best and one.layout.is_at(best.layout)), best
        )

    def is_same_box(other: _Candidate) -> bool:
        if other.layout.is_at(best.layout):
            return len(other.scores) > 1 and not other.scores.keys() & best.scores.keys()
        is_alike = 0.9 < other.layout.merit / best.layout.merit < 1.1
        is_side = rules.sides == 1 and is_abbreviation(other.layout.names[0])
        return is_side and is_alike and sum(other.changes(rules)) >= 2

    return [best, *(one for one in candidates if one is not best and is_same_box(one))]
