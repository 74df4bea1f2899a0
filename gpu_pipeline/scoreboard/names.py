"""The names that the score box shows, such as the batters' and the bowler's."""

from math import inf

from gpu_pipeline.scoreboard.arrangements import is_abbreviation, is_name
from gpu_pipeline.scoreboard.layouts import Layout
from gpu_pipeline.scoreboard.ocr import find_lines, recognise
from gpu_pipeline.scoreboard.words import Box, Luma, Patch, Word, split_words
from gpu_pipeline.sports.score_rules import UNNAMED

SEARCH_LINES = 450  # the picture's height as the detector sees it
SURE = 0.9  # a script that the model lacks reads as letters, but less surely
AFTER_A_CHANGE_S = 10.0  # the least time between searches, when a name has gone
SEARCH_EVERY_S = (45.0, 360.0)  # doubled after each search that finds no new name
REMEMBERED = 80  # lines
# Lengths are in heights of the score's line.
ROWS_BEYOND = 1.3
WIDEST_GAP = 6.0  # text further from the box's other text belongs to the scene


class NameReader:
    """Reads a line once, and knows it by its pixels from then on."""

    def __init__(self) -> None:
        self._lines: list[tuple[Patch, list[str]]] = []
        self._searched_s, self._wait_s = -inf, SEARCH_EVERY_S[0]
        self._found: set[str] = set()

    def read(self, time_s: float, luma: Luma, layout: Layout) -> list[str]:
        names = self.known(luma)
        is_changed = not self._found.issubset(names)
        if time_s - self._searched_s >= (AFTER_A_CHANGE_S if is_changed else self._wait_s):
            self._search(luma, layout)
            before, names = names, self.known(luma)
            longer_s = min(2 * self._wait_s, SEARCH_EVERY_S[1])
            self._wait_s = longer_s if names == before else SEARCH_EVERY_S[0]
            self._searched_s, self._found = time_s, set(names)
        sides = [name for name in layout.names if not is_abbreviation(name) and name not in UNNAMED]
        return sides + [name for name in names if name not in layout.names]

    def known(self, luma: Luma) -> list[str]:
        """The names that were read earlier, and show in this picture too."""
        shown = (names for patch, names in self._lines if names and patch.is_in(luma))
        return list(dict.fromkeys(name for names in shown for name in names))

    def _search(self, luma: Luma, layout: Layout) -> None:
        box, height = layout.box, layout.line_height
        band = box._replace(left=0, right=luma.shape[1]).grown(0, ROWS_BEYOND * height)
        shown = [patch.box for patch, _ in self._lines if patch.is_in(luma)]
        for line in _chained(find_lines(luma, band, SEARCH_LINES / len(luma)), box, height):
            is_known = box.holds(line) or any(known.holds(line) for known in shown)
            if is_known or line.width < 2 * line.height or line.height > 1.5 * height:
                continue
            words = split_words(recognise(luma, line))
            sure = [word for word in words if _is_person(word)]
            # The numbers beside a name change while it stays.
            patches = [(Patch(luma, word.box), [word.text]) for word in sure]
            self._lines += patches or [(Patch(luma, line), [])]
        del self._lines[:-REMEMBERED]


def _is_person(word: Word) -> bool:
    return is_name(word) and word.confidence >= SURE and max(map(len, word.text.split())) > 2


def _chained(lines: list[Box], box: Box, height: float) -> list[Box]:
    """The lines that can be reached from the box in short steps."""
    left, right, reached = box.left, box.right, []
    for line in sorted(lines, key=lambda line: max(line.left - box.right, box.left - line.right)):
        if max(line.left - right, left - line.right) < WIDEST_GAP * height:
            left, right = min(left, line.left), max(right, line.right)
            reached.append(line)
    return reached
