"""The parts that a game's result is made of, and what each one depends on.

A part is made again only when one of its inputs differs from those stored with it.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from gpu_pipeline.core.games import Game, GameRecord, Inputs, Settings
from gpu_pipeline.sports.registry import SPORTS, declaration_of

Step = Literal["first look", "general pass", "closer look", "detectors", "command"]


@dataclass(frozen=True)
class Part:
    """`make` is a function of `analysis.makers`, or "module:function". See there for its form."""

    step: Step  # "detectors" decodes nothing; a run keeps a "command" part, and never makes it
    version: int  # raise it when the part's content changes
    make: str = ""
    reads: tuple[str, ...] = ()  # parts above it; it is given these and no others
    detectors: tuple[str, ...] = ()  # those of DETECTOR_VERSIONS that it runs
    models: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()  # fields of Game or Settings, or the picture's "window"
    sport_step: str = ""  # the step of the sport's declaration that it runs, if it has that step
    is_divisible: bool = False  # a closer look that makes only tracks, for any span
    shortest_span_s: float = 15.0  # for which it pays to give each worker several spans


# These say where to look closer, so a change to one reaches beyond the events.
DETECTOR_VERSIONS = {"cuts": 5, "replays": 7}

PICTURES = ("window", "decoder", "every_frame")
SOUND = ("audio_tracks",)

PARTS = {
    "first_look": Part("first look", 1),
    "reading": Part("general pass", 4, "reading", settings=("decoder", "every_frame", *SOUND)),
    "picture": Part("general pass", 9, "picture", settings=PICTURES),
    "sound": Part("general pass", 4, "sound", models=("speech",), settings=SOUND),
    "sport_picture": Part(
        "general pass", 5, "sport_picture", settings=PICTURES, sport_step="video"
    ),
    "sport_sound": Part("general pass", 3, "sport_sound", settings=SOUND, sport_step="audio"),
    "text": Part("general pass", 1, "text"),
    "exact_cuts": Part(
        "closer look", 1, "exact_cuts", reads=("reading", "picture"), detectors=("cuts",),
        is_divisible=True,
    ),
    "sport_survey": Part(
        "closer look", 1, "sport_survey",
        reads=("reading", "picture", "sport_picture", "exact_cuts"),
        detectors=("cuts", "replays"), sport_step="closer_look", is_divisible=True,
    ),
    "sport_closer_look": Part(
        "closer look", 1, "sport_closer_look",
        reads=("reading", "picture", "sport_picture", "exact_cuts", "sport_survey"),
        detectors=("cuts", "replays"), sport_step="closer_look", is_divisible=True,
    ),
    "score_layouts": Part(
        "closer look", 7, "gpu_pipeline.scoreboard.makers:score_layouts", reads=("reading",),
        models=("ocr",), settings=("window",), sport_step="score",
    ),
    "score_readings": Part(
        "closer look", 7, "gpu_pipeline.scoreboard.makers:score_readings",
        reads=("reading", "score_layouts"), is_divisible=True, shortest_span_s=600.0,
    ),
    "score": Part(
        "detectors", 2, "gpu_pipeline.scoreboard.makers:score", reads=("score_readings",),
    ),
    "plays": Part(
        "detectors", 4, "plays",
        reads=("reading", "picture", "sound", "sport_picture", "sport_sound", "exact_cuts",
               "sport_closer_look", "score"),
        detectors=("cuts", "replays"), models=("excitement",), settings=("breaks", "methods"),
        sport_step="events",
    ),
    "words": Part("detectors", 1, "words", reads=("text",)),
    "side_files": Part("command", 1),  # see ingest.side_files
    "transcript": Part("command", 1),
}  # fmt: skip


def part_inputs(
    game: Game,
    settings: Settings,
    models: Mapping[str, str],
    found: GameRecord | None,
    stored: Mapping[str, Inputs],
) -> dict[str, Inputs]:
    """For each part that the game should have, in order: a hash of each thing that it depends on.

    `models` holds the models' hashes, `found` what the first look found, and `stored` the inputs
    of the parts that the archive has.
    """
    sport = declaration_of(found.sport if found else None)
    facts = vars(settings) | vars(game)
    facts |= {"decoder": settings.decoder == "decord", "window": found and found.window}
    wanted: dict[str, Inputs] = {}
    for name, part in PARTS.items():
        if part.step == "command":
            wanted |= {name: stored[name]} if name in stored else {}
            continue
        values: dict[str, object] = {"source": game.fingerprint, "version": part.version}
        values["programme"] = game.programme
        own_models = part.models
        if part.step == "first look":
            if name in stored and found and game.sport == found.sport:
                # Naming the sport that was found asks for nothing new.
                wanted[name] = stored[name] | _hashed(values)
                continue
            views = {} if game.sport else {one.name: one.video for one in SPORTS.values()}
            values["sport"] = game.sport or {n: step and step.version for n, step in views.items()}
            own_models = tuple(model for step in views.values() if step for model in step.models)
        elif part.sport_step:
            if (step := getattr(sport, part.sport_step)) is None:
                continue
            values |= {"sport": sport.name, f"{sport.name} version": step.version}
            own_models += step.models
        values |= {setting.replace("_", " "): facts[setting] for setting in part.settings}
        values |= {f"{model} model": models.get(model) for model in own_models}
        values |= {f"{one} detector": DETECTOR_VERSIONS[one] for one in part.detectors}
        values |= {f"{read} part": wanted[read] for read in part.reads if read in wanted}
        wanted[name] = _hashed(values)
    return wanted


def _hashed(values: Mapping[str, object]) -> Inputs:
    return {
        label: hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]
        for label, value in values.items()
    }
