"""From a game's tracks to its events and segments. No pixels are needed."""

from collections.abc import Sequence
from dataclasses import replace

from gpu_pipeline.analysis.hanjalic import highlight_curve
from gpu_pipeline.analysis.outcomes import with_outcomes
from gpu_pipeline.analysis.play_features import feature_curves, measure_plays
from gpu_pipeline.core import spans
from gpu_pipeline.core.events import Event, spans_of
from gpu_pipeline.core.parameters import DEFAULTS, Parameters
from gpu_pipeline.core.segments import Segment
from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.system import release_freed_memory
from gpu_pipeline.core.tracks import Tracks
from gpu_pipeline.detectors.cuts.hard import find_cuts, with_exact_times
from gpu_pipeline.detectors.excitement import find_excited_speech
from gpu_pipeline.detectors.phases.decide import find_phases, observe
from gpu_pipeline.detectors.speech import find_speech, find_speech_as_published
from gpu_pipeline.media.damage import gap_events
from gpu_pipeline.sports.base import GameData, Sport


def picture_events(
    tracks: Tracks, cuts: list[Event], duration_s: float, parameters: Parameters = DEFAULTS
) -> GameData:
    """Gaps in the picture, cuts and replays: what a sport's closer look starts from."""
    events = _gaps_and_cuts(tracks, cuts)
    phases = (
        find_phases(observe(tracks, events, duration_s, parameters)) if tracks["signature"] else []
    )
    replays = [event for event in phases if event.kind == "replay"]
    return GameData(duration_s, tracks, events + replays, parameters)


def detect_game(
    tracks: Tracks,
    duration_s: float,
    sport: Sport,
    supplied_breaks: tuple[Span, ...] = (),
    parameters: Parameters = DEFAULTS,
    read: Sequence[Event] = (),
) -> tuple[list[Event], list[Segment]]:
    """Find a game's events and segments. Each step gets a new record of what it may see.

    `read` holds the events of the score box. The sport sees them, and they are not returned.
    """
    has_picture = bool(tracks["signature"])
    parameters = replace(parameters, stills=parameters.stills or sport.declaration.stills)
    supplied = [
        Event("break", start_s, min(end_s, duration_s), {"cue": "supplied"})
        for start_s, end_s in spans.merge(supplied_breaks)
        if start_s < duration_s
    ]
    known = _gaps_and_cuts(tracks, find_cuts(tracks, parameters)) + supplied
    general = GameData(duration_s, tracks, known, parameters, sport.models)
    events = _with_sport_and_phases(general, sport) if has_picture else general.events
    if has_picture and parameters.methods != "paper":
        inferred = sport.infer_replays(replace(general, events=[*events, *read]))
        events += [Event("replay", *span, {"cue": "score", "cues": ["score"]}) for span in inferred]
    lost_sound = _gaps(tracks, "sound")
    talk = _speech(general, spans_of(events + lost_sound, "break", "gap"))
    # A play that lost only its sound can still be shown, so the sport does not see those gaps.
    reactions = tuple(kind.name for kind in sport.declaration.event_kinds if kind.is_reaction)
    whole = replace(general, events=[*events, *talk, *read], reaction_kinds=reactions)
    plays = sport.checked_plays(whole) if has_picture else []
    segments = measure_plays(whole, plays) if has_picture else []
    segments = with_outcomes(segments, plays, whole, sport.declaration.score_rules)
    ordered = sorted(events + talk + lost_sound, key=lambda event: (event.start_s, event.kind))
    return ordered, _with_hanjalic(segments, whole)


def _gaps(tracks: Tracks, lost: str) -> list[Event]:
    return [gap for gap in gap_events(tracks["gaps"]) if gap.details["lost"] == lost]


def _gaps_and_cuts(tracks: Tracks, cuts: list[Event]) -> list[Event]:
    return [*_gaps(tracks, "picture"), *with_exact_times(cuts, tracks.get("exact_cuts"))]


def _with_sport_and_phases(general: GameData, sport: Sport) -> list[Event]:
    """Decide what is live, let the sport learn its main view there, and decide again with that."""
    broadcast = observe(general.tracks, general.events, general.duration_s, general.parameters)
    release_freed_memory()  # or a long game's temporaries would add up, each in another place

    def with_sport(phases: list[Event]) -> GameData:
        release_freed_memory()
        given = replace(general, events=general.events + phases)
        return replace(given, events=given.events + sport.checked_events(given))

    first = find_phases(broadcast)
    seen = with_sport(first)
    if (main_view := sport.game_spans(seen)) and (
        final := find_phases(broadcast, main_view)
    ) != first:
        seen = with_sport(final)
    breaks = spans_of(seen.events, "break")
    dropped = [kind.name for kind in sport.declaration.event_kinds if kind.dropped_in_breaks]
    # Adverts are full of glimpses of sport, and none of it is this game.
    return [
        event
        for event in seen.events
        if event.kind not in dropped or spans.subtract([(event.start_s, event.end_s)], breaks)
    ]


def _speech(game_data: GameData, masked: list[Span]) -> list[Event]:
    tracks, parameters = game_data.tracks, game_data.parameters
    find = find_speech_as_published if parameters.methods == "paper" else find_speech
    speech = find(tracks, masked, parameters.speech)
    excited = find_excited_speech(tracks, speech, masked, parameters.excitement, game_data.models)
    return speech + excited


def _with_hanjalic(segments: list[Segment], game_data: GameData) -> list[Segment]:
    if not segments:
        return []
    curve = highlight_curve(feature_curves(game_data))
    parts = [curve.between(segment.start_s, segment.end_s).values for segment in segments]
    return [
        replace(segment, hanjalic=float(part.mean()) if len(part) else 0.0)
        for segment, part in zip(segments, parts, strict=True)
    ]
