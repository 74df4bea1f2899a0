"""Reading the box in picture after picture, wherever it has moved to."""

from collections import Counter
from collections.abc import Sequence
from math import inf

import cv2
import numpy as np

from gpu_pipeline.scoreboard.layouts import Layout, find_layouts
from gpu_pipeline.scoreboard.names import NameReader
from gpu_pipeline.scoreboard.ocr import recognise
from gpu_pipeline.scoreboard.readings import Reading, Shown
from gpu_pipeline.scoreboard.words import Box, Luma
from gpu_pipeline.sports.score_rules import UNNAMED, ScoreRules

SQUEEZES = ((1.0, 1.0), (0.86, 0.86), (0.75, 0.75), (1.0, 0.82))  # across, down
LIKE_THE_NAME = 0.72
SOUGHT_NAME_LINES = 12  # the picture is shrunk until the name is so high
SOUGHT_SHARE = 0.4  # of the picture's height
SEEK_EVERY_S = 2.0
RETRY_AFTER_S = 4.0  # doubled after each vain search of a place
LONGEST_RETRY_S = 120.0
MOST_LAYOUTS = 16


class Follower:
    """Starts from the survey's layouts, the usual one first, and learns others as they appear."""

    def __init__(self, layouts: Sequence[Layout], rules: ScoreRules) -> None:
        self._surveyed, self._learnt = list(layouts), list[Layout]()
        self._rules = rules
        self._latest = layouts[0]
        self._names = NameReader()
        self._sought_s = -inf
        self._searched_s: dict[tuple[int, int], float] = {}
        self._failures: Counter[tuple[int, int]] = Counter()

    def read(self, time_s: float, luma: Luma) -> Reading:
        shown = self._read_known(luma)
        if not shown and abs(time_s - self._sought_s) >= SEEK_EVERY_S:
            self._sought_s = time_s
            if self._learn(time_s, luma):
                shown = self._read_known(luma)
        names = self._names.read(time_s, luma, self._latest) if shown else self._names.known(luma)
        return Reading(time_s, shown, names)

    def _read_known(self, luma: Luma) -> list[Shown]:
        found: dict[tuple[str, ...], Shown] = {}
        used: list[Layout] = []
        for layout in self._surveyed + self._learnt:
            if layout.names in found or any(layout.is_at(other) for other in used):
                continue
            if shown := layout.read(luma):
                found[layout.names] = shown
                used.append(layout)
        self._latest = used[0] if used else self._latest
        return list(found.values())

    def _learn(self, time_s: float, luma: Luma) -> bool:
        """Search where the first side's name shows, or else the usual place for other sides."""
        usual = self._surveyed[0]
        model = next((one for one in self._surveyed if one.names == self._latest.names), None)
        moved = _moved_box(luma, model or self._latest)
        box, score = moved or (usual.box, usual.scores[0])
        place = (round(box.x / box.height), round(box.y / box.height))
        wait_s = min(RETRY_AFTER_S * 2 ** min(self._failures[place] - 1, 8), LONGEST_RETRY_S)
        if abs(time_s - self._searched_s.get(place, -inf)) < wait_s:
            return False
        if not _shows_digits(luma, score, int(np.ptp(usual.anchors[0].pixels))):
            return False
        self._searched_s[place] = time_s
        region = box.grown(4 * usual.line_height, 1.2 * usual.line_height)
        for layout in find_layouts(luma, region, self._rules):
            known = self._surveyed + self._learnt
            same = next((other for other in known if other.is_named_like(layout)), None)
            if layout.names == UNNAMED:  # only its badge vouches for it
                is_box = usual.names == UNNAMED and moved is not None and box.holds(layout.box)
            else:
                is_alike = 0.85 < layout.merit / usual.merit < 1.15
                # A caption may cover one side's name, but another match changes both.
                is_new = set(layout.names).isdisjoint(self._latest.names)
                is_box = same is not None or (is_alike and is_new and layout.is_at(usual))
            if is_box:
                layout.names = (same or layout).names
                self._learnt = [layout, *self._learnt[: MOST_LAYOUTS - 1]]
                return True
        self._failures[place] += 1
        return False


def _shows_digits(luma: Luma, score: Box, contrast: int) -> bool:
    """Whether a score may lie near here, which is far cheaper to learn than what it is."""
    if np.ptp(score.of(luma)) < contrast / 2:
        return False
    characters = recognise(luma, score.grown(score.height, 0))
    return any(one.text.isdecimal() or one.text in "Oo" for one in characters)


def _moved_box(luma: Luma, layout: Layout) -> tuple[Box, Box] | None:
    """Find the box and its first score, if its first name shows near the same edge as before."""
    anchor, rows = layout.anchors[0], round(SOUGHT_SHARE * len(luma))
    top = 0 if anchor.box.y < len(luma) / 2 else len(luma) - rows
    step = max(1, len(anchor.pixels) // SOUGHT_NAME_LINES)
    band = _shrunk(luma[top : top + rows], 1 / step, 1 / step)
    matches = []
    for across, down in SQUEEZES:
        name = _shrunk(anchor.pixels, across / step, down / step)
        _, likeness, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(band, name, cv2.TM_CCOEFF_NORMED))
        matches.append((likeness, step * x, top + step * y, across, down))
    likeness, x, y, across, down = max(matches)

    def moved(box: Box) -> Box:
        left = x + (box.left - anchor.box.left) * across
        upper = y + (box.top - anchor.box.top) * down
        return Box(left, upper, left + box.width * across, upper + box.height * down)

    return (moved(layout.box), moved(layout.scores[0])) if likeness > LIKE_THE_NAME else None


def _shrunk(luma: Luma, across: float, down: float) -> Luma:
    return np.asarray(cv2.resize(luma, None, fx=across, fy=down, interpolation=cv2.INTER_AREA))
