"""Continuous real broadcasts, their model-made labels, and re-encoded variants of them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.datasets.footage import data_folder
from benchmarks.harness.cache import cache_folder, encoded
from gpu_pipeline.core.spans import Span, merge

SUFFIXES = (".mp4", ".ts")
ENCODER = "-c:v libx264 -preset superfast -crf 23 -pix_fmt yuv420p -threads 1 -c:a copy"
SMALL = "-vf fps=25,scale=-2:min(ih\\,360)"
FIXED = "-sc_threshold 0 -b_strategy 0 -maxrate 1M -bufsize 1M"
# The GOPs that archives hold, which decide what skimming leaves out.
STRUCTURES = {
    "mpeg2": f"{SMALL} -g 12 -bf 2 -c:v mpeg2video -b:v 2M -sc_threshold 1000000000",
    "short-gops": f"{SMALL} -g 30 {FIXED}",
    "long-gops": f"{SMALL} -g 200 {FIXED}",
    "no-b-frames": f"{SMALL} -g 142 -bf 0 {FIXED}",
}
VARIANTS = {
    "reencoded": "-vf fps=30000/1001,scale=512:288,setsar=1 -g 75 -sc_threshold 0",
    "mirrored": "-vf hflip,scale=-2:min(ih\\,480) -g 50",
    # Large enough to be skimmed.
    "hd": "-vf scale=1280:720,setsar=1 -g 50 -sc_threshold 0 -maxrate 4M -bufsize 4M",
    **STRUCTURES,
}


@dataclass(frozen=True)
class LabelledSpan:
    kind: str  # live, replay, advert, studio, graphic or missing
    start_s: float
    end_s: float
    unsure: bool = False
    of_play: int | None = None  # for a replay, an index into the plays


@dataclass(frozen=True)
class LabelledPlay:
    action_s: float
    outcome: str
    start_s: float | None = None  # basketball has only the moment
    end_s: float | None = None
    highlight: bool = False
    unsure: bool = False


@dataclass(frozen=True)
class LabelledScore:
    time_s: float  # when it first shows
    score: Mapping[str, str]


@dataclass(frozen=True)
class Labels:
    sport: str
    spans: tuple[LabelledSpan, ...] = ()
    plays: tuple[LabelledPlay, ...] = ()
    scores: tuple[LabelledScore, ...] = ()
    wipes: tuple[Span, ...] = ()
    score_box: tuple[float, ...] | None = None  # left, top, right and bottom, as fractions

    def spans_of(self, *kinds: str) -> list[Span]:
        """The time that is surely of these kinds."""
        return merge((s.start_s, s.end_s) for s in self.spans if s.kind in kinds and not s.unsure)


def recordings() -> dict[str, Path]:
    """Every recording, labelled or not, by its name as a game."""
    files = sorted((data_folder() / "broadcasts").iterdir())
    return {path.stem: path for path in files if path.suffix in SUFFIXES}


def source(game: str, variant: str | None = None) -> Path:
    """A recording, or one of its `VARIANTS`, which is encoded once and keeps the name."""
    original = recordings()[game]
    if variant is None:
        return original
    target = cache_folder() / f"broadcasts-{variant}" / original.name
    return encoded(target, "-threads", 1, "-i", original, *f"{ENCODER} {VARIANTS[variant]}".split())


def read_labels() -> dict[str, Labels]:
    """The labels of each recording that has some."""
    files = {game: path.with_suffix(".json") for game, path in recordings().items()}
    return {
        game: _parsed(json.loads(path.read_text(encoding="utf-8")))
        for game, path in files.items()
        if path.exists()
    }


def _parsed(stored: dict) -> Labels:
    def records(kind: type, rows: list[dict]) -> tuple:
        fields = kind.__dataclass_fields__
        return tuple(kind(**{name: row[name] for name in fields if name in row}) for row in rows)

    box = stored["score_box"]
    return Labels(
        sport=stored["sport"],
        spans=records(LabelledSpan, stored["spans"]),
        plays=records(LabelledPlay, stored["plays"]),
        scores=tuple(LabelledScore(row["t"], row["score"]) for row in box["scores"]),
        wipes=tuple((row["start_s"], row["end_s"]) for row in stored["wipes"]),
        score_box=tuple(box["box"]) if box["box"] else None,
    )
