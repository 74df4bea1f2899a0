"""Words, and the boxes that they fill in a picture."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Luma = NDArray[np.uint8]

# Lengths are in heights of the line.
HALF_CHARACTER = 0.25
WIDEST_PITCH = 0.85  # from one character of a word to the next
WIDEST_SPACE = 1.1
UNCHANGED = 0.2  # of a patch's contrast
WORD = re.compile(
    r"[0-9]+(?: ?[-/] ?[0-9]+|(?:[:.][0-9]+)+|(?:st|nd|rd|th)\b)?"
    r"|[:.(#+][0-9][0-9.:/-]*"  # part of a clock, or an aside such as an aggregate
    r"|[^\W\d_]+(?:(?:[-'.&]|\.? )[^\W\d_]+)*",
    re.IGNORECASE,
)


class Box(NamedTuple):
    """A rectangle, in pixels."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    def grown(self, across: float, down: float) -> "Box":
        return Box(self.left - across, self.top - down, self.right + across, self.bottom + down)

    def within(self, luma: Luma) -> "Box":
        """The whole pixels of it that lie in the picture; at least one."""
        height, width = luma.shape
        left = min(max(round(self.left), 0), width - 1)
        top = min(max(round(self.top), 0), height - 1)
        right, bottom = min(round(self.right), width), min(round(self.bottom), height)
        return Box(left, top, max(right, left + 1), max(bottom, top + 1))

    def of(self, luma: Luma) -> Luma:
        left, top, right, bottom = map(int, self.within(luma))
        return luma[top:bottom, left:right]

    def holds(self, other: "Box") -> bool:
        """Whether the other's centre is inside."""
        return self.left <= other.x <= self.right and self.top <= other.y <= self.bottom


def around(*boxes: Box) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


@dataclass(frozen=True)
class Word:
    text: str
    box: Box
    confidence: float = 1.0


def text_of(characters: Sequence[Word]) -> str:
    """One letter for each character, so that an index serves for both."""
    return "".join(character.text[0] for character in characters)


def join(characters: Sequence[Word]) -> Word:
    """Make one word of these characters."""
    box = around(*(character.box for character in characters))
    centres = characters[0].box.x, characters[-1].box.x
    margin = HALF_CHARACTER * box.height
    return Word(
        text_of(characters),
        box._replace(left=centres[0] - margin, right=centres[1] + margin),
        min(character.confidence for character in characters if character.text != " "),
    )


def split_words(characters: Sequence[Word]) -> list[Word]:
    """Divide a line into names, which may hold spaces, and numbers such as 28, 28-0 and 11:49."""
    spaced: list[Word] = []
    last = None
    for character in characters:
        if character.text != " ":
            pitch = (character.box.x - last.box.x) / last.box.height if last else 0.0
            is_apart = pitch > WIDEST_PITCH and character.text.isascii()
            if is_apart and spaced[-1].text != " ":
                spaced.append(Word(" ", character.box))
            if pitch > WIDEST_SPACE and character.text.isalpha():
                spaced.append(Word(" ", character.box))
            last = character
        if spaced or character.text != " ":
            spaced.append(character)
    spans = (found.span() for found in WORD.finditer(text_of(spaced)))
    return [join(_trimmed(spaced[start:end])) for start, end in spans]


def _trimmed(characters: list[Word]) -> list[Word]:
    """A name without the misread small print or mark beside it."""
    head, _, tail = text_of(characters).rpartition(" ")
    is_unsure = min(character.confidence for character in characters[-len(tail) :]) < 0.7
    is_small_print = tail.isalpha() and len(tail) <= 3 and (tail.islower() or is_unsure)
    if head and (is_small_print or (len(tail) == 1 and tail.isalpha())):
        return characters[: len(head)]
    # A badge before an abbreviation may be a letter too.
    return characters[2:] if len(head) == 1 and head.isalpha() and len(tail) <= 3 else characters


def ink_height(luma: Luma, box: Box) -> float:
    """How tall the characters in a box are, which is less than the line that holds them."""
    strokes = np.abs(np.diff(box.of(luma).astype(np.float32), axis=1)).sum(1)
    # A cell's edge crosses every row, and is no part of the text.
    strokes -= strokes.min()
    return float(np.minimum(strokes / max(0.5 * strokes.max(), 1), 1).sum())


class Patch:
    """How a part of the picture looked."""

    def __init__(self, luma: Luma, box: Box) -> None:
        self.box, self.pixels = box, box.of(luma).copy()

    def is_in(self, luma: Luma, least_correlation: float = 0.8) -> bool:
        """Whether the picture shows the same shapes there, give or take a pixel."""
        seen = self.box.within(luma).grown(1, 1).of(luma)
        likeness = cv2.matchTemplate(seen, self.pixels, cv2.TM_CCOEFF_NORMED)
        return bool(likeness.max() >= least_correlation)

    def is_unchanged(self, luma: Luma) -> bool:
        """Whether not even one stroke differs."""
        difference = cv2.blur(self.box.of(luma).astype(np.float32) - self.pixels, (2, 2))
        return bool(np.abs(difference).max() <= UNCHANGED * np.ptp(self.pixels))
