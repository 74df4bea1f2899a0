"""What each segment feature means to the ranking."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Feature:
    name: str
    label: str
    unit: str
    group: str  # the learned sub-model that reads it, outside tennis
    tennis_group: str
    low_is_exciting: bool = False
    is_level: bool = (
        False  # depends on the mix or the direction, so is shifted by the game's median
    )


GENERAL_FEATURES = (
    Feature("replay_duration", "Replay", "s", "editing", "action"),
    Feature("motion", "Motion", "pictures/s", "picture", "trajectory", is_level=True),
    Feature("cut_density", "Cuts", "", "editing", "action", is_level=True),
    Feature("excited_speech", "Excited speech", "s", "sound", "audio"),
    Feature("calm_speech", "Little calm speech", "share", "sound", "audio", low_is_exciting=True),
    Feature("audio_energy", "Loudness", "dBFS", "sound", "audio", is_level=True),
)
TENNIS_FEATURES = (
    Feature("swing_switching_rate", "Swing switches", "share", "picture", "action"),
    Feature("player_speed", "Player speed", "m/s", "picture", "trajectory"),
    Feature("court_covered", "Court covered", "m²", "picture", "trajectory"),
    Feature("direction_switching_rate", "Direction changes", "share", "picture", "trajectory"),
    Feature("applause_duration", "Applause length", "s", "sound", "audio"),
    Feature("applause_energy", "Applause loudness", "dBFS", "sound", "audio", is_level=True),
)
FEATURES = {feature.name: feature for feature in GENERAL_FEATURES + TENNIS_FEATURES}


def features_of(sport: str) -> tuple[Feature, ...]:
    return GENERAL_FEATURES + TENNIS_FEATURES if sport == "tennis" else GENERAL_FEATURES
