"""One place and design of the score box: finding it in a picture, and reading it again."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from gpu_pipeline.scoreboard.arrangements import find_arrangements, lines_beside_names
from gpu_pipeline.scoreboard.fields import SURE, Field, GridField, NumberField, Place, room_for
from gpu_pipeline.scoreboard.ocr import find_lines, recognise
from gpu_pipeline.scoreboard.readings import Shown
from gpu_pipeline.scoreboard.words import Box, Luma, Patch, Word, around, split_words
from gpu_pipeline.sports.score_rules import UNNAMED, ScoreRules

# The picture's height as the detector sees it, by attempt: any one size may miss a lone digit.
SEARCH_LINES = (720, 540, 860)
TALLEST_LINE = 0.11  # of the picture
MOST_LINES = 60
MOST_SECOND_LINES = 4
SAME_NAME = 0.75

Names = tuple[str, ...]


class Layout:
    """Where the names and scores lie. The names' pixels tell whether the box is up."""

    def __init__(
        self, luma: Luma, names: Names, places: Sequence[Place], merit: float, rules: ScoreRules
    ) -> None:
        self.names, self.places, self.merit = names, places, merit
        self.anchors = [Patch(luma, place.name) for place in places]
        self.scores = [place.score for place in places]
        self._fields: list[Field] = (
            [GridField(places, rules)]
            if rules.columns > 1
            else [NumberField([place], rules) for place in places]
        )

    @property
    def box(self) -> Box:
        return around(*self.scores, *(anchor.box for anchor in self.anchors))

    @property
    def line_height(self) -> float:
        return self.scores[0].height

    def is_at(self, other: "Layout") -> bool:
        """Whether the two have their scores in the same places."""
        pairs = zip(self.scores, other.scores, strict=True)
        return all(one.grown(0.5 * one.height, 0).holds(another) for one, another in pairs)

    def is_named_like(self, other: "Layout") -> bool:
        """Whether the names are the same, but for a misread letter or a country beside them."""
        if UNNAMED in (self.names, other.names):
            return self.names == other.names and self.is_at(other)
        return all(
            SequenceMatcher(None, one.upper(), another.upper()).ratio() >= SAME_NAME
            for one, another in zip(self.names, other.names, strict=True)
        )

    def is_up(self, luma: Luma) -> bool:
        return all(anchor.is_in(luma) for anchor in self.anchors)

    def read(self, luma: Luma) -> Shown | None:
        """Read the score, if the box is up."""
        if not self.is_up(luma):
            return None
        texts = [text for field in self._fields for text in field.read(luma)]
        if len(texts) < len(self.names):
            return None
        row = self._fields[0].server(luma)
        score = dict(zip(self.names, texts, strict=True))
        return Shown(score, None if row is None else self.names[row])


def read_words(luma: Luma, region: Box, search_lines: int) -> list[Word]:
    """Find and read all the words in a region."""
    lines = find_lines(luma, region, search_lines / len(luma))
    lines = [line for line in lines if line.height < TALLEST_LINE * len(luma)]
    words = [word for line in lines[:MOST_LINES] for word in split_words(recognise(luma, line))]
    return [Word("0", word.box) if word.text in ("O", "o") else word for word in words]


def find_layouts(luma: Luma, region: Box, rules: ScoreRules, attempt: int = 0) -> list[Layout]:
    """Find the layouts in a region that can be read, at most one for each name."""
    words = read_words(luma, region, SEARCH_LINES[attempt % len(SEARCH_LINES)])
    layouts = _readable(luma, words, rules)
    if layouts and layouts[0].names != UNNAMED:
        return layouts
    # The detector misses a lone digit, most often a 1, that the recogniser sees in a whole line.
    missed: list[Word] = []
    for line in lines_beside_names(words)[: MOST_SECOND_LINES * (rules.sides - 1)]:
        for word in split_words(recognise(luma, line)):
            taken = (other.box for other in words + missed if other.confidence >= SURE)
            is_new = not any(box.holds(word.box) or word.box.holds(box) for box in taken)
            missed += [word] if is_new and word.text[0].isdecimal() else []
    return _readable(luma, words + missed, rules) if missed else layouts


def _readable(luma: Luma, words: Sequence[Word], rules: ScoreRules) -> list[Layout]:
    layouts: list[Layout] = []
    sure = [word.box for word in words if word.confidence >= SURE]
    for sides, merit in find_arrangements(luma, words, rules):
        neighbours = sure + [score.box for _, score in sides]
        places = [
            Place(name.box, score.box, room_for(score, neighbours, rules)) for name, score in sides
        ]
        layout = Layout(luma, tuple(name.text for name, _ in sides), places, merit, rules)
        is_taken = any(
            set(layout.names) & set(other.names) or set(layout.scores) & set(other.scores)
            for other in layouts
        )
        if not is_taken and layout.read(luma):
            layouts.append(layout)
    return layouts
