"""Tennis: in-play shots, the court, the near player, swings and points."""

from gpu_pipeline.core.features import Feature
from gpu_pipeline.sports.declaration import Declaration, EventKind, Step
from gpu_pipeline.sports.tennis.score_rules import TennisRules

DECLARATION = Declaration(
    name="tennis",
    analyser="gpu_pipeline.sports.tennis.sport:Tennis",
    score_rules=TennisRules(),
    vertical_shape=4 / 3,  # wherever this follows the near player, it holds the far baseline
    features=(
        Feature(
            "swing_switching_rate", "Swing switches", "share", "action", praise="varied strokes"
        ),
        Feature("player_speed", "Player speed", "m/s", "trajectory", praise="fast running"),
        Feature("court_covered", "Court covered", "m²", "trajectory", praise="much court covered"),
        Feature(
            "direction_switching_rate",
            "Direction changes",
            "share",
            "trajectory",
            praise="sharp turns",
        ),
        Feature("applause_duration", "Applause length", "s", "audio", praise="long applause"),
        Feature(
            "applause_energy",
            "Applause loudness",
            "dBFS",
            "audio",
            is_level=True,
            praise="loud applause",
        ),
    ),
    groups=("trajectory", "audio", "action"),
    event_kinds=(
        EventKind("in_play"),
        EventKind("swing", is_brief=True),
        EventKind("hit", is_brief=True),
        EventKind("applause", is_reaction=True),
        EventKind("silence"),
    ),
    video=Step(version=1),
    audio=Step(version=1, models=("hit", "applause")),
    closer_look=Step(version=2),
    score=Step(version=2),
    events=Step(version=4, models=("swing", "overhead")),
)
